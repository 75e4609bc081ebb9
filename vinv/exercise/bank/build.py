"""Chooses a small set of cases that covers what a pass reached, and earns their baselines."""

import time
from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from vinv.exercise.bank.baseline import Sieve, agreed
from vinv.exercise.bank.batch import Played, play, play_while, sent_text, sieve_for
from vinv.exercise.bank.invariants import Learner
from vinv.exercise.bank.refusals import find_refusals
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
OVERRUN_S = 12.0
MAX_SAMPLES = 40  # answers of one unit to learn invariants from
MAX_SAMPLE_BYTES = 32_000

Goal = int | str  # a branch arm, or a unit


class Collector:
    """Watches a pass. `offer` is cheap enough to call for every case."""

    def __init__(self) -> None:
        self._simplest: dict[Goal, tuple[int, Case, frozenset[Goal]]] = {}
        self._samples: dict[str, dict[bytes, Json]] = {}
        self.outbound: dict[str, Case] = {}  # by unit

    def offer(self, case: Case, replies: Sequence[Reply]) -> None:
        """`case` must need nothing but a fresh world."""
        self.sample(case, replies)
        if replies and replies[-1].feedback and replies[-1].feedback.blocked:
            self.outbound.setdefault(case.steps[-1].unit, case)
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
            self._simplest |= dict.fromkeys(sorted(won, key=str), (size, case, frozenset(goals)))

    def supersede(self, unit: str) -> None:
        """Let later cases win over those that end in `unit`, whose ids may have been luck."""
        for goal, (_, case, goals) in self._simplest.items():
            if case.steps[-1].unit == unit:
                self._simplest[goal] = (MAX_STEPS + 1, case, goals)

    def sample(self, case: Case, replies: Sequence[Reply], always: bool = False) -> None:
        """Keep answers to learn invariants from. The same answer twice is no more evidence."""
        for step, reply in zip(case.steps, replies, strict=False):
            samples = self._samples.setdefault(step.unit, {})
            fits = len(samples) < MAX_SAMPLES and len(reply.body) <= MAX_SAMPLE_BYTES
            if (fits or always) and reply.normal and reply.is_json:
                samples[reply.body] = reply.json

    def cover(self, covered: set[Goal], units_only: bool) -> list[Case]:
        """Greedily, the cases that add most for their length. Every unit comes before any arm."""
        reach: dict[Case, frozenset[Goal]] = {}
        for _, case, goals in self._simplest.values():
            # One request can take different arms as the data changes.
            reach[case] = goals | reach.get(case, goals)
        chosen: list[Case] = []
        choices = list(reach.items())  # hashing a case is slow
        for wanted in (str,) if units_only else (str, int):
            missing = {goal for goal in self._simplest if isinstance(goal, wanted)} - covered
            while missing and len(chosen) < MAX_CASES:
                best, goals = max(choices, key=lambda choice: _worth(choice, missing))
                chosen.append(best)
                missing -= goals
                covered = covered | goals
        return chosen

    def teach(self, learner: Learner, sieve: Sieve) -> None:
        for unit, samples in self._samples.items():
            for body in samples.values():
                learner.see(unit, body, sieve)


def _worth(choice: tuple[Case, frozenset[Goal]], missing: set[Goal]) -> tuple[float, int]:
    case, goals = choice
    gain = len(goals & missing)
    return gain / len(case.steps), gain


