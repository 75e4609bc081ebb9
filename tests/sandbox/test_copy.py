import contextlib
import os
import sqlite3

import pytest

from vinv.messages.errors import VinvError
from vinv.sandbox import copy as copying
from vinv.sandbox.copy import Copy, Size, copy_database
from vinv.sandbox.view import mirrored


def take(root, files=()):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    copy = Copy(root, root.parent / "mirror", lambda: None)
    copy.take_repo()
    return copy, mirrored(copy.mirror, root)


def test_settings_are_copied_and_environments_only_lent(tmp_path):
    root = tmp_path / "repo"
    root.mkdir()
    os.mkfifo(root / "pipe")
    kept = [".env", "app/main.py", "env/settings.py", "données/é 1.txt"]
    lent = ["any name/pyvenv.cfg", "web/node_modules/x.js", "target/CACHEDIR.TAG"]
    copy, folder = take(root, [*kept, *lent, ".git/HEAD", ".vinv/ledger.db", "app/__pycache__/x"])
    assert {str(p.relative_to(folder)) for p in folder.rglob("*") if not p.is_dir()} == set(kept)
    assert set(copy.lent) == {(root / name).parent for name in lent}


def test_links_that_loop_or_lead_upwards_stay_in_the_mirror(tmp_path):
    root = tmp_path / "repo"
    root.mkdir()
    (tmp_path / "private").write_text("")
    targets = {"loop": "loop", "self": ".", "up": "..", "root": "/", "sockets": "/run"}
    for name, target in targets.items():
        (root / name).symlink_to(target)
    copy, folder = take(root)
    assert all(os.path.realpath(folder / name).startswith(str(copy.mirror)) for name in targets)
    assert copy.lent == copy.files == []


def test_a_repo_past_the_limit_is_refused_with_its_largest_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(copying, "LARGEST_REPO", Size(5, 1000))
    with pytest.raises(VinvError, match=r"limit is 5 files.* in photos"):
        take(tmp_path / "repo", ["main.py", *(f"photos/{n}.jpg" for n in range(6))])


def test_large_things_are_lent_but_a_large_database_is_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(copying, "LARGEST_FILE", 8)
    monkeypatch.setattr(copying, "LARGEST_LINKED_FOLDER", Size(0, 0))
    root, outside = tmp_path / "repo", tmp_path / "data"
    for folder in (root, outside):
        folder.mkdir()
    (outside / "one").write_text("")
    (root / "data").symlink_to(outside)
    copy, _ = take(root, ["weights.bin", "orders.sqlite3"])
    assert set(copy.lent) == {root / "weights.bin", outside}
    assert copy.files == [root / "orders.sqlite3"]


def test_rows_still_in_the_write_ahead_log_are_copied(tmp_path):
    root = tmp_path / "repo"
    root.mkdir()
    with contextlib.closing(sqlite3.connect(root / "store")) as live:
        live.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)")
        _, folder = take(root)
    assert sorted(os.listdir(folder)) == ["store", "store-wal"]
    with contextlib.closing(sqlite3.connect(folder / "store")) as twin:
        assert twin.execute("SELECT x FROM t").fetchall() == [(1,)]


def test_a_database_that_never_stops_changing_is_copied_whole(tmp_path, monkeypatch):
    source, target = str(tmp_path / "live.db"), str(tmp_path / "twin.db")
    copy_file = copying.copy_file
    with contextlib.closing(sqlite3.connect(source, isolation_level=None)) as live:
        live.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (x)")

        def copy_while_writing(*paths):
            copy_file(*paths)
            live.execute("INSERT INTO t VALUES (zeroblob(9000))")

        monkeypatch.setattr(copying, "copy_file", copy_while_writing)
        copy_database(source, target)
        rows = live.execute("SELECT count(*) FROM t").fetchall()
    with contextlib.closing(sqlite3.connect(target)) as twin:
        assert twin.execute("SELECT count(*) FROM t").fetchall() == rows != [(0,)]
