"""Bringing `index.db` up to date with the files."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from vinv.index.linking import link
from vinv.index.outline import outline
from vinv.index.survey import Candidate, survey
from vinv.ledger.index_writer import IndexWriter, write_index
from vinv.messages.index import IndexedFile, Refreshed, SkipReason
from vinv.tracer.source import source_hash
from vinv.workspace.layout import Workspace

MAX_BYTES = 1_000_000
MINIFIED_LINE = 500  # bytes, on average
CRASHES_TO_SKIP = 3

_GENERATED_NAME = re.compile(r"[.-]min\.js$|\.bundle\.js$|_pb2(_grpc)?\.py$|\.pb\.go$")
_GENERATED_HEADER = re.compile(
    rb"(?im)^[ \t]*(?:#|//|/?\*).{0,200}(?:@generated|generated.{0,200}do not (?:edit|modify))"
)


def refresh(
    workspace: Workspace, rebuild: bool = False, advanced: Callable[[], None] = lambda: None
) -> Refreshed:
    """Safe to kill anywhere: each file commits alone, and the next call skips those that did."""
    found = survey(workspace.root)
    with write_index(workspace) as index:
        stored = index.files()
        gone = stored.keys() - found.files.keys()
        index.remove(stored if rebuild else gone)
        parsed = 0
        for path, candidate in found.files.items():
            before = None if rebuild else stored.get(path)
            if before is None or before.stamp != candidate.stamp:
                parsed += _update(index, workspace.root, path, candidate, before)
                advanced()
        if not index.is_linked:
            index.store_edges(link(index.symbols(), index.links(), advanced))
    return Refreshed(parsed, len(gone))


def _update(
    index: IndexWriter, root: Path, path: str, candidate: Candidate, before: IndexedFile | None
) -> bool:
    """Returns whether the file had to be parsed."""
    file = IndexedFile(path, candidate.stamp, candidate.recipe, "")
    try:
        with (root / path).open("rb") as stream:
            source = stream.read(MAX_BYTES + 1)
    except OSError:
        index.store(replace(file, skipped="unreadable"), None)
        return False
    file = replace(file, source_hash=source_hash(source), skipped=_reason_to_skip(path, source))
    if before and (before.source_hash, before.recipe) == (file.source_hash, file.recipe):
        index.restamp(file)
        return False
    if not file.skipped and index.begin_parsing(path) >= CRASHES_TO_SKIP:
        file = replace(file, skipped="crashed-the-parser")
    if file.skipped:
        index.store(file, None)
        return False
    parsed = outline(path, candidate.module, source)
    index.store(replace(file, has_errors=parsed.has_errors), parsed)
    return True


def _reason_to_skip(path: str, source: bytes) -> SkipReason | None:
    if len(source) > MAX_BYTES:
        return "huge"
    if b"\0" in source[:2000]:
        return "binary"
    minified = len(source) > MINIFIED_LINE * (len(source.splitlines()) + 4)
    if minified or _GENERATED_NAME.search(path) or _GENERATED_HEADER.search(source[:1000]):
        return "generated"
    return None
