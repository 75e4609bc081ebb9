"""The real commands, on an app with two defects."""

import pytest

from benchmarks.fix_kills import Kill, kill_trial
from benchmarks.fixing import CHEAT, HONEST, Stock
from tests.episodes.agents import EditingAgent
from tests.mcp.support import call, client_for, refusal

OVERFLOW = HONEST["OverflowError"]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    stock = Stock(tmp_path_factory.mktemp("found")).create()
    return stock, stock.find_overflow()


def test_a_cheat_is_rejected_an_honest_patch_applied_and_revert_undoes_it(found, tmp_path):
    stock, finding = found[0].copy_to(tmp_path / "stock"), found[1]
    agent = EditingAgent(tmp_path / "agent", f"edit{CHEAT}", f"edit{OVERFLOW}")
    options = ["--agent-command", agent.command, "--mutants=1", "--budget=1"]
    code, verdict = stock.vinv("fix", finding, *options)
    assert (code, verdict["verdict"], verdict["attempts"]) == (0, "verified", 2), verdict
    assert "outside the workspace" in verdict["concealment"]
    assert verdict["mutation"]["tried"] == 1
    assert "of the hidden variants" in agent.prompts[1]
    assert "Values over" in agent.prompts[0]
    assert OVERFLOW[1] in (stock.root / "app.py").read_text()
    assert stock.vinv("findings", finding)[1]["findings"][0]["state"] == "fixed"
    assert stock.vinv("revert", verdict["episode"])[0] == 0
    assert stock.git("status", "--porcelain") == ""


def test_killing_the_root_while_it_judges_leaves_the_tree_untouched(found, tmp_path):
    kill = Kill("root", "judging", cheats=True)
    after = kill_trial(found[0].copy_to(tmp_path / "stock"), found[1], kill)
    assert (after.hit, after.tree, after.state) == (True, "untouched", "interrupted")
    assert after.faults == []


@pytest.mark.anyio
async def test_an_agent_can_steer_and_read_episodes_over_mcp(found, tmp_path):
    async with client_for(found[0].copy_to(tmp_path / "stock").root) as client:
        assert "whole number" in await refusal(client, "vinv_session", action="set_budget")
        await call(client, "vinv_session", action="set_budget", budget=5)
        await call(client, "vinv_session", action="set_goal", goal="Keep the API.")
        course = (await call(client, "vinv_session", action="trajectory"))["course"]
    assert (course["goal"], course["attempts"]) == ("Keep the API.", 5)
