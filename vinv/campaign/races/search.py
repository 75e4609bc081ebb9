"""Tries the switch points of one scene, and believes an anomaly only if it keeps coming back."""

import random
import re
from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

from vinv.campaign.races.judge import DEADLOCK, Anomaly, Outcome, Serial
from vinv.messages.base import Record
from vinv.messages.steering import Point
from vinv.workspace.source import Source

T = TypeVar("T")

MOST_SWITCHES = 40
_CONFIRMATIONS = 2
_LOCKS = re.compile(r"\bwith\b.*(lock|mutex|guard|sem|cond)|\.acquire\(|for.update", re.IGNORECASE)
_ASSIGNS = re.compile(r"^[\w.]+(\.\w+|\[.*\])\s*[-+|]?=[^=]")
_WRITES = re.compile(
    rf"{_ASSIGNS.pattern}|^\w+\s*[-+]=|^del\b|\b(insert|update|delete)\b"
    r"|\.(commit|flush|save|create|add|append|write\w*|dump|set\w*|pop\w*|remove|put)\(",
    re.IGNORECASE,
)
_INERT = re.compile(r"(async )?def |@|try:|else:|finally:|pass$|[)\]}]")


class Switch(Record):
    """Hold `party` at `point` while the other one runs."""

    party: int
    point: Point


class Arena(Protocol):
    """Runs one scene, from a clean state each time."""

    symmetric: bool  # the two parties are alike
    strict: bool  # see `Serial.anomaly`

    def serial(self, first: int) -> Outcome: ...

    def forced(self, switch: Switch, *, patient: bool) -> Outcome:
        """With `patient`, it waits longer before deciding that the other party is blocked."""


class Race:
    def __init__(self, arena: Arena, source: Source) -> None:
        self._arena, self._source = arena, source
        self._runs: dict[int, list[Outcome]] = {0: []} if arena.symmetric else {0: [], 1: []}
        self.trials = 0
        self.held = self.overlapped = False
        self.serial = self._run_serially()
        if self.runs:
            self.serial = self._run_serially()

    @property
    def runs(self) -> bool:
        return self.serial.usable and self.serial.succeeds

    @property
    def shares(self) -> bool:
        """Whether a party seems to take a lock or to set something that others can see."""
        texts = (self._text(switch.point) for switch in self._passed())
        return any(_LOCKS.search(text) or _ASSIGNS.search(text) for text in texts)

    def switches(self, rng: random.Random) -> list[Switch]:
        """The likeliest first. The seed orders those that are equally likely."""
        found = [s for s in self._passed() if not _INERT.match(self._text(s.point))]
        rng.shuffle(found)
        return sorted(found, key=self._rank)[:MOST_SWITCHES] if self.runs else []

    def attempt(self, switch: Switch, *, patient: bool = False) -> Anomaly | None:
        outcome = self._force(switch, patient)
        anomaly = self._judge(outcome)
        if anomaly is None:
            return None
        # Serial runs in between expose values that drift with time or chance.
        for _ in range(1 if anomaly.cause == DEADLOCK else _CONFIRMATIONS):
            again = self._force(switch, True)
            self.serial = self._run_serially()
            anomaly = self._judge(outcome)
            if anomaly is None or not _alike(anomaly, self._judge(again)):
                return None
        return anomaly

    def replay(self, switch: Switch) -> tuple[Switch, Anomaly] | None:
        """An edit may have moved the race rather than removed it, so every point is tried."""
        others = sorted(
            self.switches(random.Random(0)), key=lambda s: s.point.symbol != switch.point.symbol
        )
        for each in dict.fromkeys([switch, *others]):
            if anomaly := self.attempt(each, patient=True):
                return each, anomaly
        return None

    def _force(self, switch: Switch, patient: bool) -> Outcome:
        self.trials += 1
        outcome = self._arena.forced(switch, patient=patient)
        self.held |= outcome.answers[0].state != "unknown"
        self.overlapped |= outcome.overlapped
        return outcome

    def _judge(self, outcome: Outcome) -> Anomaly | None:
        if not outcome.overlapped:
            return None
        return self.serial.anomaly(outcome, strict=self._arena.strict)

    def _run_serially(self) -> Serial:
        for first, runs in self._runs.items():
            self.trials += 1
            runs.append(self._arena.serial(first))
        orders: list[Sequence[Outcome]] = list(self._runs.values())
        if self._arena.symmetric:
            orders.append([run.mirrored() for run in orders[0]])
        return Serial(orders)

    def _passed(self) -> Iterator[Switch]:
        for party, runs in self._runs.items():
            yield from (Switch(party, point) for point in runs[0].answers[party].points)

    def _text(self, point: Point) -> str:
        return "".join(self._source.lines(point.file)[point.line - 1 : point.line]).strip()

    def _rank(self, switch: Switch) -> tuple[int, int]:
        """A race needs a switch after a read and before a write, or between two locks."""
        point, text = switch.point, self._text(switch.point)
        likely = point.kind != "line" or _WRITES.search(text) or _LOCKS.search(text)
        return (0 if likely else 2) + (point.visit > 1), 0 if point.kind == "store" else 1


def fewer(reads: tuple[T, ...]) -> list[tuple[T, ...]]:
    """None of them, then each alone."""
    return [few for few in [(), *zip(reads)] if len(few) < len(reads)]


def _alike(one: Anomaly, other: Anomaly | None) -> bool:
    return other is not None and (one.cause, one.detail) == (other.cause, other.detail)
