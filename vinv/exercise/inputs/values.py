"""Plausible values for a shape, guided by the field's name where the shape says little."""

import math
import random
import re
import uuid
from collections.abc import Callable
from functools import lru_cache

from vinv.exercise.catalog.shape import Kind, Shape
from vinv.exercise.inputs.draft import MISSING, Fresh, Tree, transform
from vinv.exercise.inputs.patterns import admits, matching
from vinv.messages.case import CSV, FILE, Json

Lookup = Callable[[str, Shape], Tree]  # a better value for a named field, or MISSING

MAX_DEPTH = 5
MAX_MEMBERS = 400  # in one value, however wide and recursive its schema
MAX_SIZE = 5000
EXAMPLE_PASSWORD = "Example-passw0rd!"
DATE, MOMENT = "2031-03-14", "2031-03-14T09:30:00Z"
_LATER_WORDS = {"end", "to", "until", "before", "expires", "expiry", "due", "max", "out", "stop"}
_PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d4944415478da63fccfc0500f000485018084a98c210000000049454e44ae426082"
).decode("latin-1")

_FORMATS: dict[str, str] = {
    "date": DATE,
    "date-time": MOMENT,
    "time": "09:30:00",
    "duration": "PT1H",
    "email": "user{}@example.com",
    "uri": "https://example.com/{}",
    "url": "https://example.com/{}",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "byte": "dGV4dA==",
    "base64": "dGV4dA==",
    "password": EXAMPLE_PASSWORD,
    "decimal": "2.50",
    "color": "#336699",
    "phone": "+12025550143",
    "json": "{{}}",
}
_TEXT_BY_WORD = {
    word: text
    for words, text in {
        "password passwd pwd passphrase": EXAMPLE_PASSWORD,
        "email mail emails": _FORMATS["email"],
        "url uri link website href callback": _FORMATS["url"],
        "date day birthday dob since until due deadline": DATE,
        "at datetime timestamp": MOMENT,
        "time": _FORMATS["time"],
        "phone mobile tel": _FORMATS["phone"],
        "currency": "USD",
        "country": "US",
        "lang language locale": "en",
        "timezone tz": "UTC",
        "color colour": _FORMATS["color"],
        "ip": _FORMATS["ipv4"],
        "zip postcode zipcode": "10001",
    }.items()
    for word in words.split()
}
_NUMBER_BY_WORD = {
    word: number
    for words, number in {
        "id ids pk page version": 1,
        "offset skip": 0,
        "n count quantity qty number num rating score priority level index position month": 2,
        "limit size amount price cost total age weight width height stock days balance": 10,
        "capacity percent lat lon lng latitude longitude seats": 10,
        "year": 2031,
    }.items()
    for word in words.split()
}
_PAUSE_WORDS = {"delay", "sleep", "wait", "duration", "timeout", "pause", "latency"}
_ACCESS_WORDS = {"permissions", "acl", "disabled", "blocked", "banned", "deleted", "archived"}
_UNIQUE_WORDS = {"name", "username", "email", "slug", "sku", "title"}
_FLAG_WORDS = {"is", "has", "enabled", "active", "activated", "done", "completed", "published"}
_LIST_WORDS = {"ids", "tags", "items", "lines", "labels"}


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))


def upload(name: str = "data.csv", content: str = "name,amount\nfirst,1\n", kind: str = "") -> Json:
    return {FILE: {"name": name, "type": kind or "text/csv", "content": content}}


UPLOADS = (
    upload(),
    upload("pixel.png", _PIXEL, "image/png"),
    upload("note.txt", "text\n", "text/plain"),
    upload("data.json", '[{"name": "first"}]', "application/json"),
)


def is_pause(name: str) -> bool:
    return not _PAUSE_WORDS.isdisjoint(words_of(name))


def _locks(name: str) -> bool:
    """Whether a made-up value here could shut the sender out of what it writes."""
    return not _ACCESS_WORDS.isdisjoint(words_of(name))


