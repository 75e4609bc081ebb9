"""The real embedder process, with the real model."""

import json
import os
import shutil
import signal
import subprocess
import sys

import anyio
import psutil
import pytest

from tests.cli.project import VINV, eventually
from tests.index.indexed import indexed
from tests.index.vectors.embedded import ANSWER, QUESTION, SHOP, embedded, row_ids, stored_vectors
from tests.mcp.support import call, client_for
from vinv.actors.names import WATCHING_COMMAND
from vinv.index.build import refresh
from vinv.operations.client import holding_repo
from vinv.operations.status import status
from vinv.workspace.lock import Held

STEPS = {"steps.py": "".join(f"def step_{n}(x):\n    return x + {n}\n" for n in range(80))}


def embedder_of(workspace):
    (actor,) = (each for each in anyio.run(status, workspace).actors if each.name == "embedder")
    return actor


def test_a_killed_embedder_redoes_no_row_and_ends_with_the_same_vectors(tmp_path, home):
    unbroken, broken = embedded(tmp_path / "unbroken", STEPS), indexed(tmp_path / "broken", STEPS)
    command = [*VINV, "index", "--json", "-C", broken.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as indexing:
        eventually(
            lambda: any(a.pid for a in anyio.run(status, broken).actors if a.name == "embedder")
        )
        victim = psutil.Process(embedder_of(broken).pid)
        eventually(lambda: row_ids(broken))
        victim.send_signal(signal.SIGSTOP)
        finished = row_ids(broken)
        threads = [thread.id for thread in victim.threads()] if sys.platform == "linux" else []
        niceness = max(os.getpriority(os.PRIO_PROCESS, id) for id in [victim.pid, *threads])
        victim.kill()
        report = json.loads(indexing.communicate()[0])

    assert niceness >= 10
    assert 0 < len(finished) < report["vectors"] == 81
    # Row ids are never used twice, so a row that was redone would have a new one.
    assert finished.items() <= row_ids(broken).items()
    assert sorted(row_ids(broken).values()) == list(range(1, 82))
    assert stored_vectors(broken) == stored_vectors(unbroken)


@pytest.mark.parametrize("run", ["run --once", WATCHING_COMMAND])
def test_indexing_gives_way_to_a_run_and_still_ends_with_every_vector(tmp_path, home, run):
    bulk = {f"wing/part_{n}.py": STEPS["steps.py"] for n in range(40)}
    workspace = indexed(tmp_path / "repo", STEPS | bulk)

    async def take_over():
        async with holding_repo(workspace, run):
            assert len(row_ids(workspace)) < 81 * 41
            shutil.rmtree(workspace.root / "wing")  # or the test would take minutes
            with pytest.raises(Held, match=f"vinv {run}"):
                async with holding_repo(workspace, "run --once"):
                    pass
            if run == WATCHING_COMMAND:  # which does not end first
                await anyio.to_thread.run_sync(indexing.wait)
            else:
                refresh(workspace)

    command = [*VINV, "index", "--json", "-C", workspace.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as indexing:
        eventually(lambda: row_ids(workspace))
        anyio.run(take_over)
        report = json.loads(indexing.communicate()[0])
    assert (indexing.returncode, report["vectors"]) == (0, 81)
    assert sorted(row_ids(workspace).values()) == list(range(1, 82))  # none was redone


@pytest.mark.anyio
async def test_under_a_live_run_a_saved_function_gets_its_vector(tmp_path, home):
    workspace = indexed(tmp_path / "repo", {"money.py": SHOP["money.py"]})

    async def vectors_reach(count):
        await anyio.to_thread.run_sync(eventually, lambda: len(row_ids(workspace)) == count)

    async with holding_repo(workspace, WATCHING_COMMAND):
        await vectors_reach(2)
        (workspace.root / "auth.py").write_text(SHOP["auth.py"])
        await vectors_reach(4)
        async with client_for(workspace.root) as client:
            answer = await call(client, "vinv_query", query=QUESTION, top_k=1)
    assert (answer["mode"], answer["results"][0]["symbol"]) == ("hybrid", ANSWER)
