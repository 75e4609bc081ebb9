"""Races two requests in a service that can be reset."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from time import monotonic

from vinv.campaign.conductor import Conductor, Flight
from vinv.campaign.races.judge import LENGTH, Answer, Outcome, State, is_identifier
from vinv.campaign.races.request_scenes import RequestScene
from vinv.campaign.races.search import Switch
from vinv.exercise.bank import volatile
from vinv.exercise.bank.batch import TIMEOUT_S, sieve_for
from vinv.exercise.runner import Runner
from vinv.exercise.wire import Reply, Request
from vinv.messages.steering import Ended, Order

DEADLOCK_S = 8.0  # longer than the five seconds for which SQLite waits for a lock
_LEAST_PATIENCE_S = 0.15
_PATIENT_S = 1.0
_MOST_PATIENCE_S = 3.0
_LONGEST_SHOWN = 60
# Being held changes these, and so does a cache that both parties fill.
_GAUGES = re.compile(
    r"elapsed|took|duration|latency|uptime|time|seconds|_ms$|_at$|[a-z]At$|date|expir|cache|miss"
)
_UNKNOWN = Outcome((Answer("unknown"), Answer("unknown")))


class RequestArena:
    strict = False

    def __init__(
        self, scene: RequestScene, runner: Runner, conductor: Conductor, deadlock_s: float
    ) -> None:
        self._scene, self._runner, self._conductor = scene, runner, conductor
        self._deadlock_s = deadlock_s
        self._slowest_s = 0.0
        self.symmetric = scene.pair[0] == scene.pair[1]

    def serial(self, first: int) -> Outcome:
        earlier, requests = self._set_up()
        flights = {}
        for party in (first, 1 - first) if requests else ():
            started = monotonic()
            flights[party] = self._conductor.launch(requests[party], Order())
            if not self._conductor.land(flights[party], TIMEOUT_S):
                return _UNKNOWN
            self._slowest_s = max(self._slowest_s, monotonic() - started)
        return self._outcome(flights, earlier, overlapped=False) if requests else _UNKNOWN

    def forced(self, switch: Switch, *, patient: bool) -> Outcome:
        earlier, requests = self._set_up()
        if not requests:
            return _UNKNOWN
        conductor = self._conductor
        held = conductor.launch(requests[switch.party], Order(goal=switch.point))
        conductor.wait(lambda: held.held or (held.reply and held.ended), TIMEOUT_S)
        if not held.held:
            return _UNKNOWN
        other = conductor.launch(requests[1 - switch.party], Order())
        patience = max(_PATIENT_S if patient else _LEAST_PATIENCE_S, 3 * self._slowest_s)
        conductor.wait(lambda: other.ended, min(patience, _MOST_PATIENCE_S))
        overlapped = other.line is not None
        held.release()
        limit = max(self._deadlock_s, 20 * self._slowest_s)
        if conductor.wait(lambda: held.reply and other.reply, limit):
            conductor.land(held, 0)
            conductor.land(other, 0)
        return self._outcome({switch.party: held, 1 - switch.party: other}, earlier, overlapped)

    def _set_up(self) -> tuple[list[Reply], list[Request]]:
        self._runner.reset()
        earlier = self._runner.run(self._scene.setup, TIMEOUT_S)
        prepared = [self._runner.prepare(step, earlier) for step in self._scene.pair]
        requests = [request for request in prepared if request]
        return earlier, requests if len(requests) == len(prepared) else []

    def _outcome(
        self, flights: dict[int, Flight], earlier: Sequence[Reply], overlapped: bool
    ) -> Outcome:
        first, second = (self._answer(party, flights[party]) for party in (0, 1))
        after: dict[str, str] = {}
        if "hung" not in (first.state, second.state):
            for step in self._scene.reads:
                reply = self._runner.step(step, earlier, TIMEOUT_S)
                name = ("a third " if step in self._scene.pair else "") + step.unit
                after[f"the status of {name}"] = str(reply.status)
                # Ids depend on which party drew first, and on draws that were rolled back.
                values = self._values(reply).items()
                after |= {f"{key} in {name}": v for key, v in values if not is_identifier(key)}
        return Outcome((first, second), after, overlapped)

    def _answer(self, party: int, flight: Flight) -> Answer:
        reply, ended = flight.reply, flight.ended or Ended()
        if reply is None:
            return Answer("hung")
        fault = ended.fault if ended.fault and not ended.fault.deliberate else None
        state = _state(reply, self._runner.courier.refuses(self._scene.pair[party].path, reply))
        values = self._values(reply) if state == "accepted" else {}
        return Answer(state, str(reply.status), values, fault, ended.points)

    def _values(self, reply: Reply) -> dict[str, str]:
        """The items of a list are pooled, since their order follows that of the parties."""
        pooled: dict[str, list[str]] = defaultdict(list)
        for key, text in self._leaves(reply):
            pooled[key].append(text)
        if any("miss" in key for key in pooled):
            pooled = {key: texts for key, texts in pooled.items() if "hit" not in key}
        return {
            key: self._shown(", ".join(sorted(texts)))
            for key, texts in pooled.items()
            if not _GAUGES.search(key.replace("update", ""))
        }

    def _leaves(self, reply: Reply) -> Iterator[tuple[str, str]]:
        if reply.location:
            yield "location", volatile.without_own_address(reply.location)
        elif not reply.is_json:
            yield from (("text", word) for word in volatile.steady_text(reply.text).split())
        for field in sieve_for(self._runner, "").fields(reply.json) if reply.is_json else ():
            if isinstance(field.value, list | dict):
                yield f"{LENGTH}{field.outline.lstrip('/') or 'body'}", str(len(field.value))
            elif not (field.secret and isinstance(field.value, str)):
                yield field.outline.lstrip("/") or "body", json.dumps(field.value)

    def _shown(self, text: str) -> str:
        if len(text) <= _LONGEST_SHOWN and "@" not in text and self._runner.redact(text) == text:
            return text
        return "#" + hashlib.sha256(ascii(text).encode()).hexdigest()[:6]


def _state(reply: Reply, denied: bool) -> State:
    if reply.outcome != "answered":
        return "unknown"
    if reply.status == 500:
        return "crashed"
    if reply.status in (404, 410):
        return "missing"
    return "refused" if denied or reply.status >= 400 else "accepted"