def guess_kind(name: str) -> Kind:
    words = words_of(name) or ("",)
    if words[-1] in _LIST_WORDS:
        return "array"
    if words[-1] in _NUMBER_BY_WORD:
        return "integer"
    return "boolean" if words[0] in _FLAG_WORDS or words[-1] in _FLAG_WORDS else "string"


def valid_value(shape: Shape, name: str, rng: random.Random) -> Json:
    """One concrete value, with its required members only."""
    serial = rng.randrange(10**6)
    tree = ValueMaker(rng, optional=0.0).make(shape, name)
    value: Json = transform(tree, lambda _, x: x.make(serial) if isinstance(x, Fresh) else x)
    return value


class ValueMaker:
    """Makes the plainest valid value, or with `varied` a random one.

    `optional` is the chance that a member which is not required is included.
    """

    def __init__(
        self,
        rng: random.Random,
        *,
        optional: float = 1.0,
        varied: bool = False,
        known: Lookup = lambda name, shape: MISSING,
    ) -> None:
        self._rng, self._optional, self._varied, self._known = rng, optional, varied, known
        self._allowance = MAX_MEMBERS

    def make(self, shape: Shape, name: str, within: tuple[Shape, ...] = ()) -> Tree:
        self._allowance -= 1
        if len(within) > 2 * MAX_DEPTH or self._allowance < -MAX_MEMBERS:
            return None
        if shape.enum:
            known = self._known(name, shape)
            return self._pick(shape.enum) if known is MISSING else known
        if shape.options:
            chosen = self.make(self._pick(shape.options), name, (*within, shape))
            if shape.properties and isinstance(chosen, dict):
                return self._object(shape, within) | chosen
            return chosen
        kind = guess_kind(name) if shape.kind == "any" else shape.kind
        if kind == "object" or (kind == "file" and CSV in shape.properties):
            return self._object(shape, within)
        if kind == "array":
            return self._array(shape, name, within)
        if (known := self._known(name, shape)) is not MISSING:
            return known
        if is_pause(name) and shape.kind in ("any", "integer", "number") and not self._varied:
            return max(0, shape.minimum or 0)
        if shape.examples and (not self._varied or self._rng.random() < 0.3):
            example = self._pick(shape.examples)
            is_unique = kind == "string" and _UNIQUE_WORDS & set(words_of(name)[-1:])
            if not (is_unique and (shape.pattern or shape.format)):
                return unrepeating(example, shape) if is_unique else example
        return self._scalar(kind, shape, name)

    def _pick(self, choices: list[Tree] | tuple[Tree, ...]) -> Tree:
        return self._rng.choice(choices) if self._varied else choices[0]

    def _is_deep(self, shape: Shape, within: tuple[Shape, ...]) -> bool:
        return len(within) >= MAX_DEPTH or shape in within or self._allowance < 0

    def _object(self, shape: Shape, within: tuple[Shape, ...]) -> dict[str, Tree]:
        optional = 0.0 if self._is_deep(shape, within) else self._optional
        members = {
            name: self.make(member, name, (*within, shape))
            for name, member in shape.properties.items()
            if not member.read_only
            and (name in shape.required or (self._rng.random() < optional and not _locks(name)))
        }
        if shape.items and not shape.properties and optional:
            members["key"] = self.make(shape.items, "value", (*within, shape))
        return members

    def _array(self, shape: Shape, name: str, within: tuple[Shape, ...]) -> list[Tree]:
        wanted = self._rng.choice((1, 1, 2, 3)) if self._varied else 1
        size = max(shape.min_size, 0 if self._is_deep(shape, within) else wanted)
        size = min(size, 50 if shape.max_size is None else shape.max_size, 50)
        item = shape.items or Shape()
        return [self.make(item, name.removesuffix("s"), (*within, shape)) for _ in range(size)]

    def _scalar(self, kind: Kind, shape: Shape, name: str) -> Tree:
        words = words_of(name)
        if kind == "file":
            pictured = {"image", "photo", "avatar", "picture", "logo"} & set(words)
            return UPLOADS[1] if pictured and not self._varied else self._pick(UPLOADS)
        if kind == "boolean":
            return self._pick((True, False))
        if kind in ("integer", "number") and (not shape.pattern or admits(shape.pattern, "10")):
            return self._number(kind, shape, words)
        if shape.format == "decimal" and admits(shape.pattern, "10"):
            # Any number that fits the pattern would mostly be too large a sum to be accepted.
            return str(self._number("number", shape, words))
        return self._text(shape, words)

    def _number(self, kind: Kind, shape: Shape, words: tuple[str, ...]) -> int | float:
        number: float = _NUMBER_BY_WORD.get(words[-1] if words else "", 2)
        if _LATER_WORDS & set(words):
            number += 20
        if self._varied:
            number = self._rng.randint(0, self._rng.choice((3, 3, 12, 120, 2000)))
            number += self._rng.choice((0, 0.5, 0.01)) if kind == "number" else 0
        low = -math.inf if shape.minimum is None else shape.minimum
        high = math.inf if shape.maximum is None else shape.maximum
        number = min(max(number, low), high)
        return math.ceil(number) if kind == "integer" else number

    def _text(self, shape: Shape, words: tuple[str, ...]) -> Tree:
        if shape.format.startswith("uuid") or words[-1:] == ("uuid",):
            return Fresh(lambda serial: str(uuid.UUID(int=serial, version=4)))
        by_name = next((_TEXT_BY_WORD[w] for w in reversed(words) if w in _TEXT_BY_WORD), None)
        if (
            words
            and words[-1] in _NUMBER_BY_WORD
            and words[-1] not in ("id", "ids", "pk", "number")
        ):
            by_name = str(_NUMBER_BY_WORD[words[-1]])
        template = _FORMATS.get(shape.format) or by_name or f"{(words or ('text',))[-1][:8]}{{}}"
        if template in (DATE, MOMENT):
            day = self._rng.randint(10, 28) if self._varied else 14
            template = template.replace("-14", f"-{day}")
            template = template.replace("-03-", "-04-") if _LATER_WORDS & set(words) else template
        if shape.pattern and matching(shape.pattern, random.Random(0)) is not None:
            stretch = max(shape.min_size, min(5, shape.max_size or 5))
            salt = self._rng.randrange(1000) if self._varied else 0
            return Fresh(lambda n: matching(shape.pattern, random.Random(n + salt), stretch))
        if "{}" not in template:
            return _fit(template.format(), shape)
        return Fresh(lambda serial: _fit(template.format(letters(serial)), shape))


