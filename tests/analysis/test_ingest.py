import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import anyio
import pytest

from tests.analysis.support import capture, finish, project, record
from vinv.analysis import chunks, ingest
from vinv.analysis.capture import read_captures
from vinv.analysis.coverage import gaps
from vinv.analysis.ingest import new_capture, open_ingester
from vinv.analysis.spans import Spans
from vinv.messages.errors import VinvError
from vinv.operations import runtime
from vinv.tracer import spool
from vinv.workspace.layout import Workspace

pytestmark = pytest.mark.anyio

CALLS_PER_RUN = 11
APP = {
    "app.py": """
        import sys
        from _vinv_probe import runs

        def leaf(n):
            return n

        def handler(n):
            total = 0
            for i in range(10):
                total += leaf(i)
            return total

        for n in range(int(sys.argv[1])):
            run = runs.begin(f"GET /{n % 3}")
            handler(n)
            run.end(n % 10 == 0, 500 if n % 10 == 0 else 200)
    """
}
INGEST_IN_SMALL_BATCHES = """
import os, pathlib, signal, sys, threading, anyio
from vinv.analysis import ingest
from vinv.workspace.layout import Workspace

async def main():
    async with ingest.open_ingester(Workspace(pathlib.Path(sys.argv[1]))) as ingester:
        await ingester.step()
        threading.Timer(float(sys.argv[3]), os.kill, (os.getpid(), signal.SIGKILL)).start()
        await ingester.finish(sys.argv[2])

ingest.BATCH = 50
anyio.run(main)
"""


