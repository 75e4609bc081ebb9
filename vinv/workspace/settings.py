"""Read `vinv.toml`, or `[tool.vinv]` in `pyproject.toml`."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec

from vinv.messages.errors import VinvError
from vinv.messages.settings import SETTINGS_VERSION, Section, ServiceSettings, Settings
from vinv.workspace.layout import Workspace

SETTINGS_FILE = "vinv.toml"
MAX_SETTINGS_BYTES = 1_000_000


def load_settings(workspace: Workspace) -> Settings:
    found = _find_table(workspace.root)
    if found is None:
        return Settings()
    file, table = found
    try:
        _check_version(table)
        settings: Settings = _convert(table, Settings, "")
    except VinvError as error:
        raise VinvError(f"{file.name}: {error.problem}", error.next_step) from None
    return settings


def settings_file(workspace: Workspace) -> Path | None:
    """The file whose settings apply, if any does."""
    found = _find_table(workspace.root)
    return found[0] if found else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The next step for a name that is not one of `choices`."""
    known = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    if nearest:
        return f"Did you mean `{known[nearest[0]]}`?"
    return f"Choose from: {', '.join(sorted(known.values()))}."


def read_text(file: Path) -> str:
    """A settings file of any kind, or an error that names it."""
    try:
        if file.stat().st_size > MAX_SETTINGS_BYTES:
            raise VinvError(f"{file} is larger than 1 MB.", "A settings file may not be.")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise VinvError(f"Cannot read {file}: {error.strerror}.", "Make it readable.") from error
    except UnicodeDecodeError as error:
        raise VinvError(f"{file} is not UTF-8 text.", "Save it as UTF-8.") from error
    if "\0" in text:
        raise VinvError(f"{file} holds NUL bytes.", "Save it as UTF-8.")
    return text


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise VinvError(f"{file} is not valid TOML: {error}.", "Correct that line.") from error


def _find_table(root: Path) -> tuple[Path, object] | None:
    own, pyproject = root / SETTINGS_FILE, root / "pyproject.toml"
    if own.exists():
        document = read_toml(own)
        # A section moved over from pyproject.toml often keeps its heading.
        moved = _vinv_section(document) if len(document) == 1 else None
        return own, document if moved is None else moved
    section = _vinv_section(read_toml(pyproject)) if pyproject.is_file() else None
    return None if section is None else (pyproject, section)


def _vinv_section(document: dict[str, Any]) -> object:
    return _entry(_entry(document, "tool"), "vinv")


def _entry(table: object, key: str) -> object:
    entries = table.items() if isinstance(table, dict) else ()
    return next((value for name, value in entries if name.lower() == key), None)


def _check_version(table: object) -> None:
    version = _entry(table, "version")
    if isinstance(version, int) and version != SETTINGS_VERSION:
        raise VinvError(
            f"this is version {version} of the settings; this vinv reads {SETTINGS_VERSION}.",
            f"Upgrade vinv, or set `version = {SETTINGS_VERSION}`.",
        )


def _convert(value: object, kind: Any, path: str) -> Any:
    """Walks the tables itself, so that an error can give the whole name of its key."""
    if isinstance(kind, type) and issubclass(kind, Section):
        return _convert_section(_table(value, path), kind, path)
    if get_origin(kind) is dict:
        inner = get_args(kind)[1]
        return {
            name: _convert(_as_text(item) if inner is str else item, inner, f"{path}.{name}")
            for name, item in _table(value, path).items()
        }
    if get_origin(kind) is tuple and isinstance(value, list):
        inner = get_args(kind)[0]
        return tuple(_convert(item, inner, f"{path}[{n}]") for n, item in enumerate(value))
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        expected = str(error).replace(" | null", "")
        raise VinvError(f"`{path}`: {expected}.", "See docs/settings.md for each key.") from None


def _convert_section(table: dict[str, object], kind: type[Section], path: str) -> Section:
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    values = {}
    for written, value in table.items():
        key = written.strip().lower().replace("_", "-")
        where = f"{path}.{written}".lstrip(".")
        if key not in fields:
            misplaced = kind is Settings and key in ServiceSettings.__struct_encode_fields__
            hint = "It belongs under `[services.NAME]`." if misplaced else suggest(key, fields)
            raise VinvError(f"unknown key `{where}`.", hint)
        if fields[key].name in values:
            raise VinvError(f"`{where}` is set twice, in two spellings.", "Remove one.")
        values[fields[key].name] = _convert(value, fields[key].type, where)
    try:
        return kind(**values)
    except ValueError as error:
        raise VinvError(f"`{path}`: {error}.", "See docs/settings.md for each key.") from None


def _table(value: object, path: str) -> dict[str, object]:
    if not isinstance(value, dict):
        name = path or "tool.vinv"
        raise VinvError(f"`{name}` must be a table.", "See docs/settings.md for an example.")
    return value


def _as_text(value: object) -> object:
    """`DEBUG = true` and `PORT = 5432` mean the text that they spell."""
    return str(value).lower() if isinstance(value, int) else value
