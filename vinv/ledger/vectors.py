"""`vectors.db`: one vector for each content hash in the index. The embedder alone writes it."""

import ctypes
import functools
import json
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from vinv.ledger.store import BUSY_TIMEOUT_S, Schema, explained, migrate, reading
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace

# The table `vectors` is made with the first row, since its width is the model's.
_VERSION_1 = """
CREATE TABLE state (fingerprint TEXT NOT NULL);   -- of the model and recipe behind every vector
INSERT INTO state VALUES ('');
CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,         -- the rowid in `vectors`
    content_hash TEXT NOT NULL UNIQUE
)
"""

SCHEMA = Schema((_VERSION_1,), loss="nothing but the time to embed again")
FLOAT_BYTES = 4
MAPPED_BYTES = 1 << 30
_CAN_LOAD_EXTENSIONS = hasattr(sqlite3.Connection, "enable_load_extension")
_AMONG = "IN (SELECT value FROM json_each(?))"


class VectorReader:
    """Vectors are unit-length float32, so a squared distance d is a cosine of 1 - d / 2."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def is_of(self, fingerprint: str) -> bool:
        """Whether there are vectors, and they were made that way."""
        return bool(
            self._db.execute("SELECT fingerprint = ? FROM state", (fingerprint,)).fetchone()[0]
        )

    def hashes(self) -> set[str]:
        return {row[0] for row in self._db.execute("SELECT content_hash FROM contents")}

    def nearest(self, vector: bytes, limit: int) -> dict[str, float]:
        """Content hashes with their cosines."""
        query = (
            "WITH near AS MATERIALIZED"
            " (SELECT rowid AS id, distance FROM vectors WHERE embedding MATCH ? AND k = ?)"
            " SELECT content_hash, 1 - distance * distance / 2 FROM near JOIN contents USING (id)"
        )
        return dict(self._db.execute(query, (vector, limit)))

    def lacking(self, hashes: set[str]) -> set[str]:
        query = f"SELECT content_hash FROM contents WHERE content_hash {_AMONG}"
        return hashes - {row[0] for row in self._db.execute(query, (json.dumps(list(hashes)),))}


class VectorWriter(VectorReader):
    """Each method commits whole, so a kill anywhere is safe."""

    def add(self, fingerprint: str, content_hash: str, vector: bytes) -> None:
        """A new fingerprint replaces every vector of the old one."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if not self.is_of(fingerprint):
                self._start_afresh(fingerprint, len(vector) // FLOAT_BYTES)
            row = self._db.execute("INSERT INTO contents VALUES (NULL, ?)", (content_hash,))
            self._db.execute(
                "INSERT INTO vectors (rowid, embedding) VALUES (?, ?)", (row.lastrowid, vector)
            )

    def remove(self, hashes: Iterable[str]) -> None:
        with self._db:
            query = f"DELETE FROM contents WHERE content_hash {_AMONG} RETURNING id"
            for row in self._db.execute(query, (json.dumps(list(hashes)),)).fetchall():
                self._db.execute("DELETE FROM vectors WHERE rowid = ?", row)

    def _start_afresh(self, fingerprint: str, width: int) -> None:
        self._db.execute("DELETE FROM contents")
        self._db.execute("DROP TABLE IF EXISTS vectors")
        self._db.execute(f"CREATE VIRTUAL TABLE vectors USING vec0 (embedding float[{width}])")
        self._db.execute("UPDATE state SET fingerprint = ?", (fingerprint,))


@contextmanager
def read_vectors(workspace: Workspace) -> Iterator[VectorReader]:
    """One snapshot, whatever the embedder writes meanwhile. With no store, it is empty."""
    register_extension()
    with reading(workspace.vectors_db, SCHEMA) as db:
        _load_extension(db)
        db.execute(f"PRAGMA mmap_size = {MAPPED_BYTES}")  # a search reads every vector
        db.execute("BEGIN")
        yield VectorReader(db)


@contextmanager
def write_vectors(workspace: Workspace) -> Iterator[VectorWriter]:
    path = workspace.vectors_db
    register_extension()
    migrate(path, SCHEMA)
    with explained(path, SCHEMA), closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_S)) as db:
        _load_extension(db)
        db.execute("PRAGMA synchronous = NORMAL")
        yield VectorWriter(db)


def _load_extension(db: sqlite3.Connection) -> None:
    if _CAN_LOAD_EXTENSIONS:
        db.enable_load_extension(True)
        db.load_extension(_extension_path())
        db.enable_load_extension(False)


@functools.cache
def register_extension() -> None:
    """For a Python built without extension loading: SQLite then adds it to each new connection."""
    if _CAN_LOAD_EXTENSIONS:
        return
    extension = ctypes.CDLL(_extension_path() + (".dylib" if sys.platform == "darwin" else ".so"))
    sqlite = ctypes.CDLL(getattr(sys.modules["_sqlite3"], "__file__", None))
    register = getattr(sqlite, "sqlite3_auto_extension", None)
    if register is None or register(extension.sqlite3_vec_init) != sqlite3.SQLITE_OK:
        raise VinvError(
            "This Python's SQLite accepts no extensions.",
            "To search by meaning too, install vinv with a Python from uv, Homebrew or conda.",
        )


def _extension_path() -> str:
    import sqlite_vec  # type: ignore[import-untyped]

    return str(sqlite_vec.loadable_path())
