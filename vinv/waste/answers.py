"""Whether two versions answer alike, byte for byte, but for what varies on the old one alone."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vinv.exercise.bank.volatile import without_own_address
from vinv.exercise.wire import Reply

_NOT_THE_ANSWER = frozenset({"date", "server", "content-length", "set-cookie", "connection"})
_WORDS = re.compile(r"""[^\s<>"']+|[\s<>"']+""")
_WHOLE_BODY = "the body"


class Answer(NamedTuple):
    unit: str
    occasion: str  # such as "after POST /items"
    reply: Reply


class Difference(NamedTuple):
    unit: str
    occasion: str
    field: str


class _Field(NamedTuple):
    place: str  # by position, since keys can be data; the same for all of an array's items
    name: str
    value: str


class _Members(list[tuple[str, object]]):
    """A JSON object, in order."""


class _Number(str):
    """As it was written: 1.0 is not 1."""


class Expectation:
    """What every run of one script on the old code has in common."""

    def __init__(self, first: Sequence[Answer]) -> None:
        self._first = first
        self._fields = [_fields(answer.reply, step) for step, answer in enumerate(first)]
        self._unsteady: set[int] = set()  # steps whose very shape varies
        self._varying: dict[tuple[str, str], str] = {}  # names, by unit and place

    @property
    def varying(self) -> list[str]:
        """The fields that are not compared."""
        named = {f"{unit}: {name}" for (unit, _), name in self._varying.items()}
        return sorted(named | {f"{self._first[s].unit}: {_WHOLE_BODY}" for s in self._unsteady})

    def says_nothing_of(self, unit: str) -> bool:
        """Whether none of the unit's normal answers can be compared."""
        steps = {s for s, each in enumerate(self._first) if each.unit == unit and each.reply.normal}
        return steps <= self._unsteady

    def learn(self, again: Sequence[Answer]) -> None:
        for step, (answer, expected) in enumerate(zip(again, self._fields, strict=True)):
            fields = _fields(answer.reply, step)
            if [field.place for field in fields] != [field.place for field in expected]:
                self._unsteady.add(step)
                continue
            for one, other in zip(fields, expected, strict=True):
                if one.value != other.value and one.place == "status":
                    self._unsteady.add(step)
                elif one.value != other.value:
                    self._varying[answer.unit, one.place] = one.name

    def differences(self, answers: Sequence[Answer]) -> list[Difference]:
        """The first of each unit."""
        found: dict[str, Difference] = {}
        for step, answer in enumerate(answers):
            if answer.unit not in found and (field := self._first_difference(step, answer)):
                found[answer.unit] = Difference(answer.unit, answer.occasion, field)
        return list(found.values())

    def _first_difference(self, step: int, answer: Answer) -> str | None:
        if step in self._unsteady:
            return None
        fields, expected = _fields(answer.reply, step), self._fields[step]
        for one, other in zip(fields, expected, strict=False):
            is_compared = (answer.unit, other.place) not in self._varying
            if one.place != other.place or (is_compared and one.value != other.value):
                return other.name
        return None if len(fields) == len(expected) else _WHOLE_BODY


def _fields(reply: Reply, step: int) -> list[_Field]:
    status = _Field("status", "the status", f"{reply.outcome} {reply.status}")
    if reply.status >= 500:  # a debug page quotes the source
        return [status]
    headers = [
        _Field(f"header {name}", f"the header {name}", without_own_address(value))
        for name, value in sorted(reply.headers.items())
        if name not in _NOT_THE_ANSWER
    ]
    # Latin-1 keeps every byte, whatever the encoding.
    text = without_own_address(reply.body.decode("latin-1"))
    return [status, *_body(text, reply.is_json, step), *headers]


def _body(text: str, is_json: bool, step: int) -> list[_Field]:
    if is_json:
        try:
            tree = json.loads(
                text, object_pairs_hook=_Members, parse_int=_Number, parse_float=_Number
            )
            layout = set(re.findall(r"\s*[,:]\s*", re.sub(r'"(?:[^"\\]|\\.)*"', "", text)))
            return [*_leaves(tree, "", ""), _Field("layout", "the spacing", repr(sorted(layout)))]
        except (ValueError, RecursionError):
            pass
    words = enumerate(_WORDS.findall(text))
    return [_Field(f"{step} {number}", "the text", word) for number, word in words]


def _leaves(value: object, place: str, name: str) -> Iterator[_Field]:
    if isinstance(value, _Members):
        yield _Field(place + "{", name or _WHOLE_BODY, str(len(value)))
        for index, (key, member) in enumerate(value):
            yield _Field(f"{place}/{index}:", f"a key in {name or _WHOLE_BODY}", key)
            shown = key if re.fullmatch(r"[A-Za-z_-]{1,40}", key) else "*"
            yield from _leaves(member, f"{place}/{index}", f"{name}/{shown}")
    elif isinstance(value, list):
        yield _Field(place + "[", f"the length of {name or _WHOLE_BODY}", str(len(value)))
        for item in value:
            yield from _leaves(item, f"{place}/*", f"{name}/*")
    else:
        literal = str(value) if isinstance(value, _Number) else json.dumps(value)
        yield _Field(place, name or _WHOLE_BODY, literal)
