"""The schema of `index.db`, and reads of it. It holds names and words, but no source text."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import Any

import msgspec

from vinv.ledger.store import Schema, reading
from vinv.messages.index import CodeEdge, CodeSymbol, IndexedFile, Links
from vinv.workspace.layout import Workspace

_VERSION_1 = """
CREATE TABLE state (
    epoch INTEGER NOT NULL,
    linked_epoch INTEGER NOT NULL,       -- the epoch that `edges` is of
    parsing TEXT NOT NULL,               -- the file in hand, so that one that kills is known
    attempts INTEGER NOT NULL
);
INSERT INTO state VALUES (0, 0, '', 0);
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    stamp TEXT NOT NULL,
    recipe TEXT NOT NULL,
    source_hash TEXT NOT NULL,
    skipped TEXT,
    has_errors INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE links (file TEXT PRIMARY KEY, document BLOB NOT NULL);
CREATE TABLE symbols (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file TEXT NOT NULL,
    language TEXT NOT NULL,
    module TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    line INTEGER NOT NULL,
    first_line INTEGER NOT NULL,
    last_line INTEGER NOT NULL,
    content_hash TEXT NOT NULL,
    decorators TEXT NOT NULL,            -- with spaces between
    bare_name TEXT NOT NULL COLLATE NOCASE
);
CREATE INDEX symbols_by_file ON symbols (file);
CREATE INDEX symbols_by_name ON symbols (bare_name);
CREATE INDEX symbols_by_hash ON symbols (content_hash);
CREATE VIRTUAL TABLE words USING fts5 (name, context, prose, code, tokenize = 'porter unicode61');
CREATE TABLE edges (
    source INTEGER NOT NULL,
    target INTEGER NOT NULL,
    kind TEXT NOT NULL,
    line INTEGER NOT NULL,
    guessed INTEGER NOT NULL,
    PRIMARY KEY (source, target, kind)
) WITHOUT ROWID;
CREATE INDEX edges_by_target ON edges (target)
"""

SCHEMA = Schema((_VERSION_1,), loss="nothing but the time to index again")

_SYMBOLS = (
    "SELECT id, file, language, module, name, kind, line, first_line, last_line, content_hash,"
    " decorators FROM symbols"
)
_AMONG = "IN (SELECT value FROM json_each(?))"


class IndexReader:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @property
    def epoch(self) -> int:
        return int(self._db.execute("SELECT epoch FROM state").fetchone()[0])

    @property
    def is_linked(self) -> bool:
        """Whether the edges are those of today's symbols."""
        return bool(self._db.execute("SELECT linked_epoch = epoch FROM state").fetchone()[0])

    def stamps(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT path, stamp FROM files"))

    def files(self) -> dict[str, IndexedFile]:
        rows = self._db.execute("SELECT * FROM files ORDER BY path").fetchall()
        return {file.path: file for file in msgspec.convert(rows, list[IndexedFile], strict=False)}

    def symbols(self) -> list[CodeSymbol]:
        """Those of one file come together, in the order of its outline."""
        return self._symbols("ORDER BY id")

    def symbols_by_id(self, ids: Iterable[int]) -> dict[int, CodeSymbol]:
        return {s.id: s for s in self._symbols(f"WHERE id {_AMONG}", json.dumps(list(ids)))}

    def symbols_by_hash(self, hashes: Iterable[str]) -> list[CodeSymbol]:
        return self._symbols(f"WHERE content_hash {_AMONG}", json.dumps(list(hashes)))

    def symbols_named(self, bare_name: str) -> list[CodeSymbol]:
        """In any letter case."""
        return self._symbols("WHERE bare_name = ? ORDER BY file, line", bare_name)

    def links(self) -> dict[str, Links]:
        """Each file's imports and mentions, resolved or not."""
        decode = msgspec.msgpack.Decoder(Links).decode
        return {file: decode(blob) for file, blob in self._db.execute("SELECT * FROM links")}

    def edges(self) -> list[CodeEdge]:
        return self._edges("")

    def edges_into(self, ids: Iterable[int]) -> list[CodeEdge]:
        return self._edges(f"WHERE target {_AMONG}", json.dumps(list(ids)))

    def matching(
        self, terms: Sequence[str], weights: Sequence[float], limit: int
    ) -> list[tuple[int, float]]:
        """Ids and BM25 scores of symbols with any of `terms`, best first.

        `weights` has one number for each field of `Words`. A term is never read as FTS syntax.
        """
        if not terms:
            return []
        query = " OR ".join('"{}"'.format(term.replace('"', '""')) for term in terms)
        return self._db.execute(
            "SELECT rowid, -bm25(words, ?, ?, ?, ?) AS score FROM words WHERE words MATCH ?"
            " ORDER BY score DESC, rowid LIMIT ?",
            (*weights, query, limit),
        ).fetchall()

    def languages(self) -> dict[str, int]:
        query = "SELECT language, count(*) FROM symbols WHERE kind = 'module' GROUP BY 1"
        return dict(self._db.execute(query))

    def count_definitions(self) -> int:
        query = "SELECT count(*) FROM symbols WHERE kind != 'module'"
        return int(self._db.execute(query).fetchone()[0])

    def count_edges(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM edges").fetchone()[0])

    def _symbols(self, clause: str, *values: str) -> list[CodeSymbol]:
        rows: Iterable[Any] = self._db.execute(f"{_SYMBOLS} {clause}", values)
        return list(starmap(CodeSymbol, ((*row[:-1], tuple(row[-1].split())) for row in rows)))

    def _edges(self, clause: str, *values: str) -> list[CodeEdge]:
        rows = self._db.execute(f"SELECT * FROM edges {clause}", values).fetchall()
        return msgspec.convert(rows, list[CodeEdge], strict=False)


@contextmanager
def read_index(workspace: Workspace) -> Iterator[IndexReader]:
    """One snapshot, whatever the indexer writes meanwhile. With no store, it is empty."""
    with reading(workspace.index_db, SCHEMA) as db:
        db.execute("BEGIN")
        yield IndexReader(db)
