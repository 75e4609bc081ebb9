"""How one answer departs from its baseline."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from vinv.exercise.bank import volatile
from vinv.exercise.bank.baseline import LENGTH, MAX_FIELDS, PAGE
from vinv.messages.bank import Baseline, DiffKind, Direction

SLOWER_BY_FACTOR = 3.0
SLOWER_BY_MS = 50.0

Period = tuple[float, float]  # when the baseline was taken, and now


class Change(NamedTuple):
    kind: DiffKind
    direction: Direction
    detail: str


def changes(before: Baseline, now: Baseline, same_code: bool, period: Period) -> list[Change]:
    if before.status < 0:
        return []
    if not before.earned:
        return [Change("contract", "improved", _statuses(before, now))] if now.earned else []
    if not now.earned or now.status != before.status:
        return [Change("contract", "degraded", _statuses(before, now))]
    if now.media_type != before.media_type:
        detail = f"answered {before.media_type or 'no type'}, now {now.media_type or 'no type'}"
        return [Change("contract", "degraded", detail)]
    broken = list(_type_changes(before, now))
    if any(change.direction == "degraded" for change in broken):
        return broken
    # A field that only one of the first two runs had was left out, and is not news.
    return ([] if same_code else broken) + list(_value_changes(before, now, same_code, period))


def latency_change(before_ms: float, now_ms: float) -> Change | None:
    slow, fast = max(before_ms, now_ms), min(before_ms, now_ms)
    if not fast or slow < fast * SLOWER_BY_FACTOR or slow - fast < SLOWER_BY_MS:
        return None
    direction: Direction = "degraded" if now_ms > before_ms else "improved"
    return Change("perf", direction, f"took {before_ms:.0f} ms, now {now_ms:.0f} ms")


def _statuses(before: Baseline, now: Baseline) -> str:
    if before.status == now.status:
        how = "goes through" if now.earned else "ends in a fault or at the login page"
        return f"answers {now.status} as before, but now {how}"
    return f"answered {before.status or 'nothing'}, now {now.status or 'nothing'}"


def _type_changes(before: Baseline, now: Baseline) -> Iterator[Change]:
    complete = max(len(before.types), len(now.types)) < MAX_FIELDS // 2
    for place, names in before.types.items():
        if place in now.types:
            if new := [name for name in now.types[place] if name not in names]:
                detail = f"{place or 'the body'} was {' or '.join(names)}, now {' or '.join(new)}"
                yield Change("contract", "degraded", detail)
        elif _could_hold(now, place) and (complete or place.count("/") == 1):
            yield Change("contract", "degraded", f"{place} is gone")
    for place in now.types:
        if place not in before.types and _could_hold(before, place) and complete:
            yield Change("contract", "improved", f"{place} is new")


def _could_hold(answer: Baseline, place: str) -> bool:
    """An empty array has lost no field."""
    parent, _, name = place.rpartition("/")
    return name != "*" and "an object" in answer.types.get(parent, ())


def _value_changes(
    before: Baseline, now: Baseline, same_code: bool, period: Period
) -> Iterator[Change]:
    # Items have no fixed places in an array whose length differed between the first two runs.
    lengths = (place for place in now.values if place.endswith(LENGTH))
    unsteady = tuple(each.removesuffix("(length)") for each in lengths if each not in before.values)
    differing = [
        place
        for place, value in before.values.items()
        if now.values.get(place, value) != value
        and not place.startswith(unsteady)
        and not (same_code and (place == PAGE or _items(value) == _items(now.values[place])))
        and not _is_the_clock(place, value, now.values[place], period)
    ]
    if resized := [place for place in differing if place.endswith(LENGTH)]:
        arrays = tuple(place.removesuffix("(length)") for place in resized)
        differing = resized + [place for place in differing if not place.startswith(arrays)]
    elif differing and _contents(before, differing) == _contents(now, differing):
        if not same_code:  # a set's order differs from one start to the next
            array = re.split(r"/\d+(?:/|$)", differing[0])[0]
            yield Change("behavior", "degraded", f"{array or 'the body'} is in another order")
        return
    for place in differing:
        yield Change("behavior", "degraded", _told(place, before.values[place], now.values[place]))


def _items(value: str) -> list[str]:
    """A set that is joined into text has another order at each start."""
    return sorted(re.split(r", ?", value.strip('"'))) if "," in value else [value]


def _contents(answer: Baseline, places: list[str]) -> Counter[tuple[str, str]]:
    return Counter((re.sub(r"/\d+(?=/|$)", "/*", place), answer.values[place]) for place in places)


def _is_the_clock(place: str, before: str, now: str, period: Period) -> bool:
    if before.startswith("#") or now.startswith("#"):
        return False
    if not before.startswith('"') and not re.search("day", place, re.I):
        return False
    return volatile.moved_with_the_clock(json.loads(before), json.loads(now), *period)


def _told(place: str, before: str, now: str) -> str:
    if place.endswith(LENGTH):
        return f"{place.removesuffix(LENGTH) or 'the body'} had {before} items, now {now}"
    if before.startswith("#") or now.startswith("#"):
        return f"{place or 'the body'} changed"
    return f"{place or 'the body'} was {before}, now {now}"
