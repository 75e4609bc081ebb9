"""Holds a patch to the old answers, then measures it against the old code. Both run untraced."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple

from msgspec.structs import replace

from vinv.messages.advice import Measure
from vinv.messages.errors import VinvError
from vinv.messages.plan import ServicePlan
from vinv.messages.profile import Recipe, Workload
from vinv.services.world import World
from vinv.stats.paired import Comparison, Meter, compare
from vinv.waste import script
from vinv.waste.answers import Difference, Expectation
from vinv.waste.driver import Driver, Pulse
from vinv.waste.gauge import Gauge
from vinv.waste.meters import ROUNDS, Allocation, Latency, Renewed
from vinv.workspace.layout import Workspace

MEASURING_S = 120.0  # no round begins after this
_MOST_OLD_RUNS = 4


class Version(NamedTuple):
    plan: ServicePlan
    world: Callable[[ServicePlan], World]


class Likeness(NamedTuple):
    answers: int
    differences: list[Difference]
    varying: list[str]


@dataclass(frozen=True)
class Trial:
    workspace: Workspace
    workload: Workload
    target: Recipe
    seed: int
    pulse: Pulse

    def likeness(self, old: Version, new: Version) -> Likeness:
        """The old code runs before and after the new, so that whatever tells the time shows."""
        with self._driver(old) as before, self._driver(new) as after:
            expectation = Expectation(script.play(before, self.target, self.seed))
            answers = script.play(after, self.target, self.seed)
            for _ in range(_MOST_OLD_RUNS - 1):  # two runs can agree by chance
                expectation.learn(script.play(before, self.target, self.seed))
                if not (differences := expectation.differences(answers)):
                    break
        if not differences and expectation.says_nothing_of(self.target.unit):
            raise VinvError(
                f"The old code does not answer {self.target.unit} normally and alike twice, so "
                "there is nothing to hold a patch to."
            )
        return Likeness(len(answers), differences, expectation.varying)

    def gain(self, old: Version, new: Version, measure: Measure, clients: int) -> Comparison:
        with (
            contextlib.closing(Renewed(lambda: self.meter(old, measure, clients))) as before,
            contextlib.closing(Renewed(lambda: self.meter(new, measure, clients))) as after,
        ):
            return compare(before, after, ROUNDS[measure], self.seed, monotonic() + MEASURING_S)

    @contextlib.contextmanager
    def meter(self, version: Version, measure: Measure, clients: int) -> Iterator[Meter]:
        if measure in ("time", "time-under-load"):
            with self._driver(version) as driver:
                yield Latency(driver, self.target, clients)
            return
        with (
            Gauge(self.workspace.root) as gauge,
            self._driver(version._replace(plan=gauge.attached(version.plan))) as driver,
        ):
            yield Allocation(driver, self.target, gauge, measure == "retained-memory")

    @contextlib.contextmanager
    def _driver(self, version: Version) -> Iterator[Driver]:
        # The order of a set, and so its speed, must not depend on the process.
        plan = replace(version.plan, env={"PYTHONHASHSEED": "0", **version.plan.env})
        with version.world(plan) as world:
            world.start(lambda step: self.pulse())
            with Driver(world, self.workload, self.pulse) as driver:
                yield driver
