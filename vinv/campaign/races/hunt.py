"""Works through a target's scenes a few switches at a time, and turns a race into a finding."""

import random
from collections import deque
from collections.abc import Iterable
from time import monotonic
from typing import Generic

from vinv.campaign.oracles.seam import Haul, Turn
from vinv.campaign.races.judge import DEADLOCK, Anomaly
from vinv.campaign.races.search import Race, Switch
from vinv.campaign.races.venues import Scene, Venue
from vinv.messages import codec
from vinv.messages.exploration import ReplayResult
from vinv.messages.feedback import Frame
from vinv.messages.finding import Finding, finding_id
from vinv.messages.probe import Probe

ONE_AT_A_TIME = "took one request at a time, so no race could be forced in it"
_MOST_SHRINKS = 8


class Hunt(Generic[Scene]):
    """A scene gets `stride` switches, then waits for the others: the likeliest few find most."""

    def __init__(
        self, subject: str, scenes: Iterable[Scene], stride: int, blamed: set[str]
    ) -> None:
        """`blamed` holds units and functions with a known race, which other pairs would refind."""
        self._waiting: deque[tuple[Scene, set[Switch]]] = deque((s, set()) for s in scenes)
        self._subject, self._stride, self._blamed = subject, stride, blamed
        self._probes = 0
        self._budget_ends = 0.0
        self._ran = self._held = self._overlapped = False

    def advance(self, venue: Venue[Scene], technique: str, turn: Turn) -> Haul:
        deadline, rng = monotonic() + turn.seconds, random.Random(turn.seed)
        self._budget_ends = monotonic() + max(turn.seconds, turn.left_s)
        before, findings = self._probes, []
        while self._waiting and (self._probes == before or monotonic() < deadline):
            scene, tried = self._waiting.popleft()
            if found := self._search(venue, scene, tried, rng):
                findings.append(_finding(venue, technique, *self._shrunk(venue, scene, *found)))
        return Haul(
            probes=self._probes - before,
            findings=findings,
            progressed=1.0,
            exhausted=not self._waiting,
            unchecked=() if self._waiting else self._unchecked(),
        )

    def _unchecked(self) -> list[str]:
        if self._held and not self._overlapped:
            return [f"{self._subject} {ONE_AT_A_TIME}."]
        if not self._ran:
            return [f"No race was forced in {self._subject}: nothing that was tried succeeded."]
        return []

    def _search(
        self, venue: Venue[Scene], scene: Scene, tried: set[Switch], rng: random.Random
    ) -> tuple[Switch, Anomaly] | None:
        if not self._blamed.isdisjoint(scene.units):
            self._ran = True
            return None
        race = Race(venue.arena(scene), venue.source)
        worthwhile = not scene.only_reads or race.serial.is_stateful or race.shares
        due = [s for s in race.switches(rng) if worthwhile and s not in tried]
        due = [switch for switch in due if switch.point.symbol not in self._blamed]
        try:
            for switch in due[: self._stride]:
                if monotonic() > self._budget_ends:
                    self._waiting.append((scene, tried))
                    return None
                if anomaly := race.attempt(switch):
                    self._blamed.update(_culprits(scene, switch, anomaly), [switch.point.symbol])
                    return switch, anomaly
        finally:
            self._probes += race.trials
            self._ran |= race.runs
            self._held |= race.held
            self._overlapped |= race.overlapped
        if due and not tried and (sequel := venue.sequel(scene)):
            self._waiting.appendleft((sequel, set()))
        if len(due) > self._stride:
            self._waiting.append((scene, tried | set(due[: self._stride])))
        return None

    def _shrunk(
        self, venue: Venue[Scene], scene: Scene, switch: Switch, anomaly: Anomaly
    ) -> tuple[Scene, Switch, Anomaly]:
        tried = {scene}
        # Each try at a deadlock waits it out, so it gets only the boldest.
        while len(tried) <= (1 if anomaly.cause == DEADLOCK else _MOST_SHRINKS):
            smaller = next((each for each in scene.smaller() if each not in tried), None)
            if smaller is None or monotonic() > self._budget_ends:
                break
            tried.add(smaller)
            race = Race(venue.arena(smaller), venue.source)
            again = race.attempt(switch, patient=True) if race.runs else None
            self._probes += race.trials
            if again and again.kind == anomaly.kind:
                scene, anomaly = smaller, again
        return scene, switch, anomaly


def check(venue: Venue[Scene], scene: Scene, probe: Probe) -> ReplayResult:
    switch = codec.from_json(probe.options["switch"], Switch)
    race = Race(venue.arena(scene), venue.source)
    if not race.runs:
        return ReplayResult(
            "could-not-check", "Its two parties no longer succeed, even one after the other."
        )
    if found := race.replay(switch):
        finding = _finding(venue, probe.technique, scene, *found)
        return ReplayResult("fails", finding.summary, finding)
    if race.held and not race.overlapped:
        return ReplayResult("could-not-check", f"{venue.service} {ONE_AT_A_TIME}.")
    return ReplayResult("gone", f"{race.trials} runs all ended as a serial order does.")


def _culprits(scene: Scene, switch: Switch, anomaly: Anomaly) -> list[str]:
    return sorted({*scene.units}) if anomaly.cause == DEADLOCK else [scene.units[switch.party]]


def _finding(
    venue: Venue[Scene], technique: str, scene: Scene, switch: Switch, anomaly: Anomaly
) -> Finding:
    point, fault = switch.point, anomaly.fault
    unit, other = scene.units[switch.party], scene.units[1 - switch.party]
    name = finding_id(venue.service, anomaly.kind, *_culprits(scene, switch, anomaly))
    rival = "a second one" if unit == other else other
    summary = f"if {rival} runs while it is at line {point.line}: {anomaly.detail}"
    options = {"scene": scene, "switch": switch, "login": venue.login}
    written = {key: codec.to_json(value).decode() for key, value in options.items()}
    return Finding(
        id=name,
        kind=anomaly.kind,
        unit=unit,
        summary=venue.redact(summary)[:240],
        service=venue.service,
        file=point.file,
        line=point.line,
        symbol=point.symbol,
        exception=fault.exception if fault else None,
        reproduce=venue.tell(scene, switch, name),
        repeats="confirmed",
        cause=anomaly.cause,
        frames=(Frame(point.file, point.line, point.symbol),),
        excerpt=venue.source.excerpt(point.file, point.line),
        probe=Probe("concurrency", technique, unit, options={**written, "service": venue.service}),
    )
