"""Which arm to pull next: Thompson sampling, by reward for each second spent.

A library has hundreds of arms and a run has hundreds of turns, so no arm can be learned on its
own. An arm's reward is modelled as its technique's rate times its target's factor, each with a
Gamma posterior that every pull of that technique, or of that target, informs.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from vinv.messages.campaign import Arm, ArmRecord

NEW_DEFECT, PROGRESS = 1.0, 0.4
SUBPROCESS_S = 0.05  # what starting one is charged, beyond the time that it takes
EVEN_SHARE = 0.25  # of the time, for the arms that have had the least
_USUAL_REWARD = 0.1  # one event, to the posteriors
_USUAL_COST_S, _USUAL_PULLS = 0.2, 10
_LEAST_COST_S = 0.1  # or an arm that does nothing, quickly, would win every draw
# How many pulls a posterior remembers. What has been found cannot be found again.
_TECHNIQUE_MEMORY, _TARGET_MEMORY = 20, 5
_PRIOR_EVENTS = 2.0

Worth = Callable[[Arm], float]


@dataclass
class _Ratio:
    """Of the reward that was earned to the reward that was expected."""

    memory: int
    earned: float = _PRIOR_EVENTS
    expected: float = _PRIOR_EVENTS

    @property
    def mean(self) -> float:
        return self.earned / self.expected

    def sample(self, rng: random.Random) -> float:
        return rng.gammavariate(self.earned, 1 / self.expected)

    def learn(self, earned: float, expected: float, pulls: float = 1.0) -> None:
        """Both are for one pull, and older evidence fades towards the prior."""
        kept = (1 - 1 / self.memory) ** pulls
        weight = (1 - kept) * self.memory / _USUAL_REWARD
        self.earned = kept * self.earned + (1 - kept) * _PRIOR_EVENTS + weight * earned
        self.expected = kept * self.expected + (1 - kept) * _PRIOR_EVENTS + weight * expected


@dataclass
class _Account:
    wins: float = 0.0
    losses: float = 0.0
    pulls: int = 0
    cost_s: float = 0.0

    def add(self, wins: float, losses: float, pulls: int, cost_s: float) -> None:
        self.wins, self.losses = self.wins + wins, self.losses + losses
        self.pulls, self.cost_s = self.pulls + pulls, self.cost_s + cost_s


class Dispatcher:
    def __init__(
        self, rng: random.Random, earlier: Iterable[ArmRecord] = (), *, halve: bool = True
    ):
        """Evidence from an earlier run is halved, since the code may have changed."""
        self._rng = rng
        self._arms: dict[Arm, _Account] = {}
        self._accounts: dict[tuple[str, str], _Account] = defaultdict(_Account)  # by technique
        self._rates: dict[tuple[str, str], _Ratio] = defaultdict(lambda: _Ratio(_TECHNIQUE_MEMORY))
        self._factors: dict[tuple[str, str], _Ratio] = {}
        # An oracle's untried targets share a posterior, learned from first pulls. With a draw each,
        # the luckiest of them would beat every target that has paid.
        self._untried: dict[str, _Ratio] = defaultdict(lambda: _Ratio(_TECHNIQUE_MEMORY))
        self._started: set[tuple[str, str]] = set()
        self._drawn_s = 0.0
        self._even_s: dict[str, float] = defaultdict(float)  # by oracle
        self._recall(list(earlier), 0.5 if halve else 1.0)

    def choose(self, arms: Sequence[Arm], worth: Worth = lambda arm: 1.0) -> Arm:
        even_s = sum(self._even_s.values())
        if even_s < EVEN_SHARE * (even_s + self._drawn_s):
            arm = self._best(self._neglected(arms), worth)
            self._even_s[arm.oracle] += self._cost(arm)
        else:
            arm = self._best(arms, worth)
            self._drawn_s += self._cost(arm)
        return arm

    def record(self, arm: Arm, reward: float, seconds: float, subprocesses: int = 0) -> None:
        if (technique := _technique(arm)) not in self._started:
            self._started.add(technique)
            seconds = min(seconds, _USUAL_COST_S)  # It paid for starting the workers.
        expected = self._expected(arm)
        if _target(arm) not in self._factors:
            self._untried[arm.oracle].learn(reward, expected)
        self._factor(arm).learn(reward, expected)
        self._rates[technique].learn(reward, _USUAL_REWARD)
        self._enter(arm, reward, 1 - reward, 1, seconds + subprocesses * SUBPROCESS_S)

    def records(self) -> tuple[ArmRecord, ...]:
        return tuple(
            ArmRecord(arm, each.wins, each.losses, each.pulls, each.cost_s)
            for arm, each in self._arms.items()
        )

    def _best(self, arms: Sequence[Arm], worth: Worth) -> Arm:
        rate = cache(lambda technique: self._rates[technique].sample(self._rng))
        factor = cache(lambda target: self._factors[target].sample(self._rng))
        untried = cache(lambda oracle: self._untried[oracle].sample(self._rng))

        def draw(arm: Arm) -> tuple[float, float]:
            target = factor(_target(arm)) if _target(arm) in self._factors else untried(arm.oracle)
            return rate(_technique(arm)) * target * worth(arm) / self._cost(arm), self._rng.random()

        return max(arms, key=draw)

    def _neglected(self, arms: Sequence[Arm]) -> list[Arm]:
        """Each oracle has a part by its number of arms, and starts with its untried targets."""
        sizes = Counter(arm.oracle for arm in arms)
        oracle = min(sizes, key=lambda name: self._even_s[name] / sizes[name])
        visits: Counter[str] = Counter()
        for arm, account in self._arms.items():
            visits[arm.target] += account.pulls * (arm.oracle == oracle)
        had = {
            arm: (self._arms[arm].pulls if arm in self._arms else 0, visits[arm.target])
            for arm in arms
            if arm.oracle == oracle
        }
        least = min(had.values())
        return [arm for arm in had if had[arm] == least]

    def _recall(self, earlier: Sequence[ArmRecord], share: float) -> None:
        for r in earlier:
            self._enter(r.arm, max(r.wins, 0) * share, max(r.losses, 0) * share, r.pulls, r.cost_s)
        for technique, account in self._accounts.items():
            if pulls := account.wins + account.losses:
                self._rates[technique].learn(account.wins / pulls, _USUAL_REWARD, pulls)
        for arm, account in self._arms.items():
            if pulls := account.wins + account.losses:
                self._factor(arm).learn(account.wins / pulls, self._expected(arm), pulls)

    def _enter(self, arm: Arm, wins: float, losses: float, pulls: int, cost_s: float) -> None:
        for account in (self._arms.setdefault(arm, _Account()), self._accounts[_technique(arm)]):
            account.add(wins, losses, pulls, cost_s)

    def _factor(self, arm: Arm) -> _Ratio:
        return self._factors.setdefault(_target(arm), _Ratio(_TARGET_MEMORY))

    def _expected(self, arm: Arm) -> float:
        """No less than the usual, or a target that had run dry would pass for an average one."""
        return _USUAL_REWARD * max(self._rates[_technique(arm)].mean, 1.0)

    def _cost(self, arm: Arm) -> float:
        """Drawn towards its technique's, and that towards the usual."""
        technique = self._accounts[_technique(arm)]
        cost_s = (technique.cost_s + _USUAL_PULLS * _USUAL_COST_S) / (
            technique.pulls + _USUAL_PULLS
        )
        if own := self._arms.get(arm):
            cost_s = (own.cost_s + cost_s) / (own.pulls + 1)
        return max(cost_s, _LEAST_COST_S)


def _technique(arm: Arm) -> tuple[str, str]:
    return arm.oracle, arm.technique


def _target(arm: Arm) -> tuple[str, str]:
    return arm.oracle, arm.target
