"""Change one member of a JSON document and leave every other character as it was.

Comments and trailing commas are blanked out, never removed, so that the standard parser's
offsets are offsets into the original text. What does not parse raises ValueError.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"{_STRING}|[\[{{,]\s*+,|(,)(?=\s*[]}}])", re.DOTALL)
_TOKEN = re.compile(r"[^\s,:]")
_LINE_END = re.compile(r"[ \t]*(//[^\r\n]*)?(?=[\r\n])")
_INDENT = re.compile(r'^([ \t]+)"', re.MULTILINE)


@dataclass(frozen=True)
class _Member:
    key: str
    start: int
    value: int
    end: int


def parse(text: str) -> object:
    strict = _strict(text)
    return json.loads(strict) if strict.strip() else {}


def table(value: object, name: str) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} should hold keys and values")
    return value


def put(text: str, path: Sequence[str], value: object) -> str:
    """Set the member at `path`, making the objects on the way to it."""
    if not _strict(text).strip():
        text += "\n{}\n" if text.strip() else "{}\n"
    strict = _strict(text)
    opening = strict.index("{")
    for depth, key in enumerate(path, start=1):
        members, closing = _members(strict, opening)
        found = next((member for member in reversed(members) if member.key == key), None)
        if found is None:
            for inner in reversed(path[depth:]):
                value = {inner: value}
            return _insert(text, opening, closing, bool(members), depth, key, value)
        opening = found.value
    assert found is not None
    return text[: found.value] + json.dumps(value) + text[found.end :]


def delete(text: str, path: Sequence[str]) -> str:
    """Take out the member at `path`, which must be there, with any repeats of it."""
    strict = _strict(text)
    opening = strict.index("{")
    for key in path[:-1]:
        opening = [each for each in _members(strict, opening)[0] if each.key == key][-1].value
    while doomed := [each for each in _members(_strict(text), opening)[0] if each.key == path[-1]]:
        text = _cut(text, doomed[0])
    closing = _members(_strict(text), opening)[1]
    return text if text[opening + 1 : closing].strip() else text[: opening + 1] + text[closing:]


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda m: re.sub(r"[^\n]", " ", m[0]) if m[1] else m[0], text)


def _strict(text: str) -> str:
    return _blank(_TRAILING_COMMAS, _blank(_COMMENTS, text))


def _next_token(strict: str, position: int) -> int:
    token = _TOKEN.search(strict, position)
    assert token is not None
    return token.start()


def _members(strict: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object that opens at `opening`, and where it closes."""
    decode = json.JSONDecoder().raw_decode
    members = []
    position = _next_token(strict, opening + 1)
    while strict[position] != "}":
        key, after_key = decode(strict, position)
        value = _next_token(strict, after_key)
        members.append(_Member(key, position, value, end=decode(strict, value)[1]))
        position = _next_token(strict, members[-1].end)
    return members, position


def _insert(
    text: str, opening: int, closing: int, has_members: bool, depth: int, key: str, value: object
) -> str:
    # First in its object, so that no comma or comment of another member has to move.
    line_end = _LINE_END.match(text, opening + 1)
    comma = "," if has_members else ""
    if line_end is None and text[opening + 1 : closing].strip():
        member = f"{json.dumps(key)}: {json.dumps(value)}{comma}"
        return text[: opening + 1] + member + text[opening + 1 :]
    unit = indent[1] if (indent := _INDENT.search(text)) else "  "
    member = f"\n{json.dumps(key)}: {json.dumps(value, indent=unit)}{comma}"
    member = member.replace("\n", "\n" + unit * depth)
    if line_end is None:
        return f"{text[: opening + 1]}{member}\n{unit * (depth - 1)}{text[closing:]}"
    return text[: line_end.end()] + member + text[line_end.end() :]


def _cut(text: str, member: _Member) -> str:
    code = _blank(_COMMENTS, text)
    before, after = text[: member.start], text[member.end :]
    if code[member.end :].lstrip().startswith(","):
        comma = code.index(",", member.end) - member.end
        after = after[:comma] + after[comma + 1 :]
    elif (earlier := code[: member.start].rstrip()).endswith(","):
        before = before[: len(earlier) - 1] + before[len(earlier) :]
    if after.startswith(("\r", "\n")):
        before = before.rstrip(" \t").removesuffix("\n").removesuffix("\r")
    return before + after
