"""`vinv top` beside one real `vinv run`."""

import os
import re
import signal

import pytest
from msgspec.structs import replace

from tests.cli.project import VINV
from tests.episodes.agents import EditingAgent
from tests.tui.pilot import piloted
from tests.tui.tally import AS_TEXT, GUARD, id_of, tally
from tests.tui.terminal import terminal
from vinv.actors.names import LEDGER
from vinv.ledger.ledger_reader import read_journal
from vinv.messages.episode import Grant, PilotStatus, Stall
from vinv.messages.jobs import SaveEpisode
from vinv.operations import episodes, findings, journal
from vinv.operations.client import any_host
from vinv.operations.fix import new_episode
from vinv.workspace.layout import Workspace

IDLE = "Idle until you save a file."


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with tally(tmp_path_factory.mktemp("top")) as project, project.running("--seed", "1") as host:
        project.wait_for_output("Found 2 defects")
        yield project
        assert host.poll() is None


def test_in_a_terminal_without_colour_a_killed_actor_is_seen_to_restart(project):
    with terminal([*VINV, "top"], project.root, NO_COLOR="1") as top:
        running = r"tracer +● running +(\d+) +(\d+)"
        pid, restarts = map(int, top.wait_for(lambda screen: re.search(running, screen)).groups())
        assert pid == project.actors()["tracer"]["pid"]
        os.kill(pid, signal.SIGKILL)
        again = rf"tracer +● running +(?!{pid} )(\d+) +{restarts + 1} .*SIGKILL"
        successor = int(top.wait_for(lambda screen: re.search(again, screen))[1])

        top.press("3")
        listed = top.wait_for(lambda screen: re.findall(r"✗ open +(\w+)", screen))
        top.press("Home" if listed[0] == "ValueError" else "End")
        top.wait_for(f"ValueError: {AS_TEXT}")
        assert "taken" not in top.tmux("display-message", "-p", "#{pane_title}")
        assert not re.search(r"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9\d|10\d)[;m]", top.screen(styled=True))

        top.press("q")
        top.wait_for("exit code 0")
    assert project.actors()["tracer"]["pid"] == successor


def test_without_a_terminal_it_says_what_to_use(project):
    done = project.vinv("top")
    assert done.returncode == 2 and "vinv status --json" in done.stderr


@pytest.mark.anyio
async def test_r_restarts_an_actor_once_confirmed_and_replays_a_finding(project):
    finding = id_of(project, "ZeroDivisionError")
    async with piloted(project.root) as top:
        await top.until(IDLE)
        await top.select("1", "ledger")
        assert "r" not in top.app.screen.active_bindings

        await top.select("1", "watchdog")
        before = project.actors()["watchdog"]["pid"]
        await top.answer("r", "Restart watchdog?", "n")
        await top.until(IDLE)
        assert f" {before} " in top.screen()
        await top.answer("r", "Restart watchdog?", "y")
        await top.until(lambda: re.search(rf"watchdog +● running +(?!{before} )\d", top.screen()))

        await top.select("3", finding)
        await top.press("r")
        assert (await top.notice()).startswith(f"{finding} still fails")


@pytest.mark.anyio
async def test_a_fix_is_made_disputed_and_reverted(project, tmp_path):
    agent = EditingAgent(tmp_path / "agent", f"edit{GUARD}")
    async with piloted(project.root, agent_command=agent.command, look_every_s=1) as top:
        await top.select("3", id_of(project, "ZeroDivisionError"))
        await top.answer("f", "gets the evidence", "y")
        await top.until("▶ fixing")
        await top.answer("q", "Leaving stops what you started here", "n")
        episode, said = (await top.notice()).split(": ", 1)
        assert said.startswith("verified") and GUARD[1] in (project.root / "app.py").read_text()

        await top.select("4", episode)
        await top.until("Attempt 1: verified")
        await top.answer("d", "What is wrong", "enter")
        assert "needs grounds" in await top.notice()
        await top.answer("d", "What is wrong", *"422", "enter")
        assert (await top.notice()).startswith(f"{episode}: reopened")
        await top.until("disputed 422")
        await top.answer("f", "gets the evidence", "escape")

        await top.answer("u", "undoes its changes to app.py", "y")
        assert (await top.notice()).startswith(f"{episode}: reverted")
    assert project.git("status", "--porcelain") == "" and len(agent.prompts) == 1


@pytest.mark.anyio
async def test_a_stall_is_answered_and_budget_is_granted(project):
    workspace = Workspace.holding(project.root)
    stalled = new_episode(findings.find(workspace, id_of(project, "ValueError")))
    stalled = replace(stalled, state="stalled", stall=Stall(1, "the same diff", "It is stuck."))
    async with any_host(workspace, "fix") as host:
        await host.tell(LEDGER, SaveEpisode(stalled))
    async with piloted(project.root) as top:
        await top.until(f"{stalled.id} has stalled. To answer")
        await top.select("4", stalled.id)
        await top.answer("a", "go on", "y")
        await top.until("A hint for the agent")
        await top.press(*"int", "enter")
        assert "You said to go on" in await top.notice()
        assert episodes.find_episode(workspace, stalled.id).guidance == "int"

        await top.answer("b", "Attempts each", "0", "enter")
        assert "Give 1 to 100" in await top.notice()
        await top.answer("b", "Attempts each", *"5x", "enter")
        assert "5 attempts" in await top.notice() and episodes.course(workspace).attempts == 5

        spent = PilotStatus("out-of-budget", 4, 4, os.getpid())
        await journal.append(workspace, episodes.PILOT, spent)
        await top.until("Auto-Pilot is out of budget")
        await top.answer("b", "has used 4 of 4 attempts", "2", "enter")
        assert "2 more attempts" in await top.notice()
        assert read_journal(workspace, episodes.GRANTS, Grant) == [Grant(2)]
        await journal.append(workspace, episodes.PILOT, replace(spent, state="stopped"))
