"""Reads a transcript's file, whichever format it is in."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import zstandard

from vinv.deficits.transcripts import formats
from vinv.deficits.transcripts.turns import Call, Transcript, Turn
from vinv.messages.errors import VinvError

LARGEST_FILE = 100 << 20


def read_transcript(file: Path) -> Transcript:
    """Raises an error whose problem says what is wrong, without naming the file."""
    try:
        documents = _documents(_text(file))
        turns = [turn for document in documents for turn in _turns(document)]
    except OSError as error:
        raise VinvError(f"cannot read it: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise VinvError("it is not UTF-8 text") from error
    except msgspec.ValidationError as error:
        raise VinvError(f"a field has the wrong shape: {error}") from error
    except (ValueError, RecursionError, zstandard.ZstdError) as error:
        raise VinvError(f"it is not JSON: {error}") from error
    if not any(turn.role == "assistant" for turn in turns):
        raise VinvError("it has no agent's turn, as `turns`, ATIF, Claude Code or Codex write one")
    ids = [str(document["runId"]) for document in documents if "runId" in document]
    return Transcript(tuple(_without(turns, [file.name, file.stem, *ids])))


def _text(file: Path) -> str:
    if not file.is_file():
        raise VinvError("there is no such file")
    with zstandard.open(file, "rb") if file.suffix == ".zst" else file.open("rb") as stream:
        data = stream.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise VinvError(f"it is larger than {LARGEST_FILE >> 20} MB")
    return data.decode("utf-8-sig")


def _documents(text: str) -> list[dict[str, object]]:
    """One document, or one a line. A killed agent leaves its last line unfinished."""
    try:
        documents = [json.loads(text)]
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        *whole, last = filter(str.strip, text.split("\n"))
        documents = list(map(json.loads, whole))
        with contextlib.suppress(ValueError):
            documents.append(json.loads(last))
    return [document for document in documents if isinstance(document, dict)]


def _turns(document: dict[str, object]) -> Iterator[Turn]:
    if "turns" in document:
        return formats.from_run(document)
    if "steps" in document:
        return formats.from_atif(document)
    return formats.from_codex(document) if "payload" in document else formats.from_claude(document)


def _without(turns: Sequence[Turn], names: Sequence[str]) -> Iterator[Turn]:
    """A run's name may tell its outcome, and may turn up in a path. A plain word is left alone."""
    telling = [name for name in names if re.search(r"[A-Za-z].*[\d_.-]|[\d_.-].*[A-Za-z]", name)]
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, telling))})(?![^\W_])")

    def clean(text: str) -> str:
        text = pattern.sub("[run]", text) if telling else text
        return text.encode(errors="replace").decode()

    for role, content, thinking, calls in turns:
        cleaned = tuple(Call(clean(call.name), clean(call.arguments)) for call in calls)
        yield Turn(role, clean(content), clean(thinking), cleaned)
