"""Replays the bank, and the user's own cases, against today's code."""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from vinv.exercise.bank import invariants
from vinv.exercise.bank.baseline import type_name
from vinv.exercise.bank.batch import TIMEOUT_S, Played, play
from vinv.exercise.bank.build import earn
from vinv.exercise.bank.compare import Change, changes, latency_change
from vinv.exercise.bank.refusals import as_outsider, try_again
from vinv.exercise.bank.source import source_digest
from vinv.exercise.bank.volatile import is_secret_name
from vinv.exercise.bank.written import Expectation, WrittenCase, load_cases
from vinv.exercise.catalog import load_catalog
from vinv.exercise.login.discover import log_in
from vinv.exercise.login.keeper import LoginError
from vinv.exercise.reproduce import shell_lines
from vinv.exercise.runner import Runner
from vinv.exercise.target import Target
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import Source, UnresolvedError
from vinv.exercise.wire.request import SAFE_METHODS
from vinv.messages.bank import Bank, BankedCase, Diff, Invariant, Refusal, Regression, Skipped
from vinv.messages.case import ANONYMOUS, Case
from vinv.messages.errors import VinvError
from vinv.messages.report import IdentityReport

REPLAYS = 5  # a difference must show in all of them; a latency, in their median
MAX_DETAILS = 3
_LEFT_OUT = "there was no time to bank it; `vinv run` adds more each time"

Place = tuple[int, int]  # a case in its batch, and a step in it


def regress(
    target: Target, bank: Bank, *, service: str = "", pulse: Callable[[], None] = lambda: None
) -> Regression:
    if bank.version != Bank().version:
        raise VinvError("The regression bank was written by a newer vinv.", "Upgrade vinv.")
    root = target.access.source_root
    written = load_cases(Path(root), service) if root else ()
    with Runner(target, bank.login, pulse=pulse) as runner:
        cases = [each.case for each in bank.cases] + [each.case for each in written]
        cases += map(as_outsider, bank.refusals)
        identities = _log_in_afresh(runner, cases)
        tally = _Tally(runner, bank, source_digest(root), service)
        for _, batch in groupby(bank.cases, key=lambda banked: banked.batch):
            tally.replay(list(batch))
        for each in written:
            tally.check_written(each)
        return tally.result(identities)


def _log_in_afresh(runner: Runner, cases: list[Case]) -> tuple[IdentityReport, ...]:
    """By the stored recipes; if the app has outgrown them, by looking again."""
    needed = sorted({step.identity for case in cases for step in case.steps} - {ANONYMOUS})
    service = runner.courier.access.name
    try:
        for identity in needed:
            runner.keeper.visitor(identity)
    except LoginError:
        runner.reset()
        catalog = load_catalog(runner.courier.access, runner.describe(), runner.fetch)
        return log_in(runner, catalog).identities
    return tuple(IdentityReport(name, True, "as when banked", service) for name in needed)


