"""Seeded simulations of agents whose true rewards are known, against vinv's own learners.

Only the agent is simulated. The draws, the joins, the gate, the canary and the rewards of episodes
are the code that `vinv_query`, `vinv_feedback` and `vinv fix` run. Exits 1 if a target is missed.
"""

import argparse
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import NamedTuple

from scipy import stats

from vinv.learning import gate, packs, rollout, serving
from vinv.learning.attribution import pack_standing
from vinv.learning.estimators import Log, gains
from vinv.learning.outcomes import Outcome, outcome_of
from vinv.messages.episode import ARMS, DEFAULT_ATTEMPTS, Attempt, Episode, PackArm, PackChoice
from vinv.messages.finding import Finding
from vinv.messages.index import Decision, Reward
from vinv.messages.learning import Policy
from vinv.messages.verdict import Verdict

QUERIES, EPOCH_QUERIES, EPISODES = 1000, 50, 200
ESTIMATORS = ("ips", "snips", "doubly_robust")
# From the number of results and the index epoch to a reward, or None for no feedback.
Rater = Callable[[int, int, random.Random], float | None]
Skill = Mapping[PackArm, float]  # the chance that one attempt is verified


def thumbs(usual: float, with_ten: float | None = None, swing: float = 0.1) -> Rater:
    """Rewards of 1 or -1, by the chance of a 1. Every other epoch is easier by twice `swing`."""

    def rate(top_k: int, epoch: int, rng: random.Random) -> float:
        chance = with_ten if top_k == 10 and with_ten is not None else usual
        return 1.0 if rng.random() < chance + swing * (-1) ** epoch else -1.0

    return rate


def graded(usual: float, with_ten: float) -> Rater:
    return lambda top_k, _, rng: (with_ten if top_k == 10 else usual) + rng.uniform(-0.5, 0.5)


def paradox(top_k: int, epoch: int, rng: random.Random) -> float | None:
    """Ten results are worse in every epoch, but are mostly rated in the easy ones."""
    is_easy = epoch % 2 == 1
    if (top_k == 10) != is_easy and rng.random() > 0.2:
        return None
    return (0.7 if is_easy else -0.5) - 0.1 * (top_k == 10) + rng.uniform(-0.3, 0.3)


@dataclass
class Searcher:
    rater: Rater
    seed: int
    policy: Policy = field(default_factory=Policy)
    rewards: list[Reward] = field(default_factory=list)
    samples: list[serving.Sample] = field(default_factory=list)
    queries: int = 0

    def __post_init__(self) -> None:
        self._rng = random.Random(self.seed)

    def query(self) -> bool:
        """Whether it was rated."""
        draw, epoch = serving.draw(self.policy, self._rng), self.queries // EPOCH_QUERIES
        self.queries += 1
        if (rating := self.rater(draw.top_k, epoch, self._rng)) is None:
            return False
        reward = Reward(Decision(str(self.queries), "lexical", epoch, 3, (), draw), rating)
        sample = serving.join(self.policy, reward)
        assert isinstance(sample, serving.Sample)
        self.rewards.append(reward)
        self.samples.append(sample)
        return True

    def logged(self, queries: int) -> "Searcher":
        """With no review."""
        for _ in range(queries):
            self.query()
        return self

    def next_change(self, queries: int = QUERIES) -> Policy | None:
        for _ in range(queries):
            if self.query() and (changed := rollout.next_policy(self.policy, self.samples)):
                return changed
        return None


def promotions(rater: Rater, trials: int) -> list[tuple[int | None, int]]:
    """The canary and the queries that it took, for each trial that promoted one."""
    searchers = (Searcher(rater, seed) for seed in range(trials))
    return [(new.canary, each.queries) for each in searchers if (new := each.next_change())]


def blockers(samples: list[serving.Sample], top_k: int = 10) -> set[str]:
    return {each.name for each in gate.assess(Log(samples), top_k, Policy().top_k).blockers}


def canaries(rater: Rater, trials: int) -> list[tuple[str, int]]:
    """How each canary of ten results ended, and how many queries it had served by then."""
    endings = []
    for seed in range(trials):
        searcher = Searcher(rater, seed, Policy(1, canary=10, event="promoted"))
        ending = searcher.next_change(5 * QUERIES)
        served = sum(sample.is_canary for sample in searcher.samples)
        endings.append((ending.event if ending else "undecided", served))
    return endings