def unrepeating(value: Tree, shape: Shape) -> Tree:
    """A value like this one that differs from request to request."""
    if isinstance(value, int) and not isinstance(value, bool):
        low = value if shape.minimum is None else math.ceil(shape.minimum)
        span = 5000 if shape.maximum is None else max(1, math.floor(shape.maximum) - low + 1)
        return Fresh(lambda serial: low + serial % span)
    if not isinstance(value, str) or not value or value == EXAMPLE_PASSWORD:
        return value
    if re.match(r"20\d\d-\d\d-\d\d", value):
        # Only the year moves, so that a start stays before its end.
        return Fresh(lambda serial: f"{2031 + serial % 900}{value[4:]}")
    head, at, tail = value.partition("@")
    return Fresh(lambda serial: _fit(f"{head}{letters(serial)}{at}{tail}", shape))


def letters(serial: int) -> str:
    """A serial number in letters, which even an alphabetic-only field accepts."""
    text = ""
    while True:
        serial, digit = divmod(serial, 26)
        text = chr(ord("a") + digit) + text
        if not serial:
            return text


def _fit(text: str, shape: Shape) -> str:
    text = text.rjust(min(shape.min_size, MAX_SIZE), "x")
    return text if shape.max_size is None else text[max(0, len(text) - shape.max_size) :]
