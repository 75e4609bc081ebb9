"""Add vinv's entry to one agent's settings file, or take it out."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from vinv.agents import json_text, toml_text
from vinv.agents.clients import SettingsFile
from vinv.agents.json_text import table
from vinv.messages.connect import Action
from vinv.messages.errors import VinvError

SERVER_NAME = "vinv"
MAX_BYTES = 32 * 1024 * 1024
BOM = "\ufeff"

Edit = Callable[[str], tuple[Action, str]]


def register(file: SettingsFile, command: Sequence[str] | None, *, dry_run: bool) -> Action:
    """Make the entry run `command`, or with None remove it."""
    return edit_file(file.path, lambda text: _edit(text, file, command), dry_run=dry_run)


def edit_file(file: Path, edit: Edit, *, dry_run: bool) -> Action:
    """The file is replaced atomically, and keeps its line ends, mode and owner."""
    try:
        path = Path(os.path.realpath(file))  # a link into a dotfiles repo stays a link
        original = _read(path)
        action, edited = _edit_as_saved(original, edit)
        if action != "unchanged" and not dry_run:
            if edited.strip() or file.is_symlink():
                _write(path, edited or "{}\n" * (file.suffix == ".json"))
            else:
                path.unlink()
    except UnicodeError as error:
        raise VinvError("It is not UTF-8 text.", "Save it as UTF-8 and try again.") from error
    except (ValueError, RecursionError) as error:
        raise VinvError(f"It does not parse: {error}.", "Correct it and try again.") from error
    except OSError as error:
        raise VinvError(f"{error.strerror}.", "Check it and its folder.") from error
    return action


def _read(path: Path) -> str:
    if not path.exists():
        return ""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise VinvError(f"It is not a file of at most {MAX_BYTES >> 20} MB.", "Edit it by hand.")
    return path.read_bytes().decode()


def _edit_as_saved(original: str, edit: Edit) -> tuple[Action, str]:
    text = original.removeprefix(BOM)
    newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
    action, edited = edit(text.replace(newline, "\n"))
    return action, BOM * original.startswith(BOM) + edited.replace("\n", newline)


def _edit(text: str, file: SettingsFile, command: Sequence[str] | None) -> tuple[Action, str]:
    syntax = toml_text if file.path.suffix == ".toml" else json_text
    servers = table(table(syntax.parse(text), "the document").get(file.table, {}), file.table)
    path = (file.table, SERVER_NAME)
    if command is None:
        if SERVER_NAME not in servers:
            return "unchanged", text
        edited = syntax.delete(text, path)
        only_ours = edited == json_text.put("", (file.table,), {}) and not file.path.is_symlink()
        return "removed", "" if only_ours else edited
    wanted = {"command": command[0], "args": list(command[1:])}
    if SERVER_NAME not in servers:
        return "added", syntax.put(text, path, file.extras | wanted)
    entry = table(servers[SERVER_NAME], ".".join(path))
    edited = text
    for key, value in wanted.items():  # what the user added to the entry stays
        if entry.get(key) != value:
            edited = syntax.put(edited, (*path, key), value)
    return "unchanged" if edited == text else "updated", edited


def _write(path: Path, text: str) -> None:
    if path.exists() and not path.stat().st_mode & 0o200:
        raise VinvError("It is read-only.", "Make it writable and try again.")
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as draft:
            draft.write(text.encode())
            draft.flush()
            os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, name)
            if os.geteuid() == 0:
                os.chown(name, path.stat().st_uid, path.stat().st_gid)
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)
