"""Reads `vinv-cases.toml`, the cases that users write and commit."""

import difflib
import json
import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from vinv.exercise.wire.references import UnresolvedError, parse_from, parse_identity, references
from vinv.exercise.wire.request import PARAMETER
from vinv.messages.base import Record
from vinv.messages.case import (
    ADMIN,
    ANONYMOUS,
    FROM_STEP,
    OTHER_USER,
    USER,
    Case,
    Encoding,
    Inputs,
    Json,
    Step,
)
from vinv.messages.errors import VinvError

FILE_NAME = "vinv-cases.toml"
VERSION = 1
MAX_BYTES = 2**20
MAX_STEPS = 100

_IDENTITIES = (ANONYMOUS, USER, OTHER_USER, ADMIN)
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_BODIES: tuple[Encoding, ...] = ("json", "form", "multipart", "raw")
_STEP_KEYS = ("request", "as", "path", "query", "headers", "status", "expect", *_BODIES)

Table = dict[str, Any]


class Expectation(Record):
    status: int | None = None  # None for any normal answer
    values: dict[str, str] = {}  # JSON text, by JSON pointer


class WrittenCase(Record):
    name: str
    case: Case
    expectations: tuple[Expectation, ...]  # one for each step
    provokes: bool = False  # it is a finding's, so any of its values may be the harmful one


class _MistakeError(Exception):
    pass


def load_cases(root: Path, service: str = "") -> tuple[WrittenCase, ...]:
    """The cases for one service, with those that name none. No file means no cases."""
    file = root / FILE_NAME
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return ()
    except OSError as error:
        raise VinvError(f"Cannot read {FILE_NAME}: {error.strerror}.") from None
    return parse_cases(data, service)


def parse_cases(data: bytes, service: str = "") -> tuple[WrittenCase, ...]:
    try:
        if len(data) > MAX_BYTES:
            raise _MistakeError("it is larger than 1 MB")
        return _read_document(tomllib.loads(data.decode("utf-8-sig")), service)
    except UnicodeDecodeError:
        raise VinvError(f"{FILE_NAME} is not UTF-8 text.", "Save it as UTF-8.") from None
    except RecursionError:
        raise VinvError(f"{FILE_NAME} is nested too deeply.", "Flatten its values.") from None
    except (ValueError, _MistakeError) as error:
        raise VinvError(f"{FILE_NAME}: {error}.", "docs/regression.md shows its format.") from None


def read_steps(steps: list[Table]) -> Case:
    """One case in the file's terms, from somewhere else."""
    try:
        return _read_case({"step": steps}, 1).case
    except (ValueError, RecursionError, _MistakeError) as error:
        raise VinvError(str(error)) from None


def _read_document(document: Table, service: str) -> tuple[WrittenCase, ...]:
    if (version := document.get("version", VERSION)) != VERSION:
        raise _MistakeError(f"its version is {version!r}, and this vinv reads version {VERSION}")
    _only(document, ("version", "case"))
    cases = []
    for number, table in enumerate(_tables(document, "case", "[[case]]"), 1):
        try:
            written = _read_case(table, number)
            if _typed(table, "service", str, service) == service or not service:
                cases.append(written)
        except _MistakeError as error:
            raise _MistakeError(f"case {table.get('name', number)!r}: {error}") from None
    return tuple(cases)


def _read_case(table: Table, number: int) -> WrittenCase:
    _only(table, ("name", "service", "step"))
    tables = _tables(table, "step", "[[case.step]]")
    if not 0 < len(tables) <= MAX_STEPS:
        raise _MistakeError(f"it needs from 1 to {MAX_STEPS} of [[case.step]]")
    steps, expectations = [], []
    for index, each in enumerate(tables):
        try:
            steps.append(_read_step(each, index))
            expectations.append(_read_expectation(each))
        except (_MistakeError, UnresolvedError) as error:
            raise _MistakeError(f"step {index}: {error}") from None
    name = _typed(table, "name", str, f"case {number}")
    return WrittenCase(name, Case(tuple(steps)), tuple(expectations))


def _read_step(table: Table, index: int) -> Step:
    _only(table, _STEP_KEYS)
    request = re.fullmatch(r"\s*(\w+)\s+(/\S*)\s*", _typed(table, "request", str, ""))
    if request is None or request[1].upper() not in _METHODS:
        raise _MistakeError('`request` must be a method and a path, such as "GET /items/{id}"')
    identity = _identity(_typed(table, "as", str, ANONYMOUS).strip().lower())
    path, query, headers = (_values(table, key) for key in ("path", "query", "headers"))
    if odd := sorted(set(PARAMETER.findall(request[2])) ^ set(path)):
        raise _MistakeError(f"{{{odd[0]}}} must be both in `request` and under `path`")
    inputs = Inputs(path, query, headers, *_read_body(table))
    for key, text in references(inputs):
        if key != FROM_STEP:
            _identity(parse_identity(text)[0])
        elif parse_from(text)[0] >= index:
            raise _MistakeError(f"{text!r} must name an earlier step; the first is step 0")
    return Step(request[1].upper(), request[2], inputs, identity)


def _read_body(table: Table) -> tuple[Json, Encoding]:
    given = [encoding for encoding in _BODIES if encoding in table]
    if len(given) > 1:
        raise _MistakeError(f"it has both `{given[0]}` and `{given[1]}`, but only one body")
    if not given:
        return None, "none"
    if given == ["raw"]:
        return _typed(table, "raw", str, ""), "raw"
    if given != ["json"]:
        return _values(table, given[0]), given[0]
    if not isinstance(table["json"], str):
        return _as_json(table["json"]), "json"
    try:
        return json.loads(table["json"]), "json"  # TOML has no null
    except ValueError as error:
        raise _MistakeError(f"the text of `json` is not JSON: {error}") from None


def _read_expectation(table: Table) -> Expectation:
    status = _typed(table, "status", int, None)
    if status is not None and not 100 <= status <= 599:
        raise _MistakeError(f"{status} is not an HTTP status")
    values = _values(table, "expect")
    if odd := [place for place in values if not place.startswith("/")]:
        raise _MistakeError(f'the keys of `expect` are JSON pointers, such as "/{odd[0]}"')
    return Expectation(status, {place: json.dumps(value) for place, value in values.items()})


def _identity(name: str) -> str:
    if name not in _IDENTITIES:
        raise _MistakeError(f"{name!r} is not one of {', '.join(_IDENTITIES)}")
    return name


def _only(table: Table, known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(key.lower(), known, 1)
            hint = f"the nearest is `{near[0]}`" if near else f"the keys are {', '.join(known)}"
            raise _MistakeError(f"{key!r} is not a key here; {hint}")


def _tables(table: Table, key: str, heading: str) -> list[Table]:
    tables = table.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise _MistakeError(f"each {key} starts with {heading}, in double brackets")
    return tables


def _typed(table: Table, key: str, kind: type, default: Any) -> Any:
    if key in table and type(table[key]) is not kind:
        wanted = {str: "text in quotes", int: "a whole number", dict: "a table"}[kind]
        raise _MistakeError(f"`{key}` must be {wanted}")
    return table.get(key, default)


def _values(table: Table, key: str) -> dict[str, Json]:
    return {name: _as_json(value) for name, value in _typed(table, key, dict, {}).items()}


def _as_json(value: object) -> Json:
    """TOML's dates and times become ISO text."""
    plain: Json = json.loads(json.dumps(value, default=lambda moment: moment.isoformat()))
    return plain