@dataclass
class _Tally:
    runner: Runner
    bank: Bank
    source: str
    service: str
    diffs: dict[tuple[str, ...], Diff] = field(default_factory=dict)
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    accepted: list[BankedCase] = field(default_factory=list)
    broken: set[Invariant] = field(default_factory=set)
    opened: set[Refusal] = field(default_factory=set)

    def result(self, identities: tuple[IdentityReport, ...]) -> Regression:
        kept = tuple(
            replace(each, source=self.source)
            for each in self.bank.invariants
            if each not in self.broken
        )
        cases = {banked.case for banked in self.accepted}
        closed = tuple(
            replace(each, source=self.source)
            for each in self.bank.refusals
            if each.case in cases and each not in self.opened
        )
        accepted = Bank(
            tuple(self.accepted),
            kept,
            self.runner.login,
            self.bank.left_out,
            refusals=closed,
            outbound=self.bank.outbound,
        )
        self.skipped += [Skipped(unit, _LEFT_OUT) for unit in self.bank.left_out]
        diffs = sorted(self.diffs.values(), key=lambda diff: (diff.direction, diff.kind, diff.unit))
        return Regression(tuple(diffs), self.unchanged, tuple(self.skipped), identities, accepted)

    def replay(self, batch: list[BankedCase]) -> None:
        cases = [banked.case for banked in batch]
        runs = [play(self.runner, cases)]
        found = self._changes(batch, runs[0])
        while len(runs) < REPLAYS and (found or self._latencies(batch, runs)):
            if len(runs) > 1 and any(r.outcome == "timeout" for p in runs[-1] for r in p.replies):
                break  # twice is enough for a hang
            runs.append(play(self.runner, cases))
            again = self._changes(batch, runs[-1])
            found = {
                place: both
                for place, seen in found.items()
                if (both := [change for change in seen if change in again.get(place, ())])
            }
        for place, change in self._latencies(batch, runs) if len(runs) == REPLAYS else ():
            found.setdefault(place, []).append(change)
        self._judge(batch, runs, found)
        self._check_refusals(cases)

    def check_written(self, written: WrittenCase) -> None:
        self.runner.reset()
        replies = self.runner.run(written.case, TIMEOUT_S)
        for index, (reply, expected) in enumerate(zip(replies, written.expectations, strict=True)):
            if reason := _why_not_judged(reply):
                unit = written.case.steps[index].unit
                self.skipped.append(Skipped(unit, f"{written.name}: {reason}"))
                return
            if unmet := list(unmet_expectations(expected, reply)):
                self._report(written.case, index, unmet, written.name)
                return
        self.unchanged += 1

    def _check_refusals(self, cases: list[Case]) -> None:
        refusals = [each for each in self.bank.refusals if each.case in cases]
        if not refusals:
            return
        first = try_again(self.runner, cases, refusals)
        for refusal, reply in first.items():
            if reply.status == 429 or _could_not_log_in(reply):
                unit = refusal.case.steps[refusal.index].unit
                self.skipped.append(Skipped(unit, _why_not_judged(reply)))
        if not (let_in := [each for each in refusals if first[each].normal]):
            return
        for refusal, reply in try_again(self.runner, cases, let_in).items():
            if reply.normal:
                self.opened.add(refusal)
                detail = f"refused {refusal.identity} with {refusal.status}, now {reply.status}"
                same_code = self._is_same_code(refusal.source)
                change = Change("environment" if same_code else "contract", "degraded", detail)
                self._report(as_outsider(refusal), refusal.index, [change], topic="access")

    def _is_same_code(self, source: str) -> bool:
        return bool(source) and source == self.source

    def _changes(self, batch: list[BankedCase], run: list[Played]) -> dict[Place, list[Change]]:
        found: dict[Place, list[Change]] = {}
        for number, (banked, played) in enumerate(zip(batch, run, strict=True)):
            same_code, period = self._is_same_code(banked.source), (banked.taken_at, time.time())
            for index, reply in enumerate(played.replies):
                before = banked.baselines[index]
                if _why_not_judged(reply):
                    continue
                seen = changes(before, played.observed[index], same_code, period)
                if before.earned and not any(change.kind == "contract" for change in seen):
                    seen += self._violations(banked.case.steps[index].unit, reply, played)
                if same_code or _was_blocked(reply):
                    seen = [change._replace(kind="environment") for change in seen]
                if seen:
                    found[number, index] = [_with_fault(change, reply) for change in seen]
        return found

    def _violations(self, unit: str, reply: Reply, played: Played) -> list[Change]:
        """One that the same code breaks is not raised, but `--accept` drops it too."""
        watched = [each for each in self.bank.invariants if each.unit == unit]
        broken = invariants.violations(watched, reply.json, played.sieve)
        self.broken.update(broken)
        raised = (each for each in broken if not self._is_same_code(each.source))
        return [Change("behavior", "degraded", invariants.describe(each)) for each in raised]

    def _latencies(
        self, batch: list[BankedCase], runs: list[list[Played]]
    ) -> list[tuple[Place, Change]]:
        """With the same code, a slower answer says something only about the machine."""
        found = []
        for number, banked in enumerate(batch):
            for index, before in enumerate(banked.baselines):
                times = [run[number].observed[index].milliseconds for run in runs]
                change = latency_change(before.milliseconds, statistics.median(times))
                if change and not self._is_same_code(banked.source):
                    found.append(((number, index), change))
        return found

    def _judge(
        self, batch: list[BankedCase], runs: list[list[Played]], found: dict[Place, list[Change]]
    ) -> None:
        diverged = ""  # the first write that went differently; later values may only echo it
        for number, banked in enumerate(batch):
            outcome = ""
            for index, step in enumerate(banked.case.steps):
                before, now = banked.baselines[index], runs[0][number].observed[index]
                seen = found.get((number, index), [])
                reason = _why_not_judged(runs[0][number].replies[index]) if before.earned else ""
                if diverged and seen and all(change.kind == "behavior" for change in seen):
                    reason = f"its data differs, as {diverged} went differently before it"
                if reason and not outcome:
                    outcome = "skipped"
                    self.skipped.append(Skipped(step.unit, reason))
                elif seen and not reason:
                    outcome = "changed"
                    self._report(banked.case, index, seen)
                if (seen or reason) and before.earned != now.earned:
                    diverged = diverged or ("" if step.method in SAFE_METHODS else step.unit)
                    break
            self.unchanged += not outcome
        self._accept(batch, runs)

    def _accept(self, batch: list[BankedCase], runs: list[list[Played]]) -> None:
        for banked, first, last in zip(batch, runs[0], runs[-1], strict=True):
            if any(_could_not_log_in(reply) for reply in first.replies):
                self.accepted.append(banked)  # nothing was seen that could replace it
            elif len(runs) == 1:  # nothing changed, and one run cannot tell what is volatile
                arms = tuple(sorted(first.arms))
                self.accepted.append(replace(banked, source=self.source, arms=arms))
            else:
                self.accepted += earn([banked.case], [first], [last], banked.batch, self.source)

    def _report(
        self, case: Case, index: int, seen: list[Change], name: str = "", topic: str = ""
    ) -> None:
        """One diff for each unit, kind, direction and topic, from the first case that shows it."""
        unit = case.steps[index].unit
        for kind, direction in dict.fromkeys((change.kind, change.direction) for change in seen):
            details = [c.detail for c in seen if (c.kind, c.direction) == (kind, direction)]
            more = len(details) - MAX_DETAILS
            detail = "; ".join(details[:MAX_DETAILS] + ([f"and {more} more"] if more > 0 else []))
            lines = shell_lines(Case(case.steps[: index + 1]), self.runner.login)
            diff = Diff(
                kind, unit, direction, self.runner.redact(detail), name, lines, self.service
            )
            self.diffs.setdefault((unit, kind, direction, name, topic), diff)


