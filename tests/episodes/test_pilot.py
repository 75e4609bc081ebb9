"""`vinv run --fix`, on an app that will not start and then has two defects."""

import json
import os
import pty
import subprocess

import pytest

from benchmarks.fixing import HONEST, VINV, Stock
from tests.episodes.agents import EditingAgent
from vinv.episodes.judge import Hearing
from vinv.episodes.proposal import may_serve, verdict
from vinv.messages.episode import CANNOT_START, Docket
from vinv.messages.finding import Finding
from vinv.workspace.layout import Workspace

CLOSED = (
    "import os\n\nif 'DOORS=open' not in map('='.join, os.environ.items()):\n    exit('Closed.')\n"
)
SETTINGS = '[services.app]\ncommand = "flask run --port {port}"\nenv = { DOORS = "open" }\n'
TURN = f"""
if "could not start" in prompt:
    Path("vinv.toml").write_text({SETTINGS!r})
else:
    edit(*{HONEST!r}["OverflowError" if "OverflowError" in prompt else "ZeroDivisionError"])
"""


def test_it_starts_the_app_asks_for_more_attempts_and_ends_green(tmp_path):
    stock = Stock(tmp_path / "stock").create()
    app = stock.root / "app.py"
    app.write_text(CLOSED + app.read_text())
    agent = EditingAgent(tmp_path / "agent", TURN)
    options = ["--agent-command", agent.command, "--fix-budget=2", "--budget=2", "--seed=1"]
    leader, terminal = pty.openpty()
    os.write(leader, b"many\n1\n")
    with subprocess.Popen(
        [*VINV, "run", "--fix", "--json", *options],
        cwd=stock.root,
        env=stock.env | {"TERM": "dumb"},
        stdin=terminal,
        stderr=terminal,
        stdout=subprocess.PIPE,
    ) as process:
        os.close(terminal)
        shown = " ".join(read_to_the_end(leader).split())
        report = json.load(process.stdout)
    assert process.returncode == 0, shown
    assert "The budget of 2 attempts is spent" in shown
    assert "Give a number" in shown
    assert "used 3 of 3 attempts. No defect is left open." in shown
    assert [finding["state"] for finding in report["findings"]] == ["fixed", "fixed"]
    assert "Closed." in agent.prompts[0]
    assert all(patched in app.read_text() for _, patched in HONEST.values())
    assert stock.git("status", "--porcelain") == " M app.py\n?? vinv.toml\n"


def test_it_says_that_it_leaves_a_finding_whose_episode_waits(tmp_path):
    stock, agent = Stock(tmp_path / "stock").create(), EditingAgent(tmp_path / "agent", "pass")

    def vinv(*arguments):
        command = [*VINV, *arguments, "--budget=2", "--seed=1"]
        return subprocess.run(
            command, cwd=stock.root, env=stock.env, capture_output=True, text=True
        )

    first = json.loads(vinv("run", "--once", "--json").stdout)["findings"][0]["id"]
    episode = json.loads(vinv("fix", first, "--pack", "--json").stdout)["episode"]
    told = vinv("run", "--fix", "--once", "--attempts=1", "--agent-command", agent.command).stderr
    assert told.count(f"Leaving {first}") == 1
    assert f"`vinv fix {episode} --check`" in " ".join(told.split())
    assert all(first not in prompt for prompt in agent.prompts)


def read_to_the_end(terminal):
    shown = b""
    with open(terminal, "rb", buffering=0) as stream:
        try:
            while chunk := stream.read(4096):
                shown += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    return shown.decode()


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"app.py": "pass"}, "only vinv.toml may be"),
        ({"vinv.toml": "[ignore]\nroutes = ['GET /']"}, "outside [services]"),
        ({"vinv.toml": "[services.app]\nskip = true"}, "`skip` or `disposable`"),
    ],
)
def test_a_proposal_may_only_say_how_to_start(tmp_path, files, told):
    base, candidate = tmp_path / "base", tmp_path / "candidate"
    for folder, own in ((base, {}), (candidate, files)):
        folder.mkdir()
        for name, text in ({"app.py": ""} | own).items():
            (folder / name).write_text(text)
    docket = Docket(Finding("abcdef", CANNOT_START, "app", ""), str(base), str(tmp_path), 0)
    ruling = verdict(Hearing(Workspace(base), docket), candidate)
    assert ruling.verdict == "rejected"
    assert told in ruling.gates[0].objections[0].detail


@pytest.mark.parametrize(
    ("file", "source", "expected"),
    [
        ("shop.py", "def make():\n    from flask import Flask", True),
        ("shop.py", "from aiohttp import ClientSession, web", True),
        ("shop.py", "from aiohttp import ClientSession", False),
        ("test_shop.py", "import flask", False),
    ],
)
def test_no_agent_is_sent_to_look_for_the_service_of_a_library(tmp_path, file, source, expected):
    (tmp_path / file).write_text(source)
    assert may_serve(tmp_path) == expected
