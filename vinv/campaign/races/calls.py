"""Races two calls in a fresh fork of a worker."""

import re

from vinv.campaign.lab import Lab
from vinv.campaign.races.call_scenes import CallScene
from vinv.campaign.races.judge import Answer, Outcome
from vinv.campaign.races.search import Switch
from vinv.campaign.worker import Ended
from vinv.messages import campaign
from vinv.messages.base import Record
from vinv.messages.feedback import Fault
from vinv.messages.probe import Call
from vinv.messages.steering import Point

_WAIT_S = 3.0
_TRIES_A_LOCK = re.compile(r"\.acquire\([^)]|\.locked\(\)")
_GAUGES = re.compile(r"elapsed|duration|latency|time|hits|misses|contention|wait", re.IGNORECASE)


class _Party(Record):
    outcome: campaign.Outcome | None  # None if it never finished
    points: tuple[Point, ...]


class _Report(Record):
    parties: tuple[_Party, _Party]
    after: dict[str, str]
    held: bool


class CallArena:
    strict = True

    def __init__(self, scene: CallScene, lab: Lab) -> None:
        self._scene, self._lab = scene, lab
        self.symmetric = scene.pair[0] == scene.pair[1]

    def serial(self, first: int) -> Outcome:
        return self._run(first, None, patient=True)

    def forced(self, switch: Switch, *, patient: bool) -> Outcome:
        return self._run(switch.party, switch.point, patient)

    def _run(self, first: int, goal: Point | None, patient: bool) -> Outcome:
        scene, lab = self._scene, self._lab
        order = {
            **{name: getattr(scene, name) for name in ("setup", "pair", "watched", "reads")},
            "first": first,
            "goal": goal,
            "patient": patient,
            "seconds": _WAIT_S,
        }
        imports = lab.imports_of(Call(scene.setup, ""))
        report = lab.ask("races.run", order, _Report | None, seconds=3 * _WAIT_S, imports=imports)
        if report is None or isinstance(report, Ended):
            return Outcome((Answer("unknown"), Answer("unknown")))
        one, other = map(self._answer, report.parties)
        counts_misses = any("miss" in f"{key}{value}" for key, value in report.after.items())
        after = {
            key: value
            for key, value in report.after.items()
            if not _is_gauge(f"{key} {value}", counts_misses)
        }
        return Outcome((one, other), after, overlapped=report.held)

    def _answer(self, party: _Party) -> Answer:
        outcome, points = party.outcome, party.points
        if outcome is None:
            return Answer("hung")
        if raised := outcome.raised:
            fault = Fault(raised.exception, raised.message, raised.frames, blocked=raised.blocked)
            declared = raised.deliberate or raised.documented
            return Answer("refused" if declared else "crashed", raised.exception, {}, fault, points)
        if outcome.value in ("False", "None") and any(map(self._tries_a_lock, points)):
            return Answer("refused", outcome.value, points=points)
        return Answer("accepted", "returned", {"the result": outcome.value}, points=points)

    def _tries_a_lock(self, point: Point) -> bool:
        lines = self._lab.source.lines(point.file)[point.line - 1 : point.line]
        return any(map(_TRIES_A_LOCK.search, lines))


def _is_gauge(text: str, counts_misses: bool) -> bool:
    """Being held changes timings, and a cache may rightly be missed by both parties."""
    return any(counts_misses or word.lower() != "hits" for word in _GAUGES.findall(text))