def coverage(rater: Rater, true_gain: float, trials: int) -> dict[str, float]:
    """How often each estimator's 95% interval holds the true gain, after 400 queries."""
    found = [gains(Log(Searcher(rater, seed).logged(400).samples), 10, 5) for seed in range(trials)]
    return {
        name: fmean(getattr(g, name).low <= true_gain <= getattr(g, name).high for g in found)
        for name in ESTIMATORS
    }


def fit(choices: list[tuple[object, float]]) -> tuple[float, float]:
    """Of draws in one state: the widest gap of frequency from propensity, and a chi-squared p."""
    seen = Counter(choices)
    gap = max(abs(times / len(choices) - logged) for (_, logged), times in seen.items())
    expected = [logged * len(choices) for _, logged in seen]
    return gap, float(stats.chisquare(list(seen.values()), expected).pvalue)


def query_fit(policy: Policy, draws: int) -> tuple[float, float]:
    rng = random.Random(0)
    drawn = (serving.draw(policy, rng) for _ in range(draws))
    return fit([(each.top_k, each.propensity) for each in drawn])


def pack_fit(episodes: int, draws: int) -> tuple[float, float]:
    rng, outcomes = random.Random(0), fixes(skill(0.5, 0.05, 0.05), 0, episodes)
    drawn = (packs.choose(outcomes, DEFAULT_ATTEMPTS, rng) for _ in range(draws))
    return fit([(each.arm, each.propensity) for each in drawn])


def skill(base: float, runtime: float, deep: float) -> Skill:
    return {arm: base + runtime * arm.runtime + deep * (arm.depth == "deep") for arm in ARMS}


def value(chance: float) -> float:
    """The expected reward of an episode."""
    budget = DEFAULT_ATTEMPTS
    return sum((1 - chance) ** missed * chance * (1 - missed / budget) for missed in range(budget))


def episode(choice: PackChoice, chance: float, rng: random.Random) -> Episode:
    attempts = []
    for number in range(1, choice.budget + 1):
        verdict = Verdict("verified" if rng.random() < chance else "rejected")
        attempts.append(Attempt(number, verdict, pack=choice))
        if verdict.verdict == "verified":
            break
    finding = Finding("aaaaaa", "server-error", "GET /", "")
    return Episode("ep-000000", finding, verdict.verdict, attempts=tuple(attempts))


def fixes(agent: Skill, seed: int, episodes: int = EPISODES) -> list[Outcome]:
    rng, outcomes = random.Random(seed), list[Outcome]()
    for _ in range(episodes):
        choice = packs.choose(outcomes, DEFAULT_ATTEMPTS, rng)
        outcome = outcome_of(episode(choice, agent[choice.arm], rng))
        assert outcome
        outcomes.append(outcome)
    return outcomes


def regret(agent: Skill, outcomes: list[Outcome]) -> tuple[float, float]:
    """The reward lost to the best arm's, and what uniform choice is expected to lose."""
    values = {arm: value(chance) for arm, chance in agent.items()}
    best, uniform = max(values.values()), fmean(values.values())
    return sum(best - values[each.arm] for each in outcomes), (best - uniform) * len(outcomes)


def true_effects(agent: Skill) -> tuple[float, float]:
    """Of runtime evidence, and of depth."""
    runtime = sum(value(agent[arm]) * (1 if arm.runtime else -1) for arm in ARMS)
    depth = sum(value(agent[arm]) * (1 if arm.depth == "deep" else -1) for arm in ARMS)
    return runtime / 2, depth / 2


NO_GAIN = {
    "1 or -1, 60% good": thumbs(0.6),
    "1 or -1, 97% good": thumbs(0.97, swing=0),
    "graded": graded(0.2, 0.2),
}
CLEAR_GAIN = {"1 or -1, 60% to 85% good": thumbs(0.6, 0.85), "graded, +0.3": graded(0.2, 0.5)}
AGENTS = {
    "runtime evidence helps": skill(0.3, 0.3, 0.05),
    "depth helps": skill(0.3, 0.0, 0.3),
    "both hurt, against the prior": skill(0.7, -0.25, -0.15),
}


class Row(NamedTuple):
    what: str
    figure: str
    is_met: bool | None = None  # None where there is no target


def measure_propensities(trials: int) -> Iterator[Row]:
    fits = {
        "queries": query_fit(Policy(), 200 * trials),
        "queries, with a canary": query_fit(Policy(canary=10), 200 * trials),
        "packs, at first": pack_fit(0, 20 * trials),
        "packs, after 40 episodes": pack_fit(40, 20 * trials),
    }
    for name, (gap, p) in fits.items():
        yield Row(name, f"widest gap {gap:.4f}, chi-squared p {p:.2f}", p > 0.01)