def build_bank(
    runner: Runner, collector: Collector, previous: Bank, deadline: float, units_s: float = 0.0
) -> Bank:
    """Adds to `previous` and never alters its baselines: only `regress --accept` does that.

    `deadline` is in `time.monotonic`. Only a unit's first case is worth running over it: those
    may take `units_s`, or `OVERRUN_S` if that is more.
    """
    if not runner.resettable:
        return previous
    source = source_digest(runner.courier.access.source_root)
    previous = _with_outbound(runner, collector, _with_new_outsiders(runner, previous, source))
    covered = _units_of(previous.cases)
    essential, optional = _new_cases(runner, collector, previous, source)
    if not essential and not optional:
        return previous
    started = time.monotonic()
    halfway = (started + deadline) / 2
    limits = dict.fromkeys(essential, max(halfway, started + max(OVERRUN_S, units_s) / 2))
    played = play_while(
        runner,
        sorted(essential + optional, key=harm),
        lambda case: time.monotonic() < limits.get(case, halfway),
    )
    cases, first = list(played), list(played.values())
    second = play(runner, cases)
    batch = max((banked.batch for banked in previous.cases), default=-1) + 1
    banked = earn(cases, first, second, batch, source)
    # Invariants are checked on these very cases, so they must hold in them.
    for case, result in zip(cases * 2, first + second, strict=True):
        collector.sample(case, result.replies, always=True)
    learner = Learner()
    collector.teach(learner, sieve_for(runner, sent_text(cases)))
    units = _units_of(banked) - covered
    late = {step.unit for case in essential if case not in played for step in case.steps}
    refusals = find_refusals(runner, [each.case for each in banked], source)
    return Bank(
        previous.cases + banked,
        (*previous.invariants, *(i for i in learner.invariants(source) if i.unit in units)),
        runner.login,
        tuple(sorted(late - covered - units)),
        refusals=previous.refusals + refusals,
        outbound=previous.outbound,
    )


def _with_new_outsiders(runner: Runner, bank: Bank, source: str) -> Bank:
    """An identity that could not log in when a case was banked has not been tried against it."""
    if not bank.cases or all(bank.login.recipe(each.identity) for each in runner.login.recipes):
        return bank
    found = {(each.case, each.index, each.identity): each for each in bank.refusals}
    for _, batch in groupby(bank.cases, key=lambda banked: banked.batch):
        for each in find_refusals(runner, [banked.case for banked in batch], source):
            found.setdefault((each.case, each.index, each.identity), each)
    return replace(bank, refusals=tuple(found.values()), login=runner.login)


def _with_outbound(runner: Runner, collector: Collector, bank: Bank) -> Bank:
    cases = {case.steps[-1].unit: case for case in bank.outbound} | {
        unit: case
        for unit, case in collector.outbound.items()
        if len(text := sent_text([case])) <= MAX_CASE_TEXT and runner.redact(text) == text
    }
    return replace(bank, outbound=tuple(cases.values()), login=runner.login) if cases else bank


def _new_cases(
    runner: Runner, collector: Collector, previous: Bank, source: str
) -> tuple[list[Case], list[Case]]:
    """Those that reach a unit which the bank lacks, and those that only add branches."""
    covered: set[Goal] = {*_units_of(previous.cases)}
    covered.update(arm for banked in previous.cases for arm in banked.arms)
    known = {banked.case for banked in previous.cases}

    def usable(units_only: bool) -> list[Case]:
        return [
            case
            for case in collector.cover(covered, units_only)
            if case not in known and runner.redact(text := sent_text([case])) == text
        ][: MAX_CASES - len(known)]

    essential = usable(units_only=True)
    crowded = len({banked.batch for banked in previous.cases}) >= MAX_BATCHES
    if crowded or any(banked.source != source for banked in previous.cases):
        return essential, []  # arms are numbered anew in each source
    return essential, usable(units_only=False)[len(essential) :]


def _units_of(cases: Sequence[BankedCase]) -> set[str]:
    return {
        step.unit
        for banked in cases
        for step, baseline in zip(banked.case.steps, banked.baselines, strict=True)
        if baseline.earned
    }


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


def harm(case: Case) -> tuple[bool, bool, bool]:
    """Reads first and deletions last, so that each case finds what it found when it was offered."""
    methods = {step.method for step in case.steps}
    writes = not methods <= SAFE_METHODS
    touches_accounts = any(words.TOUCHES_ACCOUNTS.search(step.path) for step in case.steps)
    return writes and touches_accounts, "DELETE" in methods, writes
