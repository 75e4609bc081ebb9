"""One campaign: arm the oracles, check what is known, and spend the budget on every core."""

import contextlib
import os
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import TypeVar

from msgspec.structs import replace

from vinv.campaign.confirming import Confirmer
from vinv.campaign.dispatcher import NEW_DEFECT, PROGRESS, Dispatcher
from vinv.campaign.oracles.seam import Armed, Ground, Haul, Oracle, Turn
from vinv.campaign.replay import recheck, restated
from vinv.messages.campaign import Arm, CampaignReport, OracleReport, Posteriors, TechniqueReport
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding

T = TypeVar("T")
TURN_S = 0.25
_PULSE_S = 0.5
_CHECKPOINT_S = 2.0
_SERVICES_LANE = "services"


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


@dataclass(frozen=True)
class Orders:
    budget_s: float
    seed: int
    known: Sequence[Finding] = ()  # from earlier runs, in any state
    posteriors: Posteriors = field(default_factory=Posteriors)
    resuming: bool = False  # `posteriors` are this run's own, as a kill left them
    workers: int = field(default_factory=cores)
    clock: Callable[[], float] = monotonic  # what the budget and the costs are counted by


@dataclass(frozen=True)
class Listener:
    """Called on the campaign's own thread. An exception from any of them ends it."""

    pulse: Callable[[str], None] = lambda phase: None
    found: Callable[[Finding], None] = lambda finding: None
    checkpoint: Callable[[Posteriors], None] = lambda posteriors: None


@dataclass(frozen=True)
class Result:
    report: CampaignReport
    unchecked: tuple[str, ...]


