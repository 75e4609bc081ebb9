"""Opening a versioned SQLite store: migrations, and refusing what must not be overwritten."""

import os
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiosqlite
import anyio

from vinv.messages.errors import VinvError

BUSY_TIMEOUT_S = 10


@dataclass(frozen=True)
class Schema:
    """`migrations[n]` takes a store from version n to n + 1. Released ones never change."""

    migrations: tuple[str, ...]
    loss: str  # what starting afresh costs the user

    @property
    def version(self) -> int:
        return len(self.migrations)


@asynccontextmanager
async def writing(path: Path, schema: Schema) -> AsyncIterator[aiosqlite.Connection]:
    """The store's one writer, in autocommit mode; group writes with `transaction`."""
    with explained(path, schema):
        migrate(path, schema)
        # Shielded: the connection's thread must be gone before the event loop is.
        with anyio.CancelScope(shield=True):
            db = await aiosqlite.connect(path, isolation_level=None, timeout=BUSY_TIMEOUT_S)
        try:
            await db.execute("PRAGMA synchronous = NORMAL")
            yield db
        finally:
            with anyio.CancelScope(shield=True):
                await db.close()


@asynccontextmanager
async def transaction(db: aiosqlite.Connection) -> AsyncIterator[None]:
    await db.execute("BEGIN IMMEDIATE")
    try:
        yield
    except Exception:
        await db.rollback()
        raise
    await db.commit()


@contextmanager
def reading(path: Path, schema: Schema) -> Iterator[sqlite3.Connection]:
    """A read-only view at today's version. A store that does not exist yet reads as empty."""
    with explained(path, schema), closing(_read_only(path)) as db:
        version = _version(db, path, schema)
        if version == schema.version:
            yield db
            return
        with closing(sqlite3.connect(":memory:")) as upgraded:
            db.backup(upgraded)
            _upgrade(upgraded, schema, version)
            yield upgraded


def migrate(path: Path, schema: Schema) -> None:
    """Create or upgrade the store. Each step commits whole, so a kill leaves a valid version."""
    with explained(path, schema), closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_S)) as db:
        version = _version(db, path, schema)
        db.execute("PRAGMA journal_mode = WAL")
        _upgrade(db, schema, version)


def _read_only(path: Path) -> sqlite3.Connection:
    if not path.exists():
        return sqlite3.connect(":memory:")
    # Even a reader makes WAL's two files. If it cannot and there are none, nobody is writing.
    is_sealed = not (os.access(path.parent, os.W_OK) or os.path.exists(f"{path}-wal"))
    address = f"{path.absolute().as_uri()}?mode=ro&immutable={is_sealed:d}"
    return sqlite3.connect(address, uri=True, timeout=BUSY_TIMEOUT_S)


def _version(db: sqlite3.Connection, path: Path, schema: Schema) -> int:
    version, has_tables = db.execute(
        "SELECT user_version, EXISTS (SELECT 1 FROM sqlite_master) FROM pragma_user_version"
    ).fetchone()
    if version > schema.version:
        raise VinvError(
            f"{path} was written by a newer vinv (format {version}; this one reads up to "
            f"{schema.version}). It was left as it is.",
            "Upgrade vinv to open it.",
        )
    if version <= 0 and has_tables:
        raise sqlite3.DatabaseError("not one of vinv's stores")
    return int(version)


def _upgrade(db: sqlite3.Connection, schema: Schema, version: int) -> None:
    for number, script in enumerate(schema.migrations[version:], start=version + 1):
        db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT;")


@contextmanager
def explained(path: Path, schema: Schema) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise VinvError(
            f"Cannot use {path}: {error}.", "Check its permissions and the free disk space."
        ) from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:  # its subclasses are faults in vinv's SQL
            raise
        raise damaged(path, schema, error) from error


def damaged(path: Path, schema: Schema, cause: Exception | str) -> VinvError:
    return VinvError(
        f"{path} is damaged ({cause}). It was left as it is.",
        f"Restore it from a backup, or move it away to start afresh, losing {schema.loss}.",
    )


def check_intact(path: Path, schema: Schema) -> None:
    """Read every page before anything is written. For small stores only."""
    with reading(path, schema) as db:
        (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise damaged(path, schema, verdict.splitlines()[-1])
