"""What held in every normal answer of a unit: never null, ranges, enumerations, lengths, order."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from vinv.exercise.bank import volatile
from vinv.exercise.bank.baseline import Field, Sieve
from vinv.exercise.inputs.values import words_of
from vinv.messages.bank import Invariant
from vinv.messages.case import Json

MIN_SUPPORT = 5
MAX_MEMBERS = 5
MAX_PLACES = 60  # in one unit


@dataclass
class _Evidence:
    """What the answers of one unit have had at one place."""

    support: int = 0
    nullable: bool = False
    steady: bool = True  # no value was secret or told the time
    numbers: list[float] = field(default_factory=list)  # the least and the greatest
    lengths: list[float] = field(default_factory=list)
    members: set[str | None] = field(default_factory=set)  # None for one that cannot be stored
    orders: set[str] = field(default_factory=lambda: {"ascending", "descending"})
    ordered_support: int = 0


class Learner:
    def __init__(self) -> None:
        self._evidence: dict[str, dict[str, _Evidence]] = {}

    def see(self, unit: str, body: Json, sieve: Sieve) -> None:
        places = self._evidence.setdefault(unit, {})
        for outline, fields in _by_outline(body, sieve).items():
            if outline in places or len(places) < MAX_PLACES:
                _weigh(places.setdefault(outline, _Evidence()), fields, sieve)

    def invariants(self, source: str) -> Iterator[Invariant]:
        for unit, places in self._evidence.items():
            for outline, evidence in places.items():
                if outline and evidence.support >= MIN_SUPPORT:
                    yield from _supported(evidence, unit, outline, source)


def violations(invariants: list[Invariant], body: Json, sieve: Sieve) -> list[Invariant]:
    found = _by_outline(body, sieve) if invariants else {}
    return [each for each in invariants if not _holds(each, found.get(each.pointer, []), sieve)]


def describe(invariant: Invariant) -> str:
    span = f"between {invariant.low:g} and {invariant.high:g}"
    rule = {
        "never-null": "was never null",
        "range": f"was always {span}",
        "length": f"always had a length {span}",
        "one-of": f"was always one of {', '.join(invariant.members)}",
    }.get(invariant.rule, f"was always in {invariant.rule} order")
    evidence = f"{invariant.support} answers, confidence {invariant.confidence:.2f}"
    return f"invariant broken: {invariant.pointer} {rule} ({evidence})"


def _by_outline(body: Json, sieve: Sieve) -> dict[str, list[Field]]:
    grouped: dict[str, list[Field]] = {}
    for each in sieve.fields(body):
        grouped.setdefault(each.outline, []).append(each)
    return grouped


def _weigh(evidence: _Evidence, fields: list[Field], sieve: Sieve) -> None:
    evidence.support += 1
    for each in fields:
        value = each.value
        evidence.nullable |= value is None
        evidence.steady &= not each.secret
        if _is_number(value):
            evidence.steady &= sieve.stored(each) is not None
        if len(evidence.members) <= MAX_MEMBERS and value is not None:
            stored = sieve.stored(each) if isinstance(value, str) else None
            evidence.members.add(stored if stored and stored.startswith('"') else None)
    evidence.numbers = _bounds(evidence.numbers + _numbers(fields))
    evidence.lengths = _bounds(evidence.lengths + _lengths(fields))
    if (orders := _orders(fields)) is not None:
        evidence.orders &= orders
        evidence.ordered_support += 1


def _supported(evidence: _Evidence, unit: str, outline: str, source: str) -> Iterator[Invariant]:
    support = evidence.support
    if not evidence.nullable:
        yield Invariant(unit, outline, "never-null", support, source)
    if not evidence.steady:
        return
    members = tuple(sorted(filter(None, evidence.members)))
    if 0 < len(members) == len(evidence.members) <= min(MAX_MEMBERS, support // 2):
        yield Invariant(unit, outline, "one-of", support, source, members=members)
    elif evidence.lengths:
        yield Invariant(unit, outline, "length", support, source, *_pair(evidence.lengths))
    is_id = not {"id", "ids", "pk"}.isdisjoint(words_of(outline.rstrip("/*").rpartition("/")[2]))
    if evidence.numbers and not is_id:  # the next record's id lies outside any range
        yield Invariant(unit, outline, "range", support, source, *_pair(evidence.numbers))
    if evidence.ordered_support >= MIN_SUPPORT and evidence.orders:
        ascending = "ascending" in evidence.orders
        support = evidence.ordered_support
        yield Invariant(unit, outline, "ascending" if ascending else "descending", support, source)


def _holds(invariant: Invariant, fields: list[Field], sieve: Sieve) -> bool:
    match invariant.rule:
        case "never-null":
            return all(each.value is not None for each in fields)
        case "range" | "length":
            sizes = _numbers(fields) if invariant.rule == "range" else _lengths(fields)
            return all(invariant.low <= size <= invariant.high for size in sizes)
        case "one-of":
            texts = (each for each in fields if isinstance(each.value, str))
            return all(sieve.stored(each) in invariant.members for each in texts)
        case order:
            orders = _orders(fields)
            return orders is None or order in orders


def _is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _numbers(fields: list[Field]) -> list[float]:
    """Those beyond what a float holds exactly count as its limit."""
    numbers = (each.value for each in fields if _is_number(each.value))
    clamped = (max(-(2**53), min(2**53, n)) for n in numbers if isinstance(n, int | float))
    return [float(number) for number in clamped if not math.isnan(number)]


def _lengths(fields: list[Field]) -> list[float]:
    """A time's text is longer on some days than on others."""
    return [
        float(len(volatile.without_own_address(value) if isinstance(value, str) else value))
        for _, _, key, value, _ in fields
        if isinstance(value, list)
        or (isinstance(value, str) and not volatile.is_a_time(key, value))
    ]


def _orders(fields: list[Field]) -> set[str] | None:
    """The orders that the items of one array are in; None if they could not show any."""
    if len(fields) < 2 or fields[0].outline.count("/*") != 1:
        return None
    texts = [each.value for each in fields if isinstance(each.value, str)]
    numbers = _numbers(fields)
    if len(texts) == len(fields):
        rising, falling = texts == sorted(texts), texts == sorted(texts, reverse=True)
    elif len(numbers) == len(fields):
        rising, falling = numbers == sorted(numbers), numbers == sorted(numbers, reverse=True)
    else:
        return None
    if rising and falling:
        return None
    return {"ascending"} if rising else {"descending"} if falling else set()


def _bounds(numbers: list[float]) -> list[float]:
    return [min(numbers), max(numbers)] if numbers else []


def _pair(bounds: list[float]) -> tuple[float, float]:
    return bounds[0], bounds[1]
