"""The list of transcripts, with their outcomes."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from vinv.deficits.transcripts.reading import read_transcript
from vinv.deficits.transcripts.turns import Transcript
from vinv.messages.deficits import Entry, Skipped
from vinv.messages.errors import VinvError
from vinv.workspace.settings import read_text

_SHAPE = 'Write it as [{"path": "run.json", "outcome": "win"}, ...]; an outcome is win or loss.'


@dataclass(frozen=True)
class Run:
    entry: Entry
    transcript: Transcript


def read_manifest(file: Path) -> list[Entry]:
    if file.is_dir():
        raise VinvError(f"{file} is a folder, and a manifest is a JSON file.", _SHAPE)
    try:
        rows = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise VinvError(f"{file} is not valid JSON: {error}.", _SHAPE) from error
    if not isinstance(rows, list) or not rows:
        raise VinvError(f"{file} does not hold a list of transcripts.", _SHAPE)
    entries = []
    for number, row in enumerate(rows, start=1):
        try:
            entries.append(msgspec.convert(_tidied(row), Entry))
        except (msgspec.ValidationError, UnicodeError) as error:
            raise VinvError(f"{file}, entry {number}: {error}.", _SHAPE) from error
    return entries


def read_runs(entries: Sequence[Entry], folder: Path) -> tuple[list[Run], list[Skipped]]:
    runs, skipped, seen = [], [], set()
    for entry in entries:
        try:
            file = folder / os.path.expanduser(entry.path.replace("\\", "/"))
            if (real := os.path.realpath(file)) in seen:
                raise VinvError("it is listed twice")
            seen.add(real)
            runs.append(Run(entry, read_transcript(file)))
        except ValueError:
            skipped.append(Skipped(entry.path, "that is not a file's name"))
        except VinvError as error:
            skipped.append(Skipped(entry.path, error.problem))
    return runs, skipped


def _tidied(row: object) -> object:
    """Letter case and stray spaces mean nothing, and a task may be a number."""
    if not isinstance(row, dict):
        return row
    scalars = {k: str(v).strip() if type(v) in (str, int) else v for k, v in row.items()}
    tidy = {key.strip().lower(): value for key, value in scalars.items() if value != ""}
    if isinstance(outcome := tidy.get("outcome"), str):
        tidy["outcome"] = outcome.lower()
    return tidy
