"""Whether a parallel outcome is one that no serial order explains."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from vinv.exercise.inputs.values import words_of
from vinv.messages.feedback import Fault
from vinv.messages.steering import Point

Values = Mapping[str, str]
State = Literal["accepted", "refused", "missing", "crashed", "hung", "unknown"]

LENGTH = "the length of "
_FIRST, _SECOND, _AFTER = "one", "the other", "after"
_ANSWER = "answer"
_IDENTIFIERS = frozenset(
    {"id", "ids", "pk", "uuid", "number", "no", "seq", "sequence", "serial", "ticket", "code"}
    | {"slug", "reference", "location", "url", "href"}
)
# Holding a party makes the other wait for longer than it ever would in production.
_IMPATIENCE = re.compile(r"is locked|busy|timeout|timed out|could not obtain lock", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    state: State
    label: str = ""  # a status, or the name of an exception
    values: Values = field(default_factory=dict)
    fault: Fault | None = None
    points: Sequence[Point] = ()


@dataclass(frozen=True)
class Outcome:
    answers: tuple[Answer, Answer]
    after: Values = field(default_factory=dict)  # what could be read once both were done
    overlapped: bool = False  # the other party began while one was held

    def mirrored(self) -> "Outcome":
        return replace(self, answers=(self.answers[1], self.answers[0]))

    @property
    def accepted(self) -> int:
        return sum(answer.state == "accepted" for answer in self.answers)

    def flat(self) -> dict[tuple[str, str], str]:
        found = {(_AFTER, key): value for key, value in self.after.items()}
        for party, answer in zip((_FIRST, _SECOND), self.answers, strict=True):
            found |= {(party, key): value for key, value in answer.values.items()}
            found[party, _ANSWER] = answer.label
        return found


@dataclass(frozen=True)
class Anomaly:
    cause: str
    detail: str
    fault: Fault | None = None

    @property
    def kind(self) -> str:
        return "concurrency-hang" if self.cause == DEADLOCK else "concurrency-divergence"


DEADLOCK = "a deadlock"
CRASH = "a crash in a race"
LOST_UPDATE = "a lost update"
DUPLICATE = "a duplicate"
MIXED_UP = "an answer that no order gives"


def is_identifier(key: str) -> bool:
    last = words_of(key.rpartition("/")[2])[-1:]
    return not key.startswith(LENGTH) and not _IDENTIFIERS.isdisjoint(last)


class Serial:
    """What each order gives. A value that varies between runs of one order is never compared."""

    def __init__(self, orders: Sequence[Sequence[Outcome]]) -> None:
        self._outcomes = [runs[0] for runs in orders]
        self._flat = [outcome.flat() for outcome in self._outcomes]
        varying = {
            key
            for first, runs in zip(self._flat, orders, strict=True)
            for later in (run.flat() for run in runs[1:])
            for key in first.keys() | later.keys()
            if first.get(key) != later.get(key)
        }
        self._keys = sorted({key for flat in self._flat for key in flat} - varying)
        states = {answer.state for runs in orders for run in runs for answer in run.answers}
        self.usable = states.isdisjoint(("hung", "unknown")) and all(
            (party, _ANSWER) in self._keys for party in (_FIRST, _SECOND)
        )

    @property
    def succeeds(self) -> bool:
        """If nothing is accepted, say for want of a login, no race has been put to the test."""
        return any(outcome.accepted for outcome in self._outcomes)

    @property
    def is_stateful(self) -> bool:
        """Whether an answer depends on coming first."""
        return any(len(self._seen(key)) > 1 for key in self._keys if key[0] != _AFTER)

    def anomaly(self, parallel: Outcome, *, strict: bool) -> Anomaly | None:
        """`strict` demands one order that explains everything, as "thread-safe" promises.

        Handlers promise less: two may both read back the newer value, or both find a row to delete.
        """
        states = {answer.state for answer in parallel.answers}
        if not (self.usable and self.succeeds) or "unknown" in states:
            return None
        if "hung" in states:
            return Anomaly(DEADLOCK, "it never finishes, though either order does")
        if crashed := self._new(parallel, "crashed"):
            return _crash(crashed[0])
        fewest = min(outcome.accepted for outcome in self._outcomes)
        if self._new(parallel, "refused") or parallel.accepted < fewest:
            return None  # it noticed the conflict, and said so
        flat = parallel.flat()
        found = self._both_accepted(parallel) or self._duplicate(flat, strict)
        found = found or self._unexplained(flat, [key for key in self._keys if key[0] == _AFTER])
        if strict:
            return found or self._unexplained(flat, self._keys)
        return found or self._foreign_value(flat)

    def _seen(self, key: tuple[str, str]) -> list[str | None]:
        return list(dict.fromkeys(flat.get(key) for flat in self._flat))

    def _new(self, parallel: Outcome, state: State) -> list[Answer]:
        return [
            answer
            for party, answer in zip((_FIRST, _SECOND), parallel.answers, strict=True)
            if answer.state == state and answer.label not in self._seen((party, _ANSWER))
        ]

    def _both_accepted(self, parallel: Outcome) -> Anomaly | None:
        refusals = [[a.label for a in o.answers if a.state == "refused"] for o in self._outcomes]
        if parallel.accepted < 2 or not all(refusals):
            return None
        detail = f"both succeed, but in either order the second is refused ({refusals[0][0]})"
        return Anomaly(DUPLICATE, detail)

    def _duplicate(self, flat: Mapping[tuple[str, str], str], strict: bool) -> Anomaly | None:
        for party, name in self._keys:
            one, other = (_FIRST, name), (_SECOND, name)
            if party != _FIRST or other not in self._keys or not (strict or is_identifier(name)):
                continue
            pairs = [(serial.get(one), serial.get(other)) for serial in self._flat]
            distinct = all(a != b and a is not None and b is not None for a, b in pairs)
            if distinct and one in flat and flat[one] == flat.get(other):
                wanted = " and ".join(map(str, pairs[0]))
                return Anomaly(DUPLICATE, f"both get {name} {flat[one]}, not {wanted}")
        return None

    def _unexplained(
        self, flat: Mapping[tuple[str, str], str], keys: Sequence[tuple[str, str]]
    ) -> Anomaly | None:
        misses = [[key for key in keys if flat.get(key) != s.get(key)] for s in self._flat]
        nearest = min(misses, key=len)
        if not nearest:
            return None
        key = min(nearest, key=lambda key: (not key[1].startswith(LENGTH), len(flat.get(key, ""))))
        wanted, got = self._flat[misses.index(nearest)].get(key), flat.get(key)
        if key[0] != _AFTER:
            return Anomaly(MIXED_UP, f"{key[0]} gets {key[1]} {got}, not {wanted}")
        counts = key[1].startswith(LENGTH) and f"{got}{wanted}".isdigit()
        cause = DUPLICATE if counts and int(got or 0) > int(wanted or 0) else LOST_UPDATE
        return Anomaly(cause, f"afterwards {key[1]} is {got}, not {wanted}")

    def _foreign_value(self, flat: Mapping[tuple[str, str], str]) -> Anomaly | None:
        """One party is given what only the other is ever given."""
        for party, name in self._keys:
            other = (_SECOND if party == _FIRST else _FIRST, name)
            if party == _AFTER or other not in self._keys or name == _ANSWER:
                continue
            own, got = self._seen((party, name)), flat.get((party, name))
            if len(own) == 1 and got not in own and self._seen(other) == [got]:
                return Anomaly(MIXED_UP, f"one gets the other's {name}: {got}, not {own[0]}")
        return None


def _crash(answer: Answer) -> Anomaly | None:
    fault = answer.fault
    if fault is None:
        return Anomaly(CRASH, f"one fails ({answer.label}), which no order does")
    if fault.blocked or _IMPATIENCE.search(f"{fault.exception} {fault.message}"):
        return None
    return Anomaly(CRASH, f"one raises {fault.exception}, which no order does", fault)
