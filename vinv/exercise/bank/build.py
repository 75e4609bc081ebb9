"""Chooses a small set of cases that covers what a pass reached, and earns their baselines."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from vinv.exercise.bank.baseline import Sieve, agreed
from vinv.exercise.bank.batch import Played, play, sent_text, sieve_for
from vinv.exercise.bank.invariants import Learner
from vinv.exercise.bank.source import source_digest
from vinv.exercise.login import words
from vinv.exercise.runner import Runner
from vinv.exercise.wire import Reply
from vinv.exercise.wire.request import SAFE_METHODS
from vinv.messages.bank import Bank, BankedCase
from vinv.messages.case import Case, Json

MAX_CASES = 300
MAX_BATCHES = 8  # beyond these, only a new unit is worth another reset in every replay
MAX_STEPS = 8
MAX_CASE_TEXT = 4000
MAX_STEP_S = 2.0
MAX_SAMPLES = 40  # answers of one unit to learn invariants from
MAX_SAMPLE_BYTES = 32_000

Goal = int | str  # a branch arm, or a unit


class Collector:
    """Watches a pass. `offer` is cheap enough to call for every case."""

    def __init__(self) -> None:
        self._simplest: dict[Goal, tuple[int, Case, frozenset[Goal]]] = {}
        self._samples: dict[str, dict[bytes, Json]] = {}

    def offer(self, case: Case, replies: Sequence[Reply]) -> None:
        """`case` must need nothing but a fresh world."""
        self.sample(case, replies)
        if not 0 < len(replies) == len(case.steps) <= MAX_STEPS or not all(map(_bankable, replies)):
            return
        goals: set[Goal] = {step.unit for step in case.steps}
        goals.update(arm for reply in replies if reply.feedback for arm in reply.feedback.arms)
        size = len(case.steps)
        # The first case to reach something is usually the plainest, so only a shorter one wins.
        won = [
            goal for goal in goals if goal not in self._simplest or size < self._simplest[goal][0]
        ]
        if won and len(sent_text([case])) <= MAX_CASE_TEXT:
            self._simplest |= dict.fromkeys(won, (size, case, frozenset(goals)))

    def sample(self, case: Case, replies: Sequence[Reply], always: bool = False) -> None:
        """Keep answers to learn invariants from. The same answer twice is no more evidence."""
        for step, reply in zip(case.steps, replies, strict=False):
            samples = self._samples.setdefault(step.unit, {})
            fits = len(samples) < MAX_SAMPLES and len(reply.body) <= MAX_SAMPLE_BYTES
            if (fits or always) and reply.normal and reply.is_json:
                samples[reply.body] = reply.json

    def cover(self, covered: set[Goal], units_only: bool) -> list[Case]:
        """Greedily, the cases that add most for their length. Every unit comes before any arm."""
        reach = {case: goals for _, case, goals in self._simplest.values()}
        chosen: list[Case] = []
        for wanted in (str,) if units_only else (str, int):
            missing = {goal for goal in self._simplest if isinstance(goal, wanted)} - covered
            while missing and len(chosen) < MAX_CASES:
                best = max(reach, key=lambda case: len(reach[case] & missing) / len(case.steps))
                chosen.append(best)
                missing -= reach[best]
                covered = covered | reach[best]
        return chosen

    def teach(self, learner: Learner, sieve: Sieve) -> None:
        for unit, samples in self._samples.items():
            for body in samples.values():
                learner.see(unit, body, sieve)


def build_bank(runner: Runner, collector: Collector, previous: Bank, deadline: float) -> Bank:
    """Adds to `previous` and never alters its baselines: only `regress --accept` does that.

    `deadline` is in `time.monotonic`. The cases that fit before it are banked.
    """
    if not runner.resettable:
        return previous
    source = source_digest(runner.courier.access.source_root)
    covered: set[Goal] = {
        step.unit
        for banked in previous.cases
        for step, baseline in zip(banked.case.steps, banked.baselines, strict=True)
        if baseline.earned
    }
    covered.update(arm for banked in previous.cases for arm in banked.arms)
    batches = {banked.batch for banked in previous.cases}
    units_only = len(batches) >= MAX_BATCHES or any(b.source != source for b in previous.cases)
    known = {banked.case for banked in previous.cases}
    cases = [
        case
        for case in collector.cover(covered, units_only)
        if case not in known and runner.redact(text := sent_text([case])) == text
    ][: MAX_CASES - len(previous.cases)]
    if not cases:
        return previous
    cases.sort(key=_harm)
    first = play(runner, cases, (time.monotonic() + deadline) / 2)
    second = play(runner, cases[: len(first)])
    banked = earn(cases, first, second, max(batches, default=-1) + 1, source)
    for run in (first, second):
        # Invariants are checked on these very cases, so they must hold in them.
        for case, played in zip(cases, run, strict=False):
            collector.sample(case, played.replies, always=True)
    learner = Learner()
    collector.teach(learner, sieve_for(runner, sent_text(cases)))
    watched = {invariant.unit for invariant in previous.invariants} | covered
    units = {step.unit for each in banked for step in each.case.steps} - watched
    learned = tuple(each for each in learner.invariants(source) if each.unit in units)
    return replace(
        previous,
        cases=previous.cases + banked,
        invariants=previous.invariants + learned,
        login=runner.login,
    )


def earn(
    cases: Sequence[Case],
    first: Sequence[Played],
    second: Sequence[Played],
    batch: int,
    source: str,
) -> tuple[BankedCase, ...]:
    """A case with no normal answer is left out: it cannot have changed the world for the next."""
    banked = []
    for case, one, other in zip(cases, first, second, strict=False):
        baselines = tuple(map(agreed, one.observed, other.observed))
        if any(baseline.earned for baseline in baselines):
            arms = tuple(sorted(one.arms))
            banked.append(BankedCase(case, baselines, batch, source, time.time(), arms))
    return tuple(banked)


def _bankable(reply: Reply) -> bool:
    blocked = reply.feedback and reply.feedback.blocked
    return reply.normal and not reply.truncated and not blocked and reply.seconds <= MAX_STEP_S


def _harm(case: Case) -> tuple[bool, bool, bool]:
    """Reads first and deletions last, so that each case finds what it found when it was offered."""
    methods = {step.method for step in case.steps}
    writes = not methods <= SAFE_METHODS
    touches_accounts = any(words.TOUCHES_ACCOUNTS.search(step.path) for step in case.steps)
    return writes and touches_accounts, "DELETE" in methods, writes
