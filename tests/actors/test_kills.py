"""Whatever is killed, and whenever, nothing is lost, doubled or left running."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import psutil
import pytest

from tests.cli.project import Project, eventually, is_alive, open_sites
from vinv.actors.names import ACTORS
from vinv.ledger.ledger_reader import read_findings
from vinv.operations.status import status
from vinv.workspace.layout import Workspace

TICKER = """
import os, time

def tick(number):
    return number

count = 0
while not os.path.exists("stop"):
    for _ in range(500):
        count = tick(count) + 1
    time.sleep(0.01)
print(count)
"""


@pytest.fixture
def notes(tmp_path):
    project = Project("notes", tmp_path)
    # Slow answers make the pass long enough to strike in the middle of it.
    project.edit("notes.py", "import sqlite3", "import sqlite3, time")
    project.edit("notes.py", "    query =", "    time.sleep(0.02)\n    query =")
    return project


def actor(project, name):
    """Asked from this process: starting a command would take longer than some states last."""
    for each in anyio.run(status, Workspace(project.root)).actors:
        if each.name == name or (name == "service" and each.name not in ACTORS):
            return each if each.state == "running" and each.pid else None
    return None


def strike(project, name, blow=signal.SIGKILL):
    victim = eventually(lambda: actor(project, name))
    os.kill(victim.pid, blow)
    return victim


def wait_for_successor(project, name, victim):
    return eventually(lambda: (now := actor(project, name)) and now.pid != victim.pid and now)


@pytest.mark.parametrize(
    ("name", "blow"),
    [
        ("exerciser", signal.SIGKILL),
        ("exerciser", signal.SIGSTOP),
        ("tracer", signal.SIGKILL),
        ("watchdog", signal.SIGKILL),
        ("service", signal.SIGKILL),
    ],
)
def test_the_run_completes_with_each_finding_once(notes, name, blow):
    with notes.running("--budget", "40", "--seed", "1"):
        notes.wait_for_output("found ")
        victim = strike(notes, name, blow)
        assert "Watching for saves" not in notes.output.read_text(), "struck too late"
        notes.wait_for_output("Watching for saves")
        successor = wait_for_successor(notes, name, victim)
    report = notes.saved_report()
    assert open_sites(report) == notes.planted()
    assert {finding["repeats"] for finding in report["findings"]} == {"confirmed"}
    assert report["unchecked"] == []
    assert report["coverage"]["symbols_run"] == 5
    assert name == "service" or successor.restarts == 1


def test_spans_are_stored_once_however_often_the_tracer_is_killed(notes):
    (notes.root / "ticker.py").write_text(TICKER)
    with notes.running("--budget", "2"), ThreadPoolExecutor() as pool:
        notes.wait_for_output("Watching for saves")
        traced = pool.submit(notes.vinv, "trace", "--", sys.executable, "ticker.py")
        try:
            eventually(lambda: notes.json("runtime", "coverage-of", "tick")[1].get("calls"))
            for _ in range(4):
                wait_for_successor(notes, "tracer", strike(notes, "tracer"))
        finally:
            (notes.root / "stop").touch()
        calls_made = int(traced.result().stdout)
    assert notes.json("runtime", "coverage-of", "tick")[1]["calls"] == calls_made


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_root(notes, blow):
    with notes.running() as run:
        notes.wait_for_output("found ")
        family = psutil.Process(run.pid).children(recursive=True)
        assert len(family) >= 4
        os.killpg(run.pid, blow) if blow == signal.SIGINT else run.send_signal(blow)
        run.wait(60)
    eventually(lambda: not any(map(is_alive, family)), within_s=20)
    eventually(lambda: not list(notes.temporary.iterdir()), within_s=20)
    assert "Traceback" not in notes.output.read_text()


def test_the_next_run_carries_on_a_job_whose_root_was_killed(notes):
    order = ("--once", "--budget", "40")
    with notes.running(*order) as run:
        notes.wait_for_output("found ", times=3)
        run.kill()
    assert len(read_findings(Workspace(notes.root))) == 3
    done = notes.vinv("run", *order)
    assert "Resuming after" in done.stderr
    assert (done.returncode, open_sites(notes.saved_report())) == (1, notes.planted())
