"""One pass over one service: log in, check known findings, explore, confirm, bank."""

import itertools
import random
from collections.abc import Callable
from time import monotonic

from msgspec.structs import replace

from vinv.exercise.bank.build import build_bank
from vinv.exercise.confirm.causes import describe
from vinv.exercise.confirm.confirming import Confirmation
from vinv.exercise.confirm.rechecking import EXPLORED_KINDS, recheck
from vinv.exercise.explore.explorer import Explorer
from vinv.exercise.explore.journal import case_of
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.sightings import Sighting, Sightings
from vinv.exercise.explore.unit import Unit, reported
from vinv.exercise.heartbeat import Heartbeat
from vinv.exercise.judge.bench import CHEAP_RESET_S
from vinv.exercise.login.discover import log_in
from vinv.exercise.planning import plan_pass
from vinv.exercise.reproduce import shell_lines
from vinv.exercise.runner import Runner
from vinv.exercise.scorecard import (
    IGNORED,
    QUARANTINED,
    limits_met,
    unchecked_work,
    unit_reports,
)
from vinv.exercise.survey import scenarios_of, survey, without_ignored
from vinv.exercise.target import Target
from vinv.messages.case import Case
from vinv.messages.exploration import (
    Checkpoint,
    Cursor,
    Found,
    PassEvent,
    PassOrder,
    PassResult,
    Progress,
)
from vinv.messages.finding import Finding

__all__ = ["plan_pass", "run_pass"]

# Shares of the budget.
_LEAST_EXPLORING = 0.45
_MOST_CONFIRMING = 0.35
_BANKING, _MOST_BANKING = 0.1, 0.2
_COVERING_UNITS = 0.4  # a bank that lacks a unit keeps `regress` from passing
_GRACE = 0.15  # confirming may run over by this much, and again for what is still unconfirmed
_LEAST_GRACE_S = 5.0
_SHRINKING_RUNS = 20  # of a case, as a rule
_REQUESTS_TO_BANK = 6  # for one unit: a short case, twice, and as an outsider
_CHECKPOINT_INTERVAL_S = 1.0
_FEW_UNITS = 100  # up to here, a checkpoint is cheap enough to precede each unit's first request


def run_pass(target: Target, order: PassOrder, emit: Callable[[PassEvent], None]) -> PassResult:
    """Blocks for about `order.budget_s`, or less once nothing new comes.

    The world is taken to be fresh, unless the order resumes an interrupted pass.
    """
    state = _Status(target.access.name, order.cursor)
    with Heartbeat(emit, state.progress) as heart, Runner(target, pulse=heart.pulse) as runner:
        state.runner = runner
        return _Pass(target, order, runner, heart, state).run()


class _Status:
    def __init__(self, service: str, cursor: Cursor) -> None:
        self._service, self._cursor = service, cursor
        self.started = monotonic() - cursor.seconds
        self.phase = "reading routes"
        self.runner: Runner | None = None
        self.units: dict[str, Unit] = {}

    @property
    def requests(self) -> int:
        return self._cursor.requests + (self.runner.requests if self.runner else 0)

    def progress(self) -> Progress:
        units = reported(self.units.values())
        succeeded = sum(unit.succeeded for unit in units)
        return Progress(self._service, self.phase, self.requests, len(units), succeeded)


