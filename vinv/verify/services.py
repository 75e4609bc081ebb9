"""Gates 3 to 5, which share their worlds: one service after another, both sides at once."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from vinv.exercise.bank.batch import Played, play
from vinv.exercise.bank.written import WrittenCase, load_cases
from vinv.exercise.runner import Runner
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.plan import ServicePlan
from vinv.messages.verdict import Objection
from vinv.services.world import World
from vinv.verify.aim import Aim
from vinv.verify.crew import Crew
from vinv.verify.defects import Comparison
from vinv.verify.execution import Execution
from vinv.verify.gates import Observations, counted, some
from vinv.verify.memo import Memo
from vinv.verify.probing import Fresh, Learned, Prober
from vinv.verify.replaying import Batch, Replay, batch_of, unlike_untraced
from vinv.verify.sides import Side, Sides
from vinv.verify.terms import Terms

MAX_AIMED = 10  # units; with more, a sweep that ran out of time is no worse than a whole run's

Started = World | VinvError


@dataclass
class ServiceChecks:
    sides: Sides
    terms: Terms
    crew: Crew
    memo: Memo
    aim: Aim
    execution: Execution
    start: Observations = field(default_factory=Observations)
    replay: Observations = field(default_factory=Observations)
    explore: Observations = field(default_factory=Observations)
    findings: list[Finding] = field(default_factory=list)

    def run(self) -> None:
        old, new = self.sides.base.plans, self.sides.candidate.plans
        for name in dict.fromkeys((*old, *new)):
            if name not in new:
                self.start.objections.append(Objection(f"start:{name}", f"{name} is gone."))
                continue
            try:
                with ExitStack() as stack:
                    _Service(self, old.get(name), new[name], stack).check()
            except VinvError as error:
                for gate in (self.replay, self.explore):
                    gate.doubts.append(f"{name} could not be checked. {error}")


class _Service:
    def __init__(
        self, checks: ServiceChecks, old: ServicePlan | None, new: ServicePlan, stack: ExitStack
    ) -> None:
        self._checks, self._old, self._new, self._stack = checks, old, new, stack
        self._sides, self._terms, self._crew = checks.sides, checks.terms, checks.crew
        self._name = new.name
        self._budget_s = self._terms.budget_s or self._sides.settings.budget

    def check(self) -> None:
        crew, sides = self._crew, self._sides
        crew.phase = f"starting and exploring {self._name}"
        spool = crew.folder()
        base = self._starting(sides.base, self._old, crew.folder())
        traced = self._starting(sides.candidate, self._new, spool)
        plain = self._starting(sides.candidate, self._new, None)
        try:
            if self._new.kind == "http":
                self._exercise(base, traced, plain)
        finally:
            self._judge_start(base.result(), traced.result(), plain.result())
        self._checks.execution.read(spool)

    def _starting(
        self, side: Side, plan: ServicePlan | None, spool: Path | None
    ) -> Future[Started]:
        def attempt() -> Started:
            try:
                return self._crew.world(side, plan, spool) if plan else VinvError("It is new.")
            except VinvError as error:
                return error

        def start() -> Started:
            """A start has to fail twice, as a test has: one may have been killed or held up."""
            return first if isinstance(first := attempt(), World) else attempt()

        def close() -> None:
            if isinstance(world := future.result(), World):
                self._crew.start(world.close)

        future = self._crew.start(start)
        self._stack.callback(close)
        return future

    def _judge_start(self, base: Started, traced: Started, plain: Started) -> None:
        seen, name = self._checks.start, self._name
        failure = next((each for each in (plain, traced) if isinstance(each, VinvError)), None)
        if failure is None:
            seen.checked.append(f"{name} starts, with the tracer and without.")
            if isinstance(plain, World) and not plain.discreet:
                seen.notes.append("This machine's containment leaves vinv's variables in sight.")
            if self._old and isinstance(base, VinvError):
                seen.notes.append(f"{name} did not start before the change.")
        elif self._new.refusal or (self._old and isinstance(base, VinvError)):
            how = "may not be started" if self._new.refusal else "starts on neither side"
            seen.doubts.append(f"{name} {how}. {failure}")
        elif isinstance(plain, World):
            seen.doubts.append(f"{name} starts, but not under the tracer. {failure}")
        else:
            how = "starts only under the tracer" if isinstance(traced, World) else "does not start"
            # Accepting lets it start by a command of its own. Nothing excuses its not starting.
            may_differ = self._old and name not in self._sides.restarted
            detail = f"{name} {how}. {failure.problem}"
            seen.objections.append(Objection(f"start:{name}" if may_differ else "", detail))

    def _exercise(
        self, base: Future[Started], traced: Future[Started], plain: Future[Started]
    ) -> None:
        (old, learned), (new, found) = self._crew.both(
            lambda: self._explore_base(base.result()),
            lambda: self._explore_candidate(traced.result()),
        )
        if new is None:
            raise VinvError("It did not start.")
        self._crew.phase = f"replaying {self._name} on both sides"
        batch = self._batch(learned, found)
        cases, untraced = list(batch), self._untraced(plain.result(), new)
        unwatched = self._crew.start(lambda: play(untraced, cases) if untraced else [])
        answers = self._replay(old, new, learned, batch) if old else play(new.runner, cases)
        if untraced:
            runs = (answers, unwatched.result())
            self._checks.start.objections += unlike_untraced(cases, new.runner, untraced, runs)
        self._crew.phase = f"confirming the defects of {self._name}"
        self._judge_exploring(old, learned, new, found)

    def _prober(self, world: World) -> Prober:
        runner = self._stack.enter_context(Runner(world, pulse=self._crew.check))
        return Prober(runner, self._sides.settings.ignore, self._terms.seed)

    def _untraced(self, world: Started, new: Prober) -> Runner | None:
        if isinstance(world, VinvError):
            return None
        runner = Runner(Fresh(world), new.runner.login, pulse=self._crew.check)
        return self._stack.enter_context(runner)

    def _explore_base(self, world: Started) -> tuple[Prober | None, Learned]:
        if isinstance(world, VinvError):
            return None, Learned()
        prober, aim, memo = self._prober(world), self._checks.aim, self._checks.memo
        topic = self._name, aim.everywhere or sorted(aim.near), self._terms.seed, self._given()
        if (learned := memo.recall(topic, Learned)) is None:
            learned = prober.explore(aim, self._given(), self._budget_s)
            if not prober.is_out_of_time:
                memo.keep(topic, learned)
        return prober, learned

    def _explore_candidate(self, world: Started) -> tuple[Prober | None, Learned]:
        if isinstance(world, VinvError):
            return None, Learned()
        prober, insist = self._prober(world), self._checks.execution.has_edits
        return prober, prober.explore(
            self._checks.aim, self._given(), self._budget_s, insist=insist
        )

    def _given(self) -> list[WrittenCase]:
        known = self._terms.cases.get(self._name, ())
        findings = (WrittenCase("a finding", case, (), provokes=True) for case in known)
        return [*findings, *load_cases(self._sides.base.folder, self._name)]

    def _batch(self, learned: Learned, found: Learned) -> Batch:
        """A value that only the candidate compares for is one that it may mean to refuse."""
        ordinary = [each.case for each in learned.samples if each.plain or each.handled]
        odd = [each.case for each in (*found.samples, *learned.samples)]
        banked = self._terms.banked.get(self._name, ())
        covers = self._sides.settings.ignore.covers_route
        kept = (case for case in banked if not any(covers(step.unit) for step in case.steps))
        return batch_of(ordinary, (*kept, *odd))

    def _replay(self, old: Prober, new: Prober, learned: Learned, batch: Batch) -> list[Played]:
        seen = self._checks.replay
        replay = Replay(self._crew, old.runner, new.runner, seen)
        replay.compare_routes(old.routes, new.routes)
        answers = replay.compare_answers(batch, old.routes, keep_values=self._terms.keep_values)
        replay.compare_access([case for case, is_ordinary in batch.items() if is_ordinary])
        for written in load_cases(self._sides.base.folder, self._name):
            replay.check_written(written)
        if learned.unfinished:
            seen.doubts.append(_out_of_time("banking", learned.unfinished))
        seen.notes += old.login.unchecked
        return answers

    def _judge_exploring(
        self, old: Prober | None, learned: Learned, new: Prober, found: Learned
    ) -> None:
        checks, seen = self._checks, self._checks.explore
        unswept = [unit.id for unit in new.aimed if unit.active and unit.tier in (0, 1)]
        if found.unfinished or (new.is_out_of_time and unswept and len(new.aimed) <= MAX_AIMED):
            seen.doubts.append(_out_of_time("exploring", found.unfinished or unswept))
        elif new.is_out_of_time:
            seen.notes.append(f"Exploring {self._name} ended with its budget.")
        comparison = Comparison(old, learned, new, checks.execution.changed_lines, seen)
        checks.findings += comparison.new_defects(self._sides.settings.ignore, self._terms.accepted)
        for unit in (unit for unit in new.aimed if not unit.succeeded and unit.refusal):
            seen.notes.append(f"{unit.id} never succeeded: {unit.refusal}.")
        aimed = f", aimed at {some([unit.id for unit in new.aimed])}" * bool(new.aimed)
        if new.routes:
            requests = counted(new.runner.requests, "request")
            seen.checked.append(f"Sent {self._name} {requests}{aimed}.")


def _out_of_time(work: str, units: Sequence[str]) -> str:
    return f"The budget ran out before {work} {some(units)}. Raise it with --budget."
