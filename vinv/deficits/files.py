"""The folder that a command writes its results to."""

import os
import tempfile
from pathlib import Path

import msgspec

from vinv.messages.errors import VinvError


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise VinvError(
            f"Cannot write in {folder}: {error.strerror}.", "Give --out a writable folder."
        ) from error
    return folder.resolve()


def write_json(file: Path, document: object) -> None:
    """A kill leaves the old file or the new, never part of one."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, prefix=".", delete=False) as draft:
        draft.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")
    os.replace(draft.name, file)