def _why_not_judged(reply: Reply) -> str:
    if reply.outcome in ("not-sent", "unreachable"):
        return reply.detail
    return "the app's rate limit was reached" if reply.status == 429 else ""


def _could_not_log_in(reply: Reply) -> bool:
    return reply.outcome == "not-sent" and "log in" in reply.detail


def _was_blocked(reply: Reply) -> bool:
    return bool(reply.feedback and reply.feedback.blocked) and not reply.normal


def _with_fault(change: Change, reply: Reply) -> Change:
    fault = reply.feedback and reply.feedback.fault
    if reply.normal or not fault or fault.deliberate:
        return change
    where = f" at {fault.frames[-1].file}:{fault.frames[-1].line}" if fault.frames else ""
    return change._replace(detail=f"{change.detail} ({fault.exception}{where})")


def unmet_expectations(expected: Expectation, reply: Reply) -> Iterator[Change]:
    status = reply.status if reply.outcome == "answered" else 0
    if not (reply.normal if expected.status is None else status == expected.status):
        detail = f"expected {expected.status or 'a normal answer'}, got {status or 'nothing'}"
        yield _with_fault(Change("contract", "degraded", detail), reply)
        return
    for place, wanted in expected.values.items():
        try:
            value = Source("body", place).read(reply)
        except UnresolvedError:
            yield Change("contract", "degraded", f"{place} is missing")
            continue
        if type_name(value) != type_name(json.loads(wanted)):
            yield Change(
                "contract", "degraded", f"{place}: expected {wanted}, got {type_name(value)}"
            )
        elif value != json.loads(wanted):
            got = "another value" if is_secret_name(place) else json.dumps(value)[:200]
            yield Change("behavior", "degraded", f"{place}: expected {wanted}, got {got}")
