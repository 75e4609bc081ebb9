"""Runs cases near a finding on the old code, and keeps those that behave alike twice."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from time import monotonic

from vinv.episodes.acceptance.checks import Acceptance, Check, Outcome, Role, asked_keys, play
from vinv.episodes.acceptance.nearby import (
    Nearby,
    is_plain,
    known_choices,
    like_it,
    near_misses,
    read_back,
    valid_beside_it,
)
from vinv.exercise.bank.baseline import agreed
from vinv.exercise.judge.bench import Bench
from vinv.exercise.runner import Runner
from vinv.exercise.survey import survey
from vinv.exercise.target import Target
from vinv.messages.case import Case
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.settings import IgnoreSettings

MOST_KEPT = 5  # of each sort of variant or neighbour
MOST_TRIED = 20  # of each
LEAST_KEPT = 2  # past `PATIENCE_S`, this many will do
PATIENCE_S = 15.0


class NotReproduced(VinvError):
    pass


def derive(
    target: Target, finding: Finding, banked: Sequence[Case], seed: int, pulse: Callable[[], None]
) -> Acceptance:
    """`target` runs the old code, under the tracer."""
    assert finding.case
    rng = random.Random(seed)
    with Runner(target, finding.login, pulse=pulse) as runner:
        catalog, bench = survey(runner, target.access, IgnoreSettings())
        sorter = _Sorter(bench, finding, finding.case)
        last = sorter.reproduce().trial.replies[-1]
        sorter.gather("variant", like_it(finding.case, rng))
        sorter.gather("neighbour", valid_beside_it(finding.case, last, banked, rng))
        valid = [
            Nearby(check.case, check.field, check.flavour)
            for check in sorter.checks
            if check.role == "neighbour"
        ]
        sorter.gather("variant", near_misses(valid))
        sorter.gather("neighbour", known_choices(finding.case, last))
        sorter.gather("neighbour", read_back(valid, catalog.operations))
    return Acceptance(tuple(sorter.checks))


class _Sorter:
    def __init__(self, bench: Bench, finding: Finding, case: Case) -> None:
        self._bench, self._finding, self._case = bench, finding, case
        self._origin = finding.id
        self._tried = {case}
        self._kept: Counter[Role] = Counter()
        self.checks: list[Check] = []

    def reproduce(self) -> Outcome:
        first = play(self._bench, self._case, self._origin)
        today = first.trial.defects.get(len(self._case.steps) - 1)
        place = (self._finding.kind, self._finding.exception, self._finding.symbol)
        if today and (today.kind, today.exception, today.symbol) == place:
            self._origin = today.id  # its line may have been edited since it was found
        if not (self._fails(first) and self._keep("reproduction", Nearby(self._case), first)):
            raise NotReproduced(
                f"{self._finding.id} did not fail twice on today's code, so nothing could show "
                "that a patch fixes it.",
                f"`vinv replay {self._finding.id}` says whether it is gone.",
            )
        return first

    def gather(self, wanted: Role, nearby: Iterable[Nearby]) -> None:
        deadline, earlier = monotonic() + PATIENCE_S, self._kept.copy()
        for each in islice((each for each in nearby if each.case not in self._tried), MOST_TRIED):
            kept = self._kept - earlier
            if kept[wanted] >= (MOST_KEPT if monotonic() < deadline else LEAST_KEPT):
                return
            if monotonic() > deadline + 3 * PATIENCE_S:
                return
            self._tried.add(each.case)
            first = play(self._bench, each.case, self._origin)
            if self._fails(first):
                # An ordinary value that fails alike defeats a check for odd-looking ones.
                if wanted == "variant" or kept["variant"] < LEAST_KEPT:
                    self._keep("variant", each, first)
            elif wanted == "neighbour" and is_plain(each.case) and _succeeds(each.case, first):
                self._keep("neighbour", each, first)

    def _keep(self, role: Role, nearby: Nearby, first: Outcome) -> bool:
        case = nearby.case
        second = play(self._bench, case, self._origin, afresh=role == "reproduction")
        steady = _succeeds(case, second) if role == "neighbour" else self._fails(second)
        if not steady or len(first.observed) != len(second.observed):
            return False
        others = {found.id for found in first.trial.defects.values()} - {self._origin}
        check = Check(
            role,
            Case(case.steps[: len(first.observed)]),
            tuple(map(agreed, first.observed, second.observed)),
            nearby.field,
            nearby.flavour,
            first.blank,
            tuple(sorted(others)),
            asked_keys(first.trial.replies[-1]),
        )
        self.checks.append(check)
        self._kept[role] += 1
        return True

    def _fails(self, outcome: Outcome) -> bool:
        return outcome.trial.step_of(self._origin) is not None


def _succeeds(case: Case, outcome: Outcome) -> bool:
    replies = outcome.trial.replies
    complete = len(replies) == len(case.steps) and all(reply.normal for reply in replies)
    return complete and not outcome.trial.defects
