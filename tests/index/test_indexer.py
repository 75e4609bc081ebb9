"""The real indexer process, through the CLI and the MCP server."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import anyio
import psutil
import pytest

from tests.cli.project import VINV, Project, eventually
from tests.index.indexed import indexed, symbols_of
from tests.mcp.support import call, client_for, refusal, result_of
from vinv.learning.records import REWARDS
from vinv.ledger.index import read_index
from vinv.ledger.ledger_reader import read_journal
from vinv.messages.index import Reward
from vinv.operations.status import status
from vinv.workspace.layout import Workspace

FILES = 150


def actors(workspace):
    return {actor.name: actor for actor in anyio.run(status, workspace).actors}


def finished(workspace):
    with read_index(workspace) as index:
        return len(index.stamps())


def contents(workspace):
    tables = ("symbols", "words", "edges", "links")
    with closing(sqlite3.connect(workspace.index_db)) as db:
        return [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


def test_a_killed_indexer_redoes_no_file_and_ends_with_the_same_index(tmp_path):
    body = "".join(f"def step_{n}(x):\n    return before(x) + {n}\n" for n in range(30))
    files = {f"m{n}.py": f"from m{n - 1} import step_0 as before\n{body}" for n in range(FILES)}
    unbroken = indexed(tmp_path / "unbroken", files)
    ignore = shutil.ignore_patterns(".vinv")
    broken = Workspace(shutil.copytree(unbroken.root, tmp_path / "broken", ignore=ignore))

    command = [*VINV, "search", "m7.step_3", "--json", "-C", broken.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as searching:
        victim = eventually(lambda: actors(broken)["indexer"].pid)
        assert actors(broken)["exerciser"].state == "idle"
        eventually(lambda: finished(broken))
        os.kill(victim, signal.SIGKILL)
        assert 0 < finished(broken) < FILES
        answer = json.loads(searching.stdout.read())

    assert searching.returncode == 0
    first = answer["results"][0]
    assert (first["file"], first["line"], first["symbol"]) == ("m7.py", 8, "m7.step_3")
    assert answer["epoch"] == FILES  # it rises each time that a file is stored
    assert contents(broken) == contents(unbroken)
    assert "SIGKILL" in (broken.logs / "root.log").read_text()


def test_a_live_run_follows_saves_at_low_priority(tmp_path):
    notes = Project("notes", tmp_path)
    workspace = Workspace(notes.root)
    with notes.running("--budget=1"):
        eventually(lambda: "notes" in symbols_of(workspace))
        indexer = actors(workspace)["indexer"]
        assert indexer.supervisor == "/index"
        assert psutil.Process(indexer.pid).nice() >= min(19, psutil.Process().nice() + 10)
        (notes.root / "web").mkdir()
        (notes.root / "web/app.ts").write_text("export function first() {}\n")
        eventually(lambda: "web.app.first" in symbols_of(workspace))
        (notes.root / "web/app.ts").write_text("export function second() {}\n")
        eventually(lambda: "web.app.second" in symbols_of(workspace))
        assert "web.app.first" not in symbols_of(workspace)


@pytest.mark.anyio
async def test_an_agent_indexes_queries_and_gives_feedback(tmp_path):
    (tmp_path / "pay.py").write_text("def refund_order(order): ...\n")
    async with client_for(tmp_path, env={"VINV_LEARN": "on"}) as client:
        built = await result_of(client, await call(client, "vinv_index", wait=0))
        assert (built["files"], built["symbols"]) == (1, 1)
        answer = await call(client, "vinv_query", query="refunding zebra orders")
        assert [hit["symbol"] for hit in answer["results"]] == ["pay.refund_order"]
        decision = {"decision_id": answer["vinv_decision_id"]}

        assert "out of range" in await refusal(client, "vinv_feedback", **decision, reward=5)
        assert "No query" in await refusal(client, "vinv_feedback", decision_id="x", reward=1)
        indexed(tmp_path, {"more.py": ""})
        said = await call(client, "vinv_feedback", **decision, reward=1, outcome="token=zebra")
        assert said["stored"] and "late" in said["note"]
        again = await call(client, "vinv_feedback", **decision, reward=-1)
        assert (again["stored"], again["reward"]) == (False, 1) and "already" in again["note"]

    workspace = Workspace(tmp_path)
    (reward,) = read_journal(workspace, REWARDS, Reward)
    assert (reward.reward, reward.late, reward.decision.symbols) == (1, True, ("pay.refund_order",))
    kept = [path for path in workspace.state.rglob("*") if path.is_file()]
    assert not [path for path in kept if b"zebra" in path.read_bytes()]


def test_the_commands_for_a_person(tmp_path):
    def vinv(*arguments):
        return subprocess.run([*VINV, *arguments], cwd=tmp_path, capture_output=True, text=True)

    empty = vinv("index")
    assert empty.returncode == 2 and "There is no Python" in empty.stdout
    indexed(tmp_path, {"a.py": "def paint():\n    return '\x1b[31m[bold]'\n", "a.min.js": ""})
    assert "Skipped 1 (generated): a.min.js" in vinv("index").stdout
    shown = vinv("search", "paint", "--limit", "5").stdout
    assert "a.paint  a.py:1" in shown and "\\x1b[31m[bold]" in shown