class _Pass:
    def __init__(
        self, target: Target, order: PassOrder, runner: Runner, heart: Heartbeat, status: _Status
    ) -> None:
        self._order, self._runner, self._heart, self._status = order, runner, heart, status
        self._access = target.access
        self._end = status.started + order.budget_s
        self._settled: set[str] = set()
        self._limits: list[str] = []
        self._unchecked: list[str] = []
        self._checkpoint_at = 0.0
        self._scenarios = scenarios_of(self._access, order)
        if order.cursor.seconds:
            runner.reset()
        self._catalog, self._bench = survey(runner, self._access, order.ignore)
        self._sightings = Sightings(self._bench, self._settled, self._announce)
        rng = random.Random(order.seed)
        self._session = Session(self._bench, self._catalog, self._sightings, rng)
        self._explorer = Explorer(
            self._session, order.evidence, self._skip_reason, order.cursor.finished
        )
        status.units = self._session.units

    def run(self) -> PassResult:
        order, units = self._order, self._session.units
        self._enter("logging in")
        started = monotonic()
        login = log_in(self._runner, without_ignored(self._catalog, order.ignore))
        self._bench.login_s = (monotonic() - started) / 3 * (len(self._runner.identities) > 1)
        self._credit_login()
        self._recheck_known()
        self._enter("exploring")
        self._exploring_from = monotonic()
        self._set_deadline()
        with self._runner.in_haste():
            self._explorer.explore(self._take_turn, self._scenarios)
        self._confirm_all()
        self._enter("banking cases")
        least = 2 * self._bench.restart_s + order.budget_s * _BANKING / 2
        deadline = max(self._end, monotonic() + least)
        collector, units_s = self._session.corpus.collector, order.budget_s * _COVERING_UNITS
        bank = build_bank(self._runner, collector, order.bank, deadline, units_s)
        self._limits += self._explorer.unplayed
        reports = unit_reports(units.values(), self._access.name, order.cursor.units)
        unreadable = sorted(self._bench.judge.contracts.unreadable)
        self._limits += [f"The response schema of {unit} could not be used." for unit in unreadable]
        self._enter("done")
        return PassResult(
            reports,
            self._status.requests,
            login.identities,
            (
                *self._catalog.limits,
                *self._limits,
                *limits_met(units.values(), self._runner.blocked),
            ),
            (*login.unchecked, *self._unchecked, *unchecked_work(units.values(), reports)),
            self._explorer.evidence,
            bank,
            tried=self._session.samples.tried(),
        )

    def _credit_login(self) -> None:
        """The requests that let an identity in have succeeded, whatever exploring makes of them."""
        for recipe in self._runner.login.recipes:
            logins = (entrance.step for entrance in recipe.entrances)
            for step in (recipe.sign_up, recipe.activation, *logins):
                if step and (unit := self._session.units.get(step.unit)):
                    unit.entered = unit.succeeded = True

    def _enter(self, phase: str) -> None:
        self._status.phase = phase
        self._heart.pulse(now=True)

    def _skip_reason(self, unit: str) -> str:
        if self._order.ignore.covers_route(unit):
            return IGNORED
        return QUARANTINED if unit in self._order.quarantined else ""

    def _take_turn(self, unit: Unit) -> None:
        self._set_deadline()
        is_due = monotonic() - self._checkpoint_at > _CHECKPOINT_INTERVAL_S
        if is_due or (not unit.calls and len(self._session.units) <= _FEW_UNITS):
            self._checkpoint_at = monotonic()
            units = self._session.units.values()
            cursor = Cursor(
                unit.id,
                tuple(self._explorer.finished()),
                monotonic() - self._status.started,
                self._status.requests,
                unit_reports(units, self._access.name, self._order.cursor.units),
            )
            self._heart.emit(Checkpoint(cursor))

    def _set_deadline(self) -> None:
        """Exploring ends early enough to confirm what it has seen, and to bank."""
        budget, sightings = self._order.budget_s, self._sightings.by_origin.values()
        needed = self._bench.restart_s + sum(map(self._confirming_s, sightings))
        units = sum(unit.succeeded for unit in self._session.units.values())
        banking_s = units * _REQUESTS_TO_BANK * self._session.binder.usual_s
        end = self._end - min(max(banking_s, budget * _BANKING), budget * _MOST_BANKING)
        end -= min(needed, budget * _MOST_CONFIRMING)
        self._session.deadline = max(end, self._exploring_from + budget * _LEAST_EXPLORING)

    def _confirming_s(self, sighting: Sighting) -> float:
        """About how long it will take. Cheap resets are spent on repeating a case three times."""
        restart_s, steps = self._bench.restart_s, min(len(sighting.scene), 4)
        resets = steps * sighting.writes + 3 * (restart_s < CHEAP_RESET_S)
        waiting_s = self._order.hang_s * (sighting.finding.kind == "hang")
        shrinking_s = _SHRINKING_RUNS * steps * self._session.binder.usual_s
        return resets * restart_s + shrinking_s + waiting_s

    def _report(self, finding: Finding) -> None:
        if finding.case and finding.state == "open":
            login = self._runner.login
            finding = replace(finding, login=login, reproduce=shell_lines(finding.case, login))
            if self._order.ignore.covers(finding):
                finding = replace(finding, state="ignored")
        self._heart.emit(Found(finding))

    def _announce(self, sighting: Sighting) -> None:
        if not sighting.needs_proof:
            case = case_of(sighting.scene)
            self._report(describe(sighting, sighting.finding, case, sighting.scene))

    def _recheck_known(self) -> None:
        due = [
            (finding, finding.case)
            for finding in self._order.known
            if finding.case and finding.state != "fixed" and finding.kind in EXPLORED_KINDS
        ]
        for finding, case in due:
            self._enter("checking known findings")
            if any(self._skip_reason(step.unit) for step in case.steps):
                if self._order.ignore.covers(finding):
                    self._report(replace(finding, state="ignored"))
            else:
                self._recheck(finding, case)
        if due and not self._bench.clean:
            self._bench.reset()

    def _recheck(self, finding: Finding, case: Case) -> None:
        bench, hang_s = self._bench, self._order.hang_s
        # Where resets are slow, a case that fails in the world as it stands needs none.
        hasty = bench.resetting_s > 0 and bench.restart_s >= CHEAP_RESET_S
        result = recheck(bench, finding, case, hang_s) if hasty else None
        if not (result and result.finding and result.finding.id == finding.id):
            bench.start_afresh()
            result = recheck(bench, finding, case, hang_s)
        if finding.kind == "hang":
            bench.reset()
        today = result.finding
        if today and today.id == finding.id:
            today = replace(today, case=case, cause=finding.cause, trigger=finding.trigger)
            self._report(replace(today, repeats=finding.repeats))
            if finding.repeats == "confirmed":
                self._settled.add(finding.id)
        elif today:
            self._report(replace(today, case=case, repeats="confirmed"))
        elif result.outcome == "gone" and finding.repeats != "unconfirmed":
            self._report(replace(finding, state="fixed"))
        elif result.outcome == "gone":
            self._report(replace(finding, repeats="flaky"))
        else:
            self._limits.append(f"Finding {finding.id} was not checked again. {result.detail}")

    def _confirm_all(self) -> None:
        budget, offsets = self._order.budget_s, itertools.count(1)
        # Reads first: where resets are slow, they share one.
        pending = sorted(
            self._sightings.by_origin.values(),
            key=lambda s: (s.finding.kind == "hang", s.needs_proof, s.writes, len(s.scene)),
        )
        soft = max(self._end - budget * _BANKING / 2, monotonic() + budget * 0.1)
        grace_s = max(budget * _GRACE, _LEAST_GRACE_S)
        hard = soft + grace_s
        confirmations = [
            Confirmation(self._bench, sighting, self._order.hang_s, offsets.__next__)
            for sighting in pending
        ]
        if late := self._confirm_within(confirmations, hard):
            late = self._confirm_within(late, max(hard, monotonic()) + grace_s)
        for confirmation in late:
            if confirmation.sighting.needs_proof:
                found = confirmation.sighting.finding
                self._unchecked.append(
                    f"{found.unit} failed once ({found.summary}), with no time left to try again."
                )

    def _confirm_within(self, confirmations: list[Confirmation], end: float) -> list[Confirmation]:
        """Gives each a share of the time that is left, and returns those that need more."""
        late = []
        for done, confirmation in enumerate(confirmations):
            self._enter("confirming findings")
            now = monotonic()
            share_s = (end - now) * min(1.0, 3 / (len(confirmations) - done))
            found = confirmation.run(now + share_s / 2, now + share_s)
            if found.repeats == "confirmed" or not confirmation.sighting.needs_proof:
                self._report(found)
            elif found.repeats == "flaky":
                self._limits.append(f"{found.unit} failed once ({found.summary}), and not again.")
            if found.repeats == "unconfirmed":
                late.append(confirmation)
        return late
