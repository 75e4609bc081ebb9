"""Reads a refusal for the fields that it blames, and for values that it suggests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from vinv.exercise.inputs.draft import Address, Tree, fields, name_of
from vinv.exercise.inputs.values import DATE, MOMENT
from vinv.messages.case import Json

_MAX_COMPLAINTS = 40
_MAX_MESSAGE_CHARACTERS = 600
_PLACES = {"body": "body", "query": "query", "querystring": "query", "header": "headers"}
_NOT_FIELDS = {"detail", "details", "error", "errors", "message", "msg", "non_field_errors", "code"}
_REQUIRED = re.compile(r"required|missing|must be (provided|given|supplied)|cannot be empty", re.I)
_NUMERIC = re.compile(r"\b(number|integer|int|numeric|float|decimal|positive)\b", re.I)
_LISTED = re.compile(r"(?:one of(?! these formats)|choices are|allowed)\W+(.*)", re.I)
_NAMED_KINDS: dict[str, Tree] = {
    r"date[- /]?time|timestamp": MOMENT,
    r"\bdate (has|format)|valid date": DATE,
    r"\btime (has|format)|valid time": "09:30:00",
    r"\bbool": True,
    r"valid e-?mail": "user@example.com",
    r"valid ur[li]": "https://example.com/",
    r"valid uuid": "00000000-0000-4000-8000-000000000001",
}
_NAMED_AS_REQUIRED = re.compile(
    r"(?:missing|required)[\w ]*?[:\s]+['\"`](\w+)|missing[\w ]*: (\w+)|(\w+)['\"`]? is required",
    re.I,
)


@dataclass(frozen=True)
class Complaint:
    address: Address
    message: str

    def suggestions(self) -> list[Tree]:
        """Kinds, choices and bounds that the message spells out."""
        found = [v for kind, v in _NAMED_KINDS.items() if re.search(kind, self.message, re.I)]
        found += re.findall(r"['\"`]([\w./+-]{1,40})['\"`]", self.message)
        if _NUMERIC.search(self.message):
            found += [2, 1]
        if listed := _LISTED.search(self.message):
            found += [w for w in re.findall(r"[\w/+-]+", listed[1]) if w not in ("or", "and")]
        for digits in re.findall(r"(?<![\w.])\d{1,4}(?![\w.]\d)", self.message):
            counted = re.search(r"char|length|long|digit", self.message, re.I)
            size = int(digits)
            found += [("Aa1!" * size)[:size], "1" * size] if counted else [size, size + 1]
        return [value for value in found if value != name_of(self.address)][:8]


def read_complaints(body: Json, text: str, sent: dict[str, Tree], where: str) -> list[Complaint]:
    """`where` is the part that a missing field would belong to."""
    known = {name_of(address): address for address, _ in reversed(fields(sent))}
    known.pop("", None)
    found = _walk(body, known, where, 0) if body is not None else _read_text(text, known, where)
    return [complaint for complaint, _ in zip(found, range(_MAX_COMPLAINTS), strict=False)]


def _walk(node: Json, known: dict[str, Address], where: str, depth: int) -> Iterator[Complaint]:
    if depth > 6:
        return
    if isinstance(node, str):
        yield from _read_text(node, known, where)
    elif isinstance(node, list):
        for item in node[:_MAX_COMPLAINTS]:
            yield from _walk(item, known, where, depth + 1)
    elif isinstance(node, dict) and (address := _located(node, known, where)):
        said = (node.get(key) for key in ("msg", "message", "description", "detail"))
        yield Complaint(address, str(next(filter(None, said), ""))[:_MAX_MESSAGE_CHARACTERS])
    elif isinstance(node, dict):
        for key, member in node.items():
            said_of_it = member if isinstance(member, list) else [member]
            if key not in _NOT_FIELDS and said_of_it and isinstance(said_of_it[0], str):
                message = " ".join(map(str, said_of_it))[:_MAX_MESSAGE_CHARACTERS]
                if key in known or (_REQUIRED.search(message) and isinstance(member, list)):
                    yield Complaint(known.get(key, (where, key)), message)
                    continue
            yield from _walk(member, known, where, depth + 1)


def _located(node: dict[str, Json], known: dict[str, Address], where: str) -> Address | None:
    """The field of an error that names one, as pydantic's and most validators' do."""
    location = node.get("loc")
    if not isinstance(location, list):
        name = node.get("field") or (node.get("name") if "location" in node else None)
        if not isinstance(name, str) or not name:
            return None
        if name in known:
            return known[name]
        location = [node.get("location", where), *name.split(".")]
    keys = [key for key in location if isinstance(key, str | int)]
    if not keys or keys[0] in ("path", "cookie"):
        return None
    if keys[0] not in _PLACES:
        return (where, *keys)
    address: Address = (_PLACES[str(keys[0])], *keys[1:])
    # Below a union, pydantic names the branch as if it were a key.
    parent = known.get(name_of(address[:-1]))
    branch = parent == address[:-1] and not _REQUIRED.search(str(node.get("msg", "required")))
    return parent if branch and name_of(address) not in known else address


def _read_text(text: str, known: dict[str, Address], where: str) -> Iterator[Complaint]:
    text = text[:_MAX_MESSAGE_CHARACTERS]
    for word in dict.fromkeys(re.findall(r"\w+", text.lower())):
        if word in known:
            yield Complaint(known[word], text)
    for groups in _NAMED_AS_REQUIRED.findall(text):
        if (name := "".join(groups)) not in known and name.lower() not in ("field", "this", "body"):
            yield Complaint((where, name), "required")
