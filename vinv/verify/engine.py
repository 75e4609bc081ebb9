"""Judges a candidate against a base, through six gates and then the caller's own."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from vinv.messages.errors import VinvError
from vinv.messages.verdict import GATES, Gate, Verdict, ruling_of
from vinv.verify.aim import aim_of
from vinv.verify.audit import audit
from vinv.verify.change import Change, change_between
from vinv.verify.crew import Crew
from vinv.verify.execution import Execution
from vinv.verify.gates import Observations, some
from vinv.verify.memo import Memo
from vinv.verify.parsing import check_parsing
from vinv.verify.passes import TestChecks
from vinv.verify.probes import ProbeChecks
from vinv.verify.services import ServiceChecks
from vinv.verify.sides import Sides
from vinv.verify.statements import edits_of
from vinv.verify.terms import ExtraGate, Terms

__all__ = ["ExtraGate", "Terms", "judge"]

Pulse = Callable[[str], None]
_USUAL_TERMS = Terms()
_NO_SERVICE = "The repo has no service."


def judge(
    sides: Sides,
    terms: Terms = _USUAL_TERMS,
    extra: Sequence[ExtraGate] = (),
    pulse: Pulse = lambda phase: None,
) -> Verdict:
    """Blocks. `pulse` is called on this thread, and may raise to abandon the work.

    Nothing is stored on the way, so a verification that is cut short leaves no verdict at all.
    """
    began = time.monotonic()
    accepted = terms.accepted | {*sides.settings.verify.accept}
    sides.restarted |= {n.removeprefix("start:") for n in accepted if n.startswith("start:")}
    with Crew(sides.workspace.root) as crew:
        trial = _Trial(sides, dataclasses.replace(terms, accepted=accepted), crew)
        try:
            verdict = crew.outcome(crew.start(trial.run), pulse)
        except RecursionError:
            raise VinvError(
                "A changed file is nested too deeply to be read.", "Split its longest expression."
            ) from None
    gates = list(verdict.gates)
    for gate in extra:
        pulse(gate.name)
        gates.append(_held_back(gate.name, gates, verdict) or _extra(gate, sides))
    seconds = round(time.monotonic() - began, 2)
    return replace(verdict, verdict=ruling_of(gates), gates=tuple(gates), seconds=seconds)


def _extra(gate: ExtraGate, sides: Sides) -> Gate:
    try:
        return gate.check(sides)
    except VinvError as error:
        return Gate(gate.name, "not-run", str(error))


def _held_back(name: str, earlier: Sequence[Gate], verdict: Verdict) -> Gate | None:
    if not verdict.changed:
        return Gate(name, "not-run", "Nothing has changed.")
    failed = next((gate.name for gate in earlier if gate.outcome == "failed"), None)
    return Gate(name, "not-run", f"The {failed} gate failed first.") if failed else None


class _Trial:
    def __init__(self, sides: Sides, terms: Terms, crew: Crew) -> None:
        self._sides, self._terms, self._crew = sides, terms, crew
        self._gates: list[Gate] = []

    def run(self) -> Verdict:
        sides = self._sides
        self._crew.phase = "reading the change"
        change = change_between(sides.base.folder, sides.candidate.folder)
        changed = (*(file.path for file in change), *sides.state_files, *sides.left_out)
        verdict = Verdict("inconclusive", changed=changed)
        if changed:
            self._rule(check_parsing(change, sides.candidate), "No Python file changed.")
        if not _held_back("", self._gates, verdict):
            self._rule(self._audit(change), "")
        if not _held_back("", self._gates, verdict):
            verdict = self._run_both_sides(change, verdict)
        for name in GATES[len(self._gates) :]:
            self._gates += filter(None, [_held_back(name, self._gates, verdict)])
        return replace(verdict, gates=tuple(self._gates), isolation=self._crew.isolation)

    def _rule(self, seen: Observations, otherwise: str) -> None:
        self._gates.append(seen.gate(GATES[len(self._gates)], self._terms.accepted, otherwise))

    def _audit(self, change: Change) -> Observations:
        seen = audit(change, self._sides)
        if left_out := self._sides.left_out:
            seen.doubts.append(f"vinv cannot judge a change inside a submodule: {some(left_out)}.")
        return seen

    def _run_both_sides(self, change: Change, verdict: Verdict) -> Verdict:
        sides, crew, edits = self._sides, self._crew, edits_of(change)
        memo, execution = Memo(self._terms.memo, sides.base), Execution(change, edits)
        aim = aim_of(change, edits, sides.candidate.folder)
        services = ServiceChecks(sides, self._terms, crew, memo, aim, execution)
        tests = TestChecks(sides, change, crew, memo)
        testing = crew.start(lambda: _doubting(tests.run, tests.seen))
        _doubting(services.run, services.start, services.replay, services.explore)
        probes = ProbeChecks(sides, change, crew, self._terms.probed)
        _doubting(lambda: probes.run(services.replay), services.replay)
        crew.phase = "running the tests on both sides"
        testing.result()
        if execution.has_edits:
            for spool_dir in () if execution.has_run() else probes.traces():
                execution.read(spool_dir)
            _doubting(
                lambda: self._see_it_run(execution, tests, services.explore), services.explore
            )
        elif not any(file.is_data for file in change):
            services.explore.checked.clear()
        elif not (services.start.checked or tests.seen.checked):
            services.explore.doubts.append("There is no service or test to try the change on.")
        self._rule(services.start, _NO_SERVICE)
        is_served = bool(services.start.checked)
        self._rule(services.replay, "No route succeeds on the base." if is_served else _NO_SERVICE)
        self._rule(services.explore, "No code changed, other than tests.")
        turned_off = not sides.settings.verify.tests
        self._rule(tests.seen, "They are turned off." if turned_off else "The base has no tests.")
        return replace(verdict, unexecuted=execution.unexecuted, findings=tuple(services.findings))

    def _see_it_run(self, execution: Execution, tests: TestChecks, seen: Observations) -> None:
        """What no request reaches, the project's tests may."""
        if execution.has_run():
            seen.checked = seen.checked or ["The changed code ran."]
            return
        if seen.objections or seen.doubts:
            return
        if tests.seen.objections:
            seen.doubts.append("No request ran the changed code, and the tests gate failed.")
            return
        self._crew.phase = "tracing the tests, to see the changed code run"
        unfinished = Observations()
        for suite in tests.suites_of(self._sides.candidate):
            spool_dir = self._crew.folder()
            _doubting(partial(suite.trace, self._sides.candidate, spool_dir), unfinished)
            execution.read(spool_dir, passing_only=True)
        if execution.has_run():
            seen.checked.append("Only the tests ran the changed code.")
        else:
            seen.doubts += unfinished.doubts or [
                "None of the changed code ran, in any request or passing test. "
                "Add a test that calls it."
            ]


def _doubting(work: Callable[[], None], *gates: Observations) -> None:
    try:
        work()
    except VinvError as error:
        for gate in gates:
            gate.doubts.append(str(error))