class Campaign:
    def __init__(
        self,
        ground: Ground,
        oracles: Sequence[type[Oracle]],
        orders: Orders,
        listener: Listener,
        policy: type[Dispatcher] = Dispatcher,
    ) -> None:
        self._ground, self._orders, self._listener = ground, orders, listener
        earlier = orders.posteriors
        ground.notes.update(earlier.notes)
        self._oracles = {kind.name: kind(ground) for kind in oracles}
        self._spent_s = earlier.spent_s if orders.resuming else 0.0
        self._rng = random.Random(f"{orders.seed} {self._spent_s}")
        self._dispatcher = policy(self._rng, earlier.arms, halve=not orders.resuming)
        self._techniques = {
            (t.oracle, t.technique): t for t in earlier.techniques if orders.resuming
        }
        self._credited = {finding.id for finding in orders.known}
        self._open: set[str] = set()
        self._confirmer = Confirmer()
        self._armed: dict[str, Armed] = {}
        self._live: dict[Arm, None] = {}
        self._pulls: Counter[Arm] = Counter()
        self._unchecked: dict[str, None] = {}
        self._advice: dict[str, None] = {}
        self._threads = ThreadPoolExecutor(orders.workers, "campaign")

    def run(self) -> Result:
        """Blocks for about the budget, or less once every arm is exhausted."""
        with contextlib.ExitStack() as stack:
            stack.callback(self._threads.shutdown, wait=False, cancel_futures=True)
            for oracle in self._oracles.values():
                stack.callback(oracle.close)
                self._armed[oracle.name] = self._patiently("arming", partial(_arm, oracle))
                self._live |= dict.fromkeys(self._armed[oracle.name].arms)
            self._check_known()
            self._spend()
            self._checkpoint()
            return self._result()

    def _patiently(self, phase: str, work: Callable[[], T]) -> T:
        future = self._threads.submit(work)
        while not wait([future], _PULSE_S).done:
            self._listener.pulse(phase)
        return future.result()

    def _check_known(self) -> None:
        for finding in self._orders.known:
            if finding.probe and finding.state != "fixed" and finding.probe.oracle in self._oracles:
                check = partial(recheck, self._oracles[finding.probe.oracle], finding)
                result = self._patiently("checking earlier findings", check)
                if (now := restated(finding, result)).state == "open":
                    self._open.add(now.id)
                self._listener.found(now)

    def _spend(self) -> None:
        began = self._orders.clock() - self._spent_s
        running: dict[Future[tuple[Haul, float]], Arm] = {}
        due = self._spent_s + _CHECKPOINT_S
        while True:
            self._spent_s = self._orders.clock() - began
            left_s = self._orders.budget_s - self._spent_s
            while left_s > 0 and (arm := self._next(list(running.values()))):
                turn = Turn(self._rng.getrandbits(32), TURN_S, self._pulls[arm], left_s)
                self._pulls[arm] += 1
                running[self._threads.submit(self._pull, arm, turn)] = arm
            if not running:
                return
            for future in wait(running, _PULSE_S, FIRST_COMPLETED).done:
                self._settle(running.pop(future), *future.result())
            probes = sum(each.probes for each in self._techniques.values())
            self._listener.pulse(f"{probes:,} probes, {max(left_s, 0):.0f} s left")
            self._spent_s = self._orders.clock() - began
            if self._spent_s >= due:
                due = self._spent_s + _CHECKPOINT_S
                self._checkpoint()

    def _next(self, running: Sequence[Arm]) -> Arm | None:
        if len(running) >= self._orders.workers:
            return None
        busy = set(map(self._lane, running))
        free = [arm for arm in self._live if self._lane(arm) not in busy]
        if opening := next((arm for arm in free if self._oracles[arm.oracle].opens), None):
            return opening
        # Every technique is tried once, so that the summary can speak of each.
        tried = {*self._techniques, *((arm.oracle, arm.technique) for arm in running)}
        untried = [arm for arm in free if (arm.oracle, arm.technique) not in tried]
        return self._dispatcher.choose(untried or free, self._promise) if free else None

    def _promise(self, arm: Arm) -> float:
        return self._oracles[arm.oracle].promise(arm)

    def _lane(self, arm: Arm) -> Hashable:
        """Arms of one lane are pulled one at a time."""
        oracle = self._oracles[arm.oracle]
        if oracle.uses_service(arm):
            return _SERVICES_LANE
        return arm if oracle.shares_targets else (arm.oracle, arm.target)

    def _pull(self, arm: Arm, turn: Turn) -> tuple[Haul, float]:
        """Confirming is left out of the cost, or an arm would pay for its success."""
        oracle, began = self._oracles[arm.oracle], self._orders.clock()
        try:
            haul = oracle.pull(arm, turn)
            seconds = self._orders.clock() - began
            confirmed = [self._confirmer.confirm(oracle, s, self._open) for s in haul.suspects]
        except VinvError as error:
            why = f"The {oracle.name} oracle gave up on {arm.target}. {error.problem}"
            return Haul(exhausted=True, unchecked=[why]), self._orders.clock() - began
        findings = [*haul.findings, *filter(None, confirmed)]
        return Haul(**{**vars(haul), "findings": findings}), seconds

    def _settle(self, arm: Arm, haul: Haul, seconds: float) -> None:
        new = {finding.id for finding in haul.findings} - self._credited
        self._credited |= new
        for finding in haul.findings:
            if finding.id not in self._open:
                self._open.add(finding.id)
                self._listener.found(finding)
        reward = NEW_DEFECT if new else PROGRESS * haul.progressed
        self._dispatcher.record(arm, reward, seconds, haul.subprocesses)
        if haul.exhausted:
            del self._live[arm]
        self._unchecked |= dict.fromkeys(haul.unchecked)
        self._advice |= dict.fromkeys(haul.advice)
        key = arm.oracle, arm.technique
        before = self._techniques.get(key) or TechniqueReport(*key)
        self._techniques[key] = replace(
            before,
            pulls=before.pulls + 1,
            probes=before.probes + haul.probes,
            seconds=round(before.seconds + seconds, 3),
            subprocesses=before.subprocesses + haul.subprocesses,
            defects=before.defects + len(new),
        )

    def _checkpoint(self) -> None:
        present = {arm for armed in self._armed.values() for arm in armed.arms}
        kept = (
            r
            for r in self._dispatcher.records()
            if r.arm in present or r.arm.oracle not in self._armed
        )
        techniques = tuple(self._techniques.values())
        notes = dict(self._ground.notes)
        self._listener.checkpoint(Posteriors(tuple(kept), notes, techniques, self._spent_s))

    def _result(self) -> Result:
        report = CampaignReport(
            oracles=tuple(
                OracleReport(name, len({arm.target for arm in armed.arms}), armed.reason)
                for name, armed in self._armed.items()
            ),
            techniques=tuple(self._techniques[key] for key in sorted(self._techniques)),
            functions=tuple(each for o in self._oracles.values() for each in o.functions()),
            advice=tuple(self._advice),
            workers=self._orders.workers,
            seconds=round(self._spent_s, 3),
        )
        return Result(report, (*self._unchecked, *self._unreached()))

    def _unreached(self) -> Iterator[str]:
        for armed in self._armed.values():
            yield from armed.unchecked
        pulled = {record.arm.target for record in self._dispatcher.records()}
        if missed := len({arm.target for arm in self._live} - pulled):
            yield f"The budget ran out with {missed:,} of the targets never tried."


def _arm(oracle: Oracle) -> Armed:
    try:
        return oracle.arm()
    except VinvError as error:
        return Armed(reason=error.problem, unchecked=[str(error)])