def measure_estimators(trials: int) -> Iterator[Row]:
    known = {"1 or -1": (thumbs(0.6, 0.8), 0.4), "graded": (graded(0.2, 0.5), 0.3)}
    for name, (rater, gain) in known.items():
        for estimator, share in coverage(rater, gain, trials // 2).items():
            yield Row(f"{name}, {estimator}", f"{share:.1%} of {trials // 2} hold it", share >= 0.9)


def measure_no_gain(trials: int) -> Iterator[Row]:
    for name, rater in NO_GAIN.items():
        promoted = len(promotions(rater, trials))
        yield Row(name, f"{promoted} of {trials} promote", promoted <= 0.05 * trials)
        logs = (Searcher(rater, seed).logged(400).samples for seed in range(trials // 5))
        lucky = sum(any(blockers(log, top_k) <= {"luck"} for top_k in (3, 10)) for log in logs)
        yield Row("  without `luck`, one look at 400", f"{lucky} of {trials // 5} would")


def measure_gain(trials: int) -> Iterator[Row]:
    raters = CLEAR_GAIN | {"a small one: 60% to 70% good": thumbs(0.6, 0.7)}
    for name, rater in raters.items():
        taken = [queries for canary, queries in promotions(rater, trials) if canary == 10]
        figure = f"{len(taken)} of {trials} promote, after a median of {median(taken or [0]):g}"
        yield Row(name, figure, len(taken) >= 0.8 * trials if name in CLEAR_GAIN else None)


def measure_paradox(trials: int) -> Iterator[Row]:
    searchers = [Searcher(paradox, seed) for seed in range(trials // 10)]
    promoted = sum(bool(searcher.next_change()) for searcher in searchers)
    alone = sum(blockers(searcher.samples) == {"epochs"} for searcher in searchers)
    figure = f"{promoted} of {len(searchers)} promote; in {alone}, only `epochs` blocks"
    yield Row("worse in each epoch", figure, not promoted and alone > 0)


def measure_canary(trials: int) -> Iterator[Row]:
    raters = {
        "harmful: 70% to 30% good": (thumbs(0.7, 0.3), True),
        "harmful, never negative": (lambda top_k, _, rng: rng.random() / (1 + (top_k == 10)), True),
        "helpful: 60% to 85% good": (thumbs(0.6, 0.85), False),
    }
    for name, (rater, is_harmful) in raters.items():
        served = [n for event, n in canaries(rater, trials) if event == "rolled-back"]
        figure = (
            f"{len(served)} of {trials} rolled back, after a median of {median(served or [0]):g}"
        )
        yield Row(name, figure, len(served) == trials if is_harmful else None)


def measure_packs(trials: int) -> Iterator[Row]:
    for name, agent in (AGENTS | {"nothing helps": skill(0.6, 0, 0)}).items():
        runs = [fixes(agent, seed) for seed in range(trials // 10)]
        lost, uniform = zip(*(regret(agent, run) for run in runs), strict=True)
        if name in AGENTS:
            figure = f"regret {fmean(lost):.1f}, worst {max(lost):.1f}; uniform {uniform[0]:.1f}"
            yield Row(name, figure, fmean(lost) < uniform[0])
        stated = [
            (effect.change.low <= truth <= effect.change.high, effect.verdict != "unclear")
            for run in runs
            for effect, truth in zip(pack_standing(run).effects, true_effects(agent), strict=True)
            if effect.change
        ]
        held, claimed = sum(h for h, _ in stated), sum(c for _, c in stated)
        figure = (
            f"{len(stated)} of {2 * len(runs)} effects stated: {held} hold, {claimed} exclude 0"
        )
        yield Row(name, figure)


PARTS = {
    "propensities": measure_propensities,
    "estimators": measure_estimators,
    "no-gain": measure_no_gain,
    "gain": measure_gain,
    "paradox": measure_paradox,
    "canary": measure_canary,
    "packs": measure_packs,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--trials", type=int, default=500, help="the slower parts run a share")
    options, missed = parser.parse_args(), False
    if options.trials < 50:
        parser.error("--trials must be at least 50")
    for part in options.parts:
        for row in PARTS[part](options.trials):
            mark = {True: "met", False: "MISSED", None: ""}[row.is_met]
            print(f"{part:14}{row.what:36}{row.figure:58}{mark}".rstrip(), flush=True)
            missed |= row.is_met is False
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
