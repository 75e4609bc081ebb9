"""Adds a case to the end of `vinv-cases.toml`, leaving the rest of the file as it is."""

import json
import os
from pathlib import Path

import tomlkit
from tomlkit.exceptions import ConvertError

from vinv.exercise.bank.written import FILE_NAME, VERSION, Table, load_cases, parse_cases
from vinv.messages.case import ANONYMOUS
from vinv.messages.dossier import CaseDraft
from vinv.messages.errors import VinvError
from vinv.tracer.probe._vinv_probe.redact import MARK

MAX_NAME = 200


def save_case(root: Path, draft: CaseDraft) -> str:
    """Returns the file's name. It is written only if all of it then reads back."""
    name = " ".join(draft.name.split())
    if not 0 < len(name) <= MAX_NAME:
        raise VinvError(f"Give the case a name of up to {MAX_NAME} characters.")
    if any(written.name == name for written in load_cases(root)):
        raise VinvError(f"{FILE_NAME} already has a case named {name!r}.", "Choose another name.")
    if any(MARK in text for text in (draft.path, draft.query, draft.headers, draft.body)):
        raise VinvError(
            f"{MARK} stands for a value that vinv did not keep.",
            'Type one in its place, or write {"$identity": "user password"}.',
        )
    file = (root / FILE_NAME).resolve()
    try:
        before = file.read_bytes() if file.exists() else f"version = {VERSION}\n".encode()
        newline = b"\r\n" if b"\r\n" in before else b"\n"
        after = before.rstrip(b"\r\n") + 2 * newline
        after += _as_toml(name, draft).replace(b"\n", newline)
        parse_cases(after)
        _replace(file, after)
    except OSError as error:
        raise VinvError(f"Cannot write {FILE_NAME}: {error.strerror}.") from None
    return FILE_NAME


def _as_toml(name: str, draft: CaseDraft) -> bytes:
    case: Table = {"name": name} | ({"service": draft.service} if draft.service else {})
    try:
        return tomlkit.dumps({"case": [case | {"step": [_step(draft)]}]}).encode()
    except ConvertError:
        raise VinvError("Only a JSON body can hold null.", "Leave that value out.") from None
    except UnicodeEncodeError:
        raise VinvError("TOML cannot hold half of a surrogate pair, but a JSON body can.") from None
    except RecursionError:
        raise VinvError("A value is nested too deeply.") from None


def _step(draft: CaseDraft) -> Table:
    step: Table = {"request": draft.request}
    if draft.identity != ANONYMOUS:
        step["as"] = draft.identity
    for key, text in (("path", draft.path), ("query", draft.query), ("headers", draft.headers)):
        if text.strip():
            step[key] = _object(key, text)
    if draft.encoding == "json":
        _parsed("body", text := draft.body.strip())  # kept as text, since TOML has no null
        step["json"] = tomlkit.string(text, literal=text.isprintable() and "'" not in text)
    elif draft.encoding == "raw":
        step["raw"] = draft.body
    elif draft.encoding != "none":
        step[draft.encoding] = _object("body", draft.body)
    elif draft.body.strip():
        raise VinvError("There is a body, but its kind is none.", "Choose its kind.")
    return step if draft.status is None else step | {"status": draft.status}


def _parsed(field: str, text: str) -> object:
    try:
        return json.loads(text)
    except ValueError as error:
        raise VinvError(f"The {field} field is not JSON: {error}.") from None


def _object(field: str, text: str) -> object:
    if not isinstance(value := _parsed(field, text), dict):
        raise VinvError(f'The {field} field must be a JSON object, such as {{"name": 1}}.')
    table = tomlkit.inline_table()
    table.update(value)
    return table


def _replace(file: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never half of one."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    draft.write_bytes(content)
    if file.exists():
        draft.chmod(file.stat().st_mode)
    draft.replace(file)
