"""Reduces an answer to what may be stored and is worth comparing."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from vinv.exercise.bank import volatile
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import pointer
from vinv.exercise.wire.request import to_bytes
from vinv.messages.bank import Baseline
from vinv.messages.case import Json

MAX_FIELDS = 400
MAX_ITEMS = 25
MAX_DEPTH = 12
MAX_CLEAR_TEXT = 60
LOCATION, PAGE, TEXT = "the redirect", "the page's text", "the text"
LENGTH = "/(length)"
_MAX_PAGE = 300_000
_MAX_KEY = 80


class Field(NamedTuple):
    pointer: str
    outline: str  # the pointer, with `*` for an array's items
    key: str  # the nearest member's name
    value: Json
    secret: bool


@dataclass(frozen=True)
class Sieve:
    """Decides what of a value is kept. `sent` is the text of the case's inputs."""

    redact: Callable[[str], str]
    sent: str
    now: float

    def fields(self, body: Json) -> Iterator[Field]:
        """Shallow fields first, so that the cap drops the deepest."""
        queue = [Field("", "", "", body, False)]
        for field in queue:
            yield field
            if len(queue) < MAX_FIELDS and field.pointer.count("/") < MAX_DEPTH:
                queue += list(self._members(field))[: MAX_FIELDS - len(queue)]

    def stored(self, field: Field) -> str | None:
        """None if the value is secret or cannot be expected to stay."""
        value = field.value
        if field.secret or isinstance(value, dict | list):
            return None
        if isinstance(value, str):
            value = volatile.without_own_address(value)
        written = value if isinstance(value, str) else str(value)
        if self.redact(written) != written or re.search(r"://[^/\s]*:[^/\s]*@", written):
            return None
        if volatile.is_volatile(field.key, value, self.sent, self.now):
            return None
        personal = "@" in written and written not in self.sent
        return _digest(written) if len(written) > MAX_CLEAR_TEXT or personal else json.dumps(value)

    def _members(self, field: Field) -> Iterator[Field]:
        if isinstance(field.value, list):
            for index, item in enumerate(field.value[:MAX_ITEMS]):
                yield field._replace(
                    pointer=f"{field.pointer}/{index}", outline=f"{field.outline}/*", value=item
                )
        elif isinstance(field.value, dict):
            for key, member in field.value.items():
                if self._is_a_name(key):
                    step, secret = pointer(key), field.secret or volatile.is_secret_name(key)
                    yield Field(field.pointer + step, field.outline + step, key, member, secret)

    def _is_a_name(self, key: str) -> bool:
        """Keys can be data too: dates, ids, tokens."""
        if len(key) > _MAX_KEY or not key.isprintable() or self.redact(key) != key:
            return False
        return not (re.search(r"\d", key) and volatile.is_volatile("", key, "", self.now))


def type_name(value: Json) -> str:
    names = {dict: "an object", list: "an array", str: "text", bool: "a boolean"}
    return "null" if value is None else names.get(type(value), "a number")


def observe(reply: Reply, sieve: Sieve, slowdown: float = 1.0) -> Baseline:
    """`slowdown` is how much longer than usual anything takes on this machine now."""
    status = reply.status if reply.outcome == "answered" else 0
    if not reply.normal:
        return Baseline(status)
    types: dict[str, set[str]] = {}
    values: dict[str, str | None] = {}
    if reply.location:
        values[LOCATION] = sieve.stored(Field("", "", "", reply.location, False))
    if reply.is_json:
        for field in sieve.fields(reply.json):
            types.setdefault(field.outline, set()).add(type_name(field.value))
            values[field.pointer] = sieve.stored(field)
            if isinstance(field.value, list):
                values[field.pointer + LENGTH] = str(len(field.value))
    elif reply.media_type.startswith("text/") and not reply.truncated and not reply.location:
        if len(reply.body) <= MAX_CLEAR_TEXT:
            values[TEXT] = sieve.stored(Field("", "", "", reply.text, False))
        else:
            values[PAGE] = _digest(volatile.steady_text(sieve.redact(reply.text[:_MAX_PAGE])))
    return Baseline(
        status,
        True,
        reply.media_type,
        {place: tuple(sorted(names)) for place, names in types.items()},
        {place: value for place, value in values.items() if value is not None},
        0.0 if reply.truncated else round(reply.seconds * 1000 / slowdown, 2),
    )


def agreed(first: Baseline, second: Baseline) -> Baseline:
    """What two runs have in common. Anything else is volatile."""
    alike = first.status == second.status and first.media_type == second.media_type
    if not (alike and first.earned and second.earned):
        # Status -1 marks a step that cannot make up its mind, and is never compared.
        return Baseline(first.status if alike else -1)
    types = {
        place: tuple(sorted({*names, *second.types[place]}))
        for place, names in first.types.items()
        if place in second.types
    }
    values = {
        place: value for place, value in first.values.items() if second.values.get(place) == value
    }
    milliseconds = min(first.milliseconds, second.milliseconds)
    return Baseline(first.status, True, first.media_type, types, values, milliseconds)


def _digest(text: str) -> str:
    """Just long enough to notice a change."""
    return "#" + hashlib.sha256(to_bytes(text)).hexdigest()[:6]
