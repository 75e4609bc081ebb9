"""Profiles one service: traced to learn what it does, then untraced to learn what that costs."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

from msgspec.structs import replace

from vinv.exercise.scorecard import some
from vinv.messages.exploration import PassOrder, PassResult
from vinv.messages.finding import Finding
from vinv.messages.plan import ServicePlan
from vinv.messages.profile import Recipe, Workload
from vinv.messages.service import ServiceAccess, ServiceReport
from vinv.sandbox.scratch import Scratch
from vinv.services.world import World
from vinv.waste.advising import ranked
from vinv.waste.ceiling import ceilings, could_scale
from vinv.waste.code import Code
from vinv.waste.driver import Driver, Refused, is_read
from vinv.waste.gauge import Gauge
from vinv.waste.hotspots import blocking_calls, hotspots
from vinv.waste.leaks import OutOfTime, leaks
from vinv.waste.queries import repeated_queries
from vinv.waste.recording import Run, Tail
from vinv.waste.repeats import cache_candidates
from vinv.waste.timing import Timing, time_unit
from vinv.waste.workload import find_workload, learn_variation
from vinv.workspace.layout import Workspace

STAGES = (3, 12, 36)  # rounds of creating records, at which statements are counted
_VARIANTS = 2  # of each request at each stage
_UNIT_S = 1.5  # the longest that timing one unit goes on, past its least number of requests
# Each phase's share of the time that is left when it begins.
_FINDING, _RECORDING, _TIMING, _SWEEPING, _TRACKING = 0.3, 0.3, 0.4, 0.4, 0.85


@dataclass
class Profiled:
    service: ServiceReport
    result: PassResult = field(default_factory=PassResult)
    workload: Workload | None = None
    findings: list[Finding] = field(default_factory=list)
    checked: set[tuple[str, str]] = field(default_factory=set)  # each kind and unit


class Profiler:
    """`pulse` is told the phase, as a sign of life. `say` hears each step of a start."""

    def __init__(
        self,
        workspace: Workspace,
        plan: ServicePlan,
        order: PassOrder,
        pulse: Callable[[str], None],
        say: Callable[[str], None],
    ) -> None:
        self._workspace, self._plan, self._order = workspace, plan, order
        self._pulse, self._say = pulse, say
        self._end = monotonic() + order.budget_s
        self._phase = "starting"
        self._profiled = Profiled(ServiceReport(plan.name, "served"))
        self._skipped: dict[str, list[str]] = defaultdict(list)  # units, by what was not done
        self._limits: dict[str, str] = {}  # by unit
        self._requests = 0
        self._variants: list[Run] = []  # requests that are no mere echo of vinv's own

    def run(self) -> Profiled:
        """Raises `VinvError` if the service does not start."""
        profiled = self._profiled
        with contextlib.closing(Scratch(self._workspace.root.resolve())) as scratch:
            self._tail = Tail(spool_dir := scratch.folder("spool"))
            with World(self._workspace, self._plan, spool_dir) as world:
                workload = profiled.workload = self._study(world)
        timings = self._measure(workload) if workload.recipes else {}
        profiled.findings = [replace(f, service=self._plan.name) for f in ranked(profiled.findings)]
        profiled.result = self._result(timings)
        return profiled

    def _enter(self, phase: str, share: float) -> float:
        self._phase = phase
        self._beat()
        return monotonic() + share * max(0.0, self._end - monotonic())

    def _beat(self) -> None:
        self._pulse(self._phase)

    def _start(self, world: World, say: Callable[[str], None]) -> ServiceAccess:
        """The budget does not pay for it."""
        started = monotonic()
        access = world.start(say)
        self._end += monotonic() - started
        return access

    def _study(self, world: World) -> Workload:
        access = self._start(world, self._say)
        self._profiled.service = replace(
            self._profiled.service, isolation=access.isolation, limits=world.limits
        )
        self._drained_at = monotonic()
        seconds = self._enter("finding valid requests", _FINDING) - monotonic()
        order = replace(self._order, budget_s=seconds)
        workload, self._profiled.result = find_workload(world, order, self._beat_and_drain)
        deadline = self._enter("building up data", _RECORDING)
        with Driver(world, workload, self._beat) as driver:
            driver.reset()
            learn_variation(driver)
            driver.reset()
            rounds = self._record_stages(driver, deadline)
            self._requests += driver.runner.requests
            return replace(driver.workload, rounds=rounds)

    def _beat_and_drain(self) -> None:
        self._beat()
        if monotonic() > self._drained_at + 0.5:
            self._tail.skip()
            self._drained_at = monotonic()

    def _record_stages(self, driver: Driver, deadline: float) -> int:
        rounds = 0
        for stage in STAGES:
            # Growth shows only between two sizes, so the second is worth running over for.
            if stage > STAGES[1] and monotonic() > deadline:
                break
            driver.stock(range(rounds, stage))
            rounds = stage
            for recipe in _measured(driver.workload):
                if monotonic() < max(deadline, (deadline + self._end) / 2):
                    self._record(driver, recipe, stage, varying=monotonic() < deadline)
        return rounds

    def _record(self, driver: Driver, recipe: Recipe, stage: int, varying: bool) -> None:
        def runs(*, vary: bool) -> list[Run]:
            parents = driver.parents(recipe, own=vary)
            self._tail.skip()
            is_normal = driver.attempt(recipe, vary=vary, parents=parents).normal
            # The last alone: before it, the runner may have had to log in.
            return self._tail.take(recipe.unit, stage)[-1:] if is_normal else []

        plain = runs(vary=False)
        self._tail.recording.runs += plain
        variants = [run for _ in range(_VARIANTS * varying) for run in runs(vary=True)]
        self._variants += variants if variants or not varying else plain
        if plain and stage > STAGES[0]:
            self._profiled.checked.add(("repeated-query", recipe.unit))

    def _measure(self, workload: Workload) -> dict[str, Timing]:
        root = self._workspace.root
        self._enter("starting untraced", 0)
        with (
            Gauge(root) as gauge,
            World(self._workspace, gauge.attached(self._plan), None) as world,
        ):
            access = self._start(world, lambda step: self._beat())
            code = Code(Path(access.source_root or root), self._tail.recording.modules)
            with Driver(world, workload, self._beat) as driver:
                driver.stock(range(workload.rounds))
                timings = self._time(driver, gauge)
                self._advise(code, timings)
                self._sweep(code, driver, gauge, list(timings.values()))
                self._track(code, driver, gauge, list(timings.values()))
                self._requests += driver.runner.requests
        return timings

    def _time(self, driver: Driver, gauge: Gauge) -> dict[str, Timing]:
        deadline = self._enter("timing requests", _TIMING)
        timings: dict[str, Timing] = {}
        recipes = _measured(driver.workload)
        for done, recipe in enumerate(recipes):
            if timings and monotonic() > deadline:
                self._skipped["time"].append(recipe.unit)
                continue
            seconds = min(_UNIT_S, 2 * (deadline - monotonic()) / (len(recipes) - done + 1))
            with self._tolerating(driver, recipe):
                timings[recipe.unit] = time_unit(driver, gauge, recipe, seconds)
        return timings

    def _advise(self, code: Code, timings: dict[str, Timing]) -> None:
        recording, findings = self._tail.recording, self._profiled.findings
        findings += repeated_queries(code, recording, timings)
        findings += cache_candidates(
            code, dataclasses.replace(recording, runs=self._variants), timings
        )
        for unit, timing in timings.items():
            findings += (*hotspots(code, timing), *blocking_calls(code, timing))
            self._profiled.checked |= {("hotspot", unit), ("blocking-call", unit)}
        varied = {run.unit for run in self._variants}
        self._profiled.checked |= {("cache-candidate", unit) for unit in varied & set(timings)}

    def _sweep(self, code: Code, driver: Driver, gauge: Gauge, timings: list[Timing]) -> None:
        deadline = self._enter("adding clients", _SWEEPING)
        blocked = {f.unit for f in self._profiled.findings if f.kind == "blocking-call"}
        for timing in sorted(timings, key=lambda timing: timing.milliseconds):
            unit = timing.recipe.unit
            with self._tolerating(driver, timing.recipe):
                if could_scale(timing) and unit not in blocked:
                    if monotonic() + timing.milliseconds / 100 > deadline:
                        self._skipped["try many clients on"].append(unit)
                        continue
                    self._profiled.findings += ceilings(code, driver, gauge, timing)
                self._profiled.checked.add(("throughput-ceiling", unit))

    def _track(self, code: Code, driver: Driver, gauge: Gauge, timings: list[Timing]) -> None:
        deadline = self._enter("watching memory", _TRACKING)
        timings.sort(key=lambda timing: (not is_read(timing.recipe), timing.milliseconds))
        for timing in timings:
            unit = timing.recipe.unit
            # No one unit may take it all, however slow tracking makes it.
            own = deadline if timing is timings[-1] else (monotonic() + 2 * deadline) / 3
            try:
                self._profiled.findings += leaks(code, driver, gauge, timing, own)
                self._profiled.checked.add(("leak", unit))
            except OutOfTime:
                self._skipped["watch the memory of"].append(unit)

    @contextlib.contextmanager
    def _tolerating(self, driver: Driver, recipe: Recipe) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self._limits.setdefault(recipe.unit, f"Not measured in full: {refusal.problem}")
            if refusal.reply.outcome != "answered":  # it may still be busy, or have lost its data
                driver.restock()
                driver.runner.get("/")  # the gauge starts with the first connection

    def _why_not(self, unit: str) -> str:
        if unit in self._skipped.get("time", ()):
            return "the budget ran out before its turn"
        return "no request to it could be repeated"

    def _result(self, timings: dict[str, Timing]) -> PassResult:
        result = self._profiled.result
        unchecked = [
            f"The budget left no time to {what} {some(units)}. Raise it with --budget."
            for what, units in self._skipped.items()
        ]
        if not timings:
            unchecked.append(f"No request to {self._plan.name} could be measured.")
        units = tuple(
            replace(
                unit, succeeded=True, reason=None, median_ms=round(timings[unit.id].median_ms, 2)
            )
            if unit.id in timings
            else replace(unit, median_ms=None, reason=unit.reason or self._why_not(unit.id))
            for unit in result.units
        )
        return replace(
            result,
            units=units,
            requests=result.requests + self._requests,
            limits=(*result.limits, *self._limits.values()),
            unchecked=(*result.unchecked, *unchecked),
        )


def _measured(workload: Workload) -> list[Recipe]:
    """Reads first, while the data is as it was built."""
    kept = [recipe for recipe in workload.recipes if not recipe.destructive]
    return sorted(kept, key=lambda recipe: not is_read(recipe))
