"""The one writer of `index.db`. Each method commits whole, so a kill anywhere is safe."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager

import msgspec
from msgspec.structs import astuple

from vinv.ledger.index import SCHEMA, IndexReader
from vinv.ledger.store import BUSY_TIMEOUT_S, explained, migrate
from vinv.messages.index import CodeEdge, IndexedFile, Outline
from vinv.workspace.layout import Workspace

_OF_FILE = "IN (SELECT id FROM symbols WHERE file = ?)"


class IndexWriter(IndexReader):
    def begin_parsing(self, path: str) -> int:
        """Returns how many attempts at this file have ended with the indexer's death."""
        with self._db:
            ((attempts,),) = self._db.execute(
                "UPDATE state SET attempts = iif(parsing = ?, attempts + 1, 0), parsing = ?"
                " RETURNING attempts",
                (path, path),
            ).fetchall()
        return int(attempts)

    def restamp(self, file: IndexedFile) -> None:
        with self._db:
            self._db.execute("UPDATE files SET stamp = ? WHERE path = ?", (file.stamp, file.path))

    def store(self, file: IndexedFile, outline: Outline | None) -> None:
        with self._db:
            self._delete(file.path)
            self._db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", astuple(file))
            if outline:
                self._insert(file.path, outline)
            self._db.execute("UPDATE state SET epoch = epoch + 1, parsing = ''")

    def remove(self, paths: Collection[str]) -> None:
        if paths:
            with self._db:
                for path in paths:
                    self._delete(path)
                self._db.execute("UPDATE state SET epoch = epoch + 1")

    def store_edges(self, edges: Collection[CodeEdge]) -> None:
        """Writes only the difference, which after one save is small."""
        stored, wanted = set(self._db.execute("SELECT * FROM edges")), set(map(astuple, edges))
        with self._db:
            self._db.executemany(
                "DELETE FROM edges WHERE source = ? AND target = ? AND kind = ?",
                [row[:3] for row in stored - wanted],
            )
            self._db.executemany(
                "INSERT INTO edges VALUES (?, ?, ?, ?, ?)", sorted(wanted - stored)
            )
            self._db.execute("UPDATE state SET linked_epoch = epoch")

    def _delete(self, path: str) -> None:
        self._db.execute(f"DELETE FROM words WHERE rowid {_OF_FILE}", (path,))
        self._db.execute(f"DELETE FROM edges WHERE source {_OF_FILE}", (path,))
        self._db.execute(f"DELETE FROM edges WHERE target {_OF_FILE}", (path,))
        self._db.execute("DELETE FROM symbols WHERE file = ?", (path,))
        self._db.execute("DELETE FROM links WHERE file = ?", (path,))
        self._db.execute("DELETE FROM files WHERE path = ?", (path,))

    def _insert(self, path: str, outline: Outline) -> None:
        self._db.execute(
            "INSERT INTO links VALUES (?, ?)", (path, msgspec.msgpack.encode(outline.links))
        )
        self._db.executemany(
            "INSERT INTO symbols VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(*astuple(s)[1:-1], " ".join(s.decorators), s.bare_name) for s in outline.symbols],
        )
        ids = self._db.execute("SELECT id FROM symbols WHERE file = ? ORDER BY id", (path,))
        self._db.executemany(
            "INSERT INTO words (rowid, name, context, prose, code) VALUES (?, ?, ?, ?, ?)",
            [(*row, *astuple(words)) for row, words in zip(ids, outline.words, strict=True)],
        )


@contextmanager
def write_index(workspace: Workspace) -> Iterator[IndexWriter]:
    path = workspace.index_db
    migrate(path, SCHEMA)
    with explained(path, SCHEMA), closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_S)) as db:
        db.execute("PRAGMA synchronous = NORMAL")
        yield IndexWriter(db)
