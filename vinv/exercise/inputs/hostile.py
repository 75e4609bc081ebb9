"""Boundary and negative values: the kinds of input that break real handlers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from vinv.exercise.catalog.shape import Shape
from vinv.exercise.inputs.draft import (
    MISSING,
    Address,
    Draft,
    Fresh,
    Own,
    Tree,
    Want,
    as_number,
    name_of,
)
from vinv.exercise.inputs.values import DATE, MAX_SIZE, UPLOADS, upload
from vinv.messages.case import CSV, FILE

BIG = 10**20 - 1
HUGE_INTEGER = "an integer past 32 or 64 bits"
NEGATIVE = "a negative number"
NULL = "an explicit null"
NUL_BYTE = "a NUL byte"
SURROGATE = "a lone surrogate"
LONG_TEXT = "long text"
MISSING_KEY = "a missing key"
WRONG_TYPE = "a value of the wrong type"
WRONG_BODY = "a body of the wrong type"
NOT_A_NUMBER = "text where a number belongs"
WRONG_FORM = "text of the wrong form"
UNKNOWN_ID = "an id that does not exist"
UNBALANCED = "an unbalanced quote or bracket"
EMPTY = "an empty value"
DUPLICATE = "the same value twice"
AT_LIMIT = "a value at its declared limit"
ODD_TEXT = "unusual text"
ODD_NUMBER = "an unusual number"
ODD_DATE = "an unusual date"
ODD_FILE = "an unusual file"


# By how often each broke the real apps that were studied. A short budget reaches only the first.
_FRUITFUL = (UNKNOWN_ID, NULL, NOT_A_NUMBER, HUGE_INTEGER, UNBALANCED, NUL_BYTE, LONG_TEXT)
_RANKS = {cause: rank for rank, cause in enumerate((*_FRUITFUL, SURROGATE, "zero", MISSING_KEY))}


@dataclass(frozen=True)
class Hostile:
    value: Tree
    cause: str
    first: bool = False  # among the few that are tried on every field before any of the rest
    boundary: bool = False  # of the right type; else negative


def _boundary(cause: str, *values: Tree, first: int = 0) -> list[Hostile]:
    return [Hostile(value, cause, index < first, True) for index, value in enumerate(values)]


def _negative(cause: str, *values: Tree, first: int = 0) -> list[Hostile]:
    return [Hostile(value, cause, index < first) for index, value in enumerate(values)]


_NUMBERS = [
    *_boundary(HUGE_INTEGER, BIG, 2**31, 2**63 - 1, -BIG, 10**400, first=2),
    *_boundary("zero", 0, first=1),
    *_boundary(NEGATIVE, -1, -1000, first=1),
    *_boundary("", 1, 100, 999),
    *_boundary(ODD_NUMBER, 0.5, 1e308, 1e-9),
    *_negative(NOT_A_NUMBER, "abc", "\u00b2", first=1),
    *_negative(EMPTY, ""),
]
_TEXTS = [
    *_boundary(
        UNBALANCED, "'\"([{<", '"', "'", "[", "(", "{", "\\", "a&b", "{0}{x}", "%s%", first=1
    ),
    *_boundary(NUL_BYTE, "a\x00b", first=1),
    *_boundary(EMPTY, "", " ", first=1),
    *_boundary(LONG_TEXT, "x" * 300, "x" * 100, "x" * 3000, first=1),
    *_boundary("text outside ASCII", "\u00e9\u4e16\U0001f600", "\u0130\u00df", first=1),
    *_boundary("a doubled space", "a  b", first=1),
    *_boundary("a line break", "a\r\nb"),
    *_boundary(ODD_TEXT, "a", "two words", "a,b;c:d=e|f", "a.b-c_d@e", "*", "-", ",", "a/b", ".."),
    *_boundary(ODD_TEXT, "null", "[]", "{}", "true", "-a", "A", "a" * 40 + "!"),
]
ODD_TEXTS = frozenset(hostile.cause for hostile in _TEXTS) | {SURROGATE}
_DIGITS = [*_boundary(ODD_NUMBER, "0", "1", "-1"), *_boundary(HUGE_INTEGER, str(BIG))]
_DATES = _boundary(
    ODD_DATE,
    *("9999-12-31", "0001-01-01", "2031-02-30", "2032-02-29", "2031-12-31", "2031-01-31"),
    *("1969-12-31", DATE, f"{DATE}T09:30:00", f"{DATE}T09:30:00+05:30"),
    *("9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00"),
    first=3,
)
_FILES = [
    *_boundary(ODD_FILE, upload(content=""), upload(content="\xff\xfe\x00\x80"), first=2),
    *_boundary(ODD_FILE, upload("data"), upload("a.b.c"), first=2),
    *_boundary(ODD_FILE, *UPLOADS, upload(""), upload("a/b.csv")),
    *_boundary(ODD_FILE, upload("x" * 300 + ".csv"), upload("pixel.png", "text", "image/png")),
    *_boundary(ODD_FILE, upload(content='a,b\n1\n"\n'), upload(content="name,amount\nx,y\n\n")),
    *_boundary(ODD_FILE, upload(content="name,amount\n"), upload("data.json", "{", "text/json")),
    *_negative(WRONG_TYPE, "text", first=1),
]
_JSON_ONLY = [
    *_negative(NULL, None, first=1),
    *_negative(WRONG_TYPE, [], {}, True, ["a"], {"a": 1}, [None], [[1]]),
]


def flavour(shape: Shape, current: Tree) -> str:
    """What a field holds, by its declared kind or else by the value that worked."""
    while shape.options and shape.kind == "any":
        shape = next((option for option in shape.options if not option.options), Shape())
    if isinstance(current, dict) and (FILE in current or CSV in current):
        return "file"  # a schema may describe it as the URL that it comes back as
    if shape.kind != "any":
        return "number" if shape.kind == "integer" else shape.kind
    if isinstance(current, dict):
        return "object"
    return "array" if isinstance(current, list) else "any"


def hostile_values(shape: Shape, draft: Draft, address: Address) -> list[Hostile]:
    """For one field of a draft that holds a valid value there."""
    current, textual, in_body = draft.get(address), draft.is_textual(address), address[0] == "body"
    kind = flavour(shape, current)
    found = [*_negative(MISSING_KEY, MISSING, first=1), *_declared_limits(shape)]
    if isinstance(current, Want | Own):
        unknown = (98765, "00000000-0000-4000-8000-000000000000")
        found += _boundary(UNKNOWN_ID, *unknown, first=1 if kind == "number" else 2)
    if kind == "file":
        return _FILES + found
    if kind in ("number", "any"):
        # A body field that takes made-up text holds text; a query may just ignore what it gets.
        is_text = kind == "any" and isinstance(current, Fresh) and in_body
        found += [replace(hostile, first=False) for hostile in _NUMBERS] if is_text else _NUMBERS
        if isinstance(current, Fresh) and kind == "any":
            # It has had text already, and may well be text.
            found = [
                replace(hostile, first=False) if hostile.value == 2**31 else hostile
                for hostile in found
                if hostile.cause != NOT_A_NUMBER
            ]
        found += _negative(
            ODD_NUMBER, *(("nan", "inf") if textual else (math.nan, math.inf, "nan"))
        )
    if kind == "any" and isinstance(current, Fresh):
        found += _boundary("", 5, DATE, first=1 if in_body else 2)  # its name was no guide
    if kind in ("string", "any"):
        found += _text_values(shape, current, textual, typed=kind == "string")
    if kind == "boolean":
        found += _boundary("", False, True, first=2) + _negative(WRONG_TYPE, "abc", 2)
    if kind == "array":
        found += _array_values(current)
    if kind == "object":
        found += _boundary(EMPTY, {}, first=1) + _negative(WRONG_TYPE, "abc", [], 1, first=2)
        found += _boundary(ODD_TEXT, {"": None}, {"a": {"b": [1]}}, {"a\x00\ud800": "a\x00\ud800"})
    found += [] if textual else _JSON_ONLY
    ranks = _RANKS | ({LONG_TEXT: -1} if "password" in name_of(address).lower() else {})
    ranks |= {"": -1} if shape.enum else {}  # validation refuses all but its members
    return sorted(found, key=lambda hostile: ranks.get(hostile.cause, len(ranks)))


def _text_values(shape: Shape, current: Tree, textual: bool, typed: bool) -> list[Hostile]:
    sample = current.make(1) if isinstance(current, Fresh) else current
    found = list(_TEXTS)
    if typed:
        numeric = as_number(sample) is not None or isinstance(current, Want)
        found += [replace(hostile, first=numeric or textual) for hostile in _DIGITS]
    if not textual:
        found += _boundary(SURROGATE, "a\ud800", first=1) + _negative(WRONG_TYPE, 7, first=1)
    if shape.format.startswith("date") or (isinstance(sample, str) and sample[:5] == DATE[:5]):
        found += _DATES
    if isinstance(sample, str) and "@" in sample:
        found += _boundary(LONG_TEXT, f"{'x' * 60}@{'y' * 60}.{'z' * 60}.example.com")
    if isinstance(sample, str) and "://" in sample:
        found += _boundary(UNBALANCED, "http://[", "https://example.com:port/", first=1)
        found += _boundary(NUL_BYTE, "https://example.com/a\x00b")
    return found


def _array_values(current: Tree) -> list[Hostile]:
    item = current[:1] if isinstance(current, list) and current else ["a"]
    twin = [replace(item[0], same=True)] if isinstance(item[0], Want) else item
    return [
        *_boundary(EMPTY, [], first=1),
        *_boundary(DUPLICATE, item + twin, first=1),
        *_boundary("a long list", item + twin * 40),
        *_negative(WRONG_TYPE, "abc", 1, [*item, None], [*item, "a", 1], first=1),
    ]


def _declared_limits(shape: Shape) -> Iterator[Hostile]:
    yield from _boundary("", *shape.enum[:40], first=12 if len(shape.enum) <= 12 else 3)
    for bound, outward in ((shape.minimum, -1), (shape.maximum, 1)):
        if bound is not None:
            edge = int(bound) if shape.kind == "integer" else bound
            yield from _boundary(AT_LIMIT, edge, first=1) + _negative(AT_LIMIT, edge + outward)
    if shape.kind == "string":
        for size in (shape.min_size, shape.max_size):
            if size and size <= MAX_SIZE:
                yield from _boundary(AT_LIMIT, "x" * size, "\u4e16" * size, first=1)


def hostile_bodies(draft: Draft) -> Iterator[Draft]:
    """Whole bodies that are not what the handler expects, the likeliest to break it first."""
    body: Address = ("body",)
    if draft.encoding == "json":
        values: tuple[Tree, ...] = ([], None, "text", {}, 7, [draft.get(body)])
        for value in values:
            yield draft.put(body, value, WRONG_BODY)
    else:
        yield replace(draft, encoding="json").put(body, [], WRONG_BODY)
    yield replace(draft.put(body, None, "no body"), encoding="none")
    if isinstance(draft.get(body), dict) and draft.encoding == "json":
        yield replace(draft, encoding="form").put(body, draft.get(body), WRONG_BODY)
    raw = replace(draft, encoding="raw").put(("headers", "content-type"), "application/json")
    yield raw.put(body, '{"a":', "a body that is not valid JSON")
