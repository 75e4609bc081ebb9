"""Real queries and feedback, through a real host and ledger."""

import json
import random
import subprocess
from types import SimpleNamespace

import anyio
import psutil
import pytest
from mcp import MCPError

from tests.index.indexed import indexed
from tests.mcp.support import VINV, call, client_for
from vinv.actors.names import INDEX_COMMAND
from vinv.learning import serving
from vinv.learning.records import REWARDS, read_policies
from vinv.ledger.ledger_reader import read_journal
from vinv.messages.errors import VinvError
from vinv.messages.index import Reward
from vinv.operations import search
from vinv.operations.client import any_host
from vinv.operations.feedback import feedback
from vinv.operations.learn import learning, learning_revision, reset
from vinv.workspace import decisions
from vinv.workspace.lock import last_holder

pytestmark = pytest.mark.anyio
SOURCE = "".join(f"def refund_{n}(order): ...\n" for n in "abcdefghijkl")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    rng = random.Random(0)
    monkeypatch.setattr(search, "random", SimpleNamespace(Random=lambda: rng))
    monkeypatch.delenv("VINV_LEARN")
    return indexed(tmp_path, {"pay.py": SOURCE})


async def ask(workspace, top_k=None):
    answer = await search.query(workspace, "refund", top_k)
    draw = decisions.recall(workspace, answer.vinv_decision_id).draw
    assert len(answer.results) == (draw.top_k if draw else top_k or 5)
    return answer.vinv_decision_id, draw


def vinv_learn(workspace, *options):
    return subprocess.check_output([*VINV, "learn", *options], cwd=workspace.root, text=True)


async def test_a_gain_is_promoted_and_rolled_back_when_it_turns_harmful(workspace):
    async def rate_until_it_changes(reward_for_ten):
        for _ in range(600):
            decision, draw = await ask(workspace)
            receipt = await feedback(workspace, decision, reward_for_ten * (draw.top_k == 10))
            if receipt.note:
                return receipt.note
        return "nothing changed"

    async with any_host(workspace, INDEX_COMMAND):
        before, _ = await ask(workspace)
        assert "10 results beat 5" in await rate_until_it_changes(1)
        retrieval = learning(workspace).retrieval
        assert (retrieval.promoted, retrieval.top_k, retrieval.canary) == (True, 5, 10)
        (workspace.root / "vinv.toml").write_text("learn = false\n")
        assert "resumes with 5 results and a canary of 10" in learning(workspace).retrieval.summary
        (workspace.root / "vinv.toml").unlink()
        assert serving.SUPERSEDED in (await feedback(workspace, before, 1)).note
        assert "3 negative rewards in a row" in await rate_until_it_changes(-1)
    told = vinv_learn(workspace)
    assert "became a canary" in told and "rolled back" in told and "Not enough data" in told
    assert not learning(workspace).retrieval.promoted


async def test_feedback_that_does_not_count_says_why(workspace):
    async with any_host(workspace, INDEX_COMMAND):
        counted, off, late = [(await ask(workspace))[0] for _ in range(3)]
        given, draw = await ask(workspace, top_k=5)
        assert draw is None and serving.NOT_DRAWN in (await feedback(workspace, given, 1)).note
        for reward in (1.01, float("nan")):
            with pytest.raises(VinvError, match="out of range"):
                await feedback(workspace, counted, reward)
        assert (await feedback(workspace, f" {counted.upper()}\n", 1)).note == ""

        (workspace.root / "vinv.toml").write_text("learn = false\n")
        assert "learning is off" in (await feedback(workspace, off, 1)).note
        assert (await ask(workspace))[1] is None and not learning(workspace).enabled
        (workspace.root / "vinv.toml").unlink()

        indexed(workspace.root, {"more.py": ""})
        assert serving.LATE in (await feedback(workspace, late, 1)).note
        retrieval = learning(workspace).retrieval
        assert (retrieval.rewards, retrieval.joined) == (4, 2)
        assert retrieval.left_out == {serving.NOT_DRAWN: 1, serving.LATE: 1}

        revision = learning_revision(workspace)
        await reset(workspace)
    assert learning(workspace).retrieval.joined == 0 and learning_revision(workspace) != revision
    assert [policy.event for policy in read_policies(workspace)] == ["reset"]


async def test_a_reward_is_stored_once_across_a_kill_and_a_race(workspace):
    def stored():
        return [reward.decision.id for reward in read_journal(workspace, REWARDS, Reward)]

    async def query_and_die(client):
        """It is killed as the host, with the reward not yet written."""
        ids.append((await call(client, "vinv_query", query="refund"))["vinv_decision_id"])
        async with decisions.one_at_a_time(workspace), anyio.create_task_group() as tasks:
            tasks.start_soon(lambda: rate(client, ids[-1]))
            while not (holder := last_holder(workspace)):
                await anyio.sleep(0.02)
            psutil.Process(holder.pid).kill()

    async def rate(client, decision):
        receipts.append(await call(client, "vinv_feedback", decision_id=decision, reward=1))

    ids, receipts = [], []
    async with client_for(workspace.root) as client:
        ids.append((await call(client, "vinv_query", query="refund"))["vinv_decision_id"])
        await rate(client, ids[0])
        with pytest.RaisesGroup(MCPError):
            await query_and_die(client)
    assert stored() == ids[:1]

    async with client_for(workspace.root) as client, anyio.create_task_group() as tasks:
        for decision in ids * 3:
            tasks.start_soon(rate, client, decision)
    assert stored() == ids and sum(receipt["stored"] for receipt in receipts) == 2
    retrieval = json.loads(vinv_learn(workspace, "--json"))["retrieval"]
    assert (retrieval["joined"], retrieval["promoted"]) == (2, False)
    assert "10 results: 2 joined samples, of 40 needed" in retrieval["reasons"]
