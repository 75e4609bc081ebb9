import sqlite3
from contextlib import closing

import pytest

from vinv.ledger.store import Schema, check_intact, migrate, reading
from vinv.messages.errors import VinvError

FIRST = Schema(("CREATE TABLE notes (text)",), loss="the notes")
SECOND = Schema((*FIRST.migrations, "ALTER TABLE notes ADD stars DEFAULT 3"), loss="the notes")


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "a folder? é#" / "store.db"
    path.parent.mkdir()
    migrate(path, FIRST)
    with closing(sqlite3.connect(path)) as db, db:
        db.executemany("INSERT INTO notes VALUES (?)", [("kept",)] * 2000)
    return path


def first_row(path, schema):
    with reading(path, schema) as db:
        return db.execute("SELECT * FROM notes").fetchone()


def test_an_older_store_reads_as_current_without_being_changed_and_migrates_whole(store):
    assert first_row(store, SECOND) == ("kept", 3)
    assert first_row(store, FIRST) == ("kept",)
    migrate(store, SECOND)
    assert first_row(store, SECOND) == ("kept", 3)


def test_a_migration_that_fails_leaves_the_old_version(store):
    broken = Schema((*FIRST.migrations, "DELETE FROM notes; NONSENSE"), loss="")
    with pytest.raises(VinvError):
        migrate(store, broken)
    assert first_row(store, FIRST) == ("kept",)


def test_a_missing_store_reads_as_empty_and_is_not_created(tmp_path):
    assert first_row(tmp_path / "none.db", SECOND) is None
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("opener", [migrate, first_row, check_intact])
def test_a_newer_store_is_refused_and_left_alone(store, opener):
    migrate(store, SECOND)
    before = store.read_bytes()
    with pytest.raises(VinvError, match="newer vinv"):
        opener(store, FIRST)
    assert store.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 500,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * 4096 + data[12288:],
        lambda data: data[:60] + bytes(4) + data[64:],
    ],
    ids=["overwritten", "cut short", "one bad page", "no version"],
)
def test_a_damaged_store_is_refused_and_left_alone(store, damage):
    damaged = damage(store.read_bytes())
    store.write_bytes(damaged)
    with pytest.raises(VinvError, match=r"(?s)is damaged.*losing the notes"):
        check_intact(store, FIRST)
    assert store.read_bytes() == damaged