def assert_whole(workspace, runs):
    with read_captures(workspace) as (stored,):
        spans = Spans(stored.stored)
        ended = list(spans.runs())
        assert sorted(run.run for _, run in ended) == list(range(1, runs + 1))
        for writer, run in ended[:: runs // 10]:
            root, *leaves = spans.tree(writer, run.run)
            assert [leaf["values"][0] for leaf in leaves] == list(range(10))
            assert {leaf["parent"] for leaf in leaves} == {root["id"]}
        kept = (stored.stored.chunk(c) for c, _ in stored.stored.chunks(chunks.ChunkKind.CALLS))
        assert sum(len(chunks.unpack_calls(data)) for data in kept) == runs * CALLS_PER_RUN
    answer = runtime.why_did_this_run(workspace, "leaf")
    assert (answer.calls, answer.capture.runs) == (runs * 10, runs)
    assert sum(trigger.runs for trigger in answer.triggers) == runs
    suspect = runtime.rank_suspects(workspace).suspects[0]
    assert (suspect.failed, suspect.passed) == (runs // 10, runs - runs // 10)
    assert not list(workspace.spools.iterdir())


@pytest.mark.parametrize("batch", [1, 7, 100_000])
def test_the_size_of_batches_changes_nothing(tmp_path, monkeypatch, batch):
    monkeypatch.setattr(ingest, "BATCH", batch)
    workspace = project(tmp_path, APP)
    capture(workspace, "app.py", "20")
    assert_whole(workspace, 20)
    chain = runtime.slice_of(workspace, "leaf").chains[0]
    assert [frame.symbol for frame in chain.frames] == ["app.handler", "app.leaf"]


def test_sigkill_at_any_moment_neither_loses_nor_repeats_a_span(tmp_path):
    workspace = project(tmp_path, APP)
    capture_id, _ = record(workspace, "app.py", "3000")
    delays, stored = random.Random(0), []
    for _ in range(10):
        arguments = [workspace.root, capture_id, str(delays.uniform(0, 0.03))]
        killed = subprocess.run([sys.executable, "-c", INGEST_IN_SMALL_BATCHES, *arguments])
        assert killed.returncode == -9
        stored.append(runtime.captures(workspace).captures[0].calls)
    assert 0 < stored[0] < stored[-1] < 3000 * CALLS_PER_RUN
    finish(workspace, capture_id)
    assert_whole(workspace, 3000)


async def test_two_ingesters_at_once_store_each_span_once(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "BATCH", 300)
    workspace = project(tmp_path, APP)
    capture_id, _ = record(workspace, "app.py", "1000")
    async with (
        open_ingester(workspace) as one,
        open_ingester(workspace) as other,
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(one.finish, capture_id)
        tasks.start_soon(other.finish, capture_id)
    assert_whole(workspace, 1000)


async def test_steps_make_a_live_capture_readable_and_then_write_nothing(tmp_path):
    workspace = project(tmp_path, APP)
    record(workspace, "app.py", "10")
    async with open_ingester(workspace) as ingester:
        assert await ingester.step() > 10 * CALLS_PER_RUN
        answer = runtime.coverage_of(workspace, "handler")
        assert (answer.calls, answer.capture.finished) == (10, False)
        with closing(sqlite3.connect(workspace.traces_db)) as db:
            version = db.execute("PRAGMA data_version").fetchone()
            assert await ingester.step() == 0
            assert db.execute("PRAGMA data_version").fetchone() == version


async def test_a_capture_whose_owner_died_is_finished_in_time(tmp_path, monkeypatch):
    workspace = project(tmp_path, {})
    monkeypatch.setattr(ingest, "ABANDONED_AFTER_S", -1)
    begin = (
        "import pathlib; from vinv.analysis.ingest import *\n"
        "new_capture(Workspace(pathlib.Path.cwd()), 'orphan', 'sleep')"
    )
    subprocess.run([sys.executable, "-c", begin], cwd=tmp_path, check=True)
    _, own_spool = new_capture(workspace, "own", "sleep")
    (workspace.spools / "left-over").mkdir()
    async with open_ingester(workspace) as ingester:
        await ingester.step()
    finished = {c.label: c.finished for c in runtime.captures(workspace).captures}
    assert finished == {"orphan": True, "own": False}
    assert list(workspace.spools.iterdir()) == [own_spool]


def test_only_the_newest_captures_are_kept_and_never_at_an_open_ones_expense(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "MAX_CAPTURES", 2)
    workspace = project(tmp_path, APP)
    still_open, _ = new_capture(workspace, "server", "serve")
    ids = [capture(workspace, "app.py", "1") for _ in range(3)]
    assert [c.id for c in runtime.captures(workspace).captures] == [ids[2], ids[1], still_open]
    with closing(sqlite3.connect(workspace.traces_db)) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%capture INTEGER%'")
        for (table,) in tables.fetchall():
            query = f"SELECT * FROM {table} WHERE capture NOT IN (SELECT key FROM captures)"
            assert db.execute(query).fetchall() == []


def test_past_the_size_cap_old_spans_go_but_counts_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "MAX_SPAN_BYTES", 100_000)
    workspace = project(tmp_path, APP)
    capture(workspace, "app.py", "1")
    capture(workspace, "app.py", "3000")
    with read_captures(workspace) as (only,):
        assert 0 < only.row.bytes <= 100_000
    answer = runtime.slice_of(workspace, "leaf")
    assert answer.calls == 30_000
    assert "outgrew the store" in answer.notes[0]


def test_dropped_records_are_counted_in_every_answer(tmp_path):
    workspace = project(tmp_path, APP)
    capture_id, written = record(workspace, "app.py", "3000", spool_limit=1 << 20)
    finish(workspace, capture_id)
    answer = runtime.coverage_of(workspace)
    assert answer.capture.dropped == written.dropped > 0
    assert f"dropped {written.dropped:,} records" in answer.notes[0]


@pytest.mark.parametrize("damage", [b"not a spool", b"vinvspl\0\x63" + bytes(200)])
def test_a_damaged_or_newer_spool_is_reported_and_costs_only_itself(tmp_path, damage):
    workspace = project(tmp_path, APP)
    capture_id, _ = record(workspace, "app.py", "10")
    (workspace.spools / capture_id / "0.0.spool").write_bytes(damage)
    finish(workspace, capture_id)
    answer = runtime.coverage_of(workspace, "handler")
    assert answer.calls == 10
    assert "damaged, or from another release" in answer.notes[0]
    assert gaps(workspace, capture_id) == [answer.notes[0]]


def test_records_that_the_app_overwrote_break_no_query(tmp_path):
    original = project(tmp_path / "original", APP)
    capture_id, _ = record(original, "app.py", "20")
    for seed in range(10):
        workspace = Workspace(shutil.copytree(original.root, tmp_path / str(seed)))
        segment = min((workspace.spools / capture_id).glob("*.spool"))
        data, draw = bytearray(segment.read_bytes()), random.Random(seed).randrange
        for _ in range(300):
            data[draw(20 * spool.CALL.itemsize, 250 * spool.CALL.itemsize)] = draw(256)
        segment.write_bytes(data)
        finish(workspace, capture_id)
        for query in (runtime.values_of, runtime.slice_of, runtime.why_did_this_run):
            assert 100 < query(workspace, "leaf").calls <= 200
        assert runtime.rank_suspects(workspace).capture.id == capture_id


@pytest.mark.parametrize("said", ["newer vinv", "is damaged"])
def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path, said):
    workspace = project(tmp_path, APP)
    capture(workspace, "app.py", "1")
    if said == "newer vinv":
        with closing(sqlite3.connect(workspace.traces_db)) as db:
            db.execute("PRAGMA user_version = 99")
    else:
        workspace.traces_db.write_bytes(b"something else" * 1000)
    before = workspace.traces_db.read_bytes()
    for use in (runtime.rank_suspects, lambda w: new_capture(w, "", ""), lambda w: finish(w, "")):
        with pytest.raises(VinvError, match=said):
            use(workspace)
    assert workspace.traces_db.read_bytes() == before


def test_damage_inside_a_chunk_is_explained(tmp_path):
    workspace = project(tmp_path, APP)
    capture(workspace, "app.py", "1")
    with closing(sqlite3.connect(workspace.traces_db)) as db, db:
        db.execute("UPDATE chunks SET data = zeroblob(length(data))")
    with pytest.raises(VinvError, match="is damaged"):
        runtime.slice_of(workspace, "leaf")


def test_credentials_in_a_command_are_not_stored(tmp_path):
    workspace = project(tmp_path, {})
    command = ["serve", "--password", "hunter2", "--token=hunter2", "pg://me:hunter2@db/x"]
    new_capture(workspace, "trace", command)
    assert runtime.captures(workspace).captures[0].command.startswith("serve --password ")
    assert not any(b"hunter2" in path.read_bytes() for path in workspace.state.glob("traces.db*"))
