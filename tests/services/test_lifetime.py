"""However a world ends, it leaves no process and no folder."""

import concurrent.futures
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from tests.services.support import (
    available_tiers,
    call,
    eventually,
    has_ended,
    make_repo,
    make_world,
    processes_of,
    scratch_of,
    serving,
)
from vinv.messages.errors import VinvError
from vinv.messages.plan import PrepareStep

OWNER = """
import pathlib, signal, sys, time
from tests.services.support import call, make_world, scratch_of
signal.signal(signal.SIGINT, signal.default_int_handler)
world = make_world(pathlib.Path(sys.argv[1]))
world.start()
call(world, "daemonize")
print(scratch_of(world), flush=True)
time.sleep(600)
"""
ENDINGS = [(tier, signal.SIGKILL) for tier in available_tiers()]


@pytest.mark.parametrize(("tier", "ending"), [*ENDINGS, (available_tiers()[0], signal.SIGINT)])
def test_the_owners_end_is_the_worlds(tier, ending, tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, make_repo(tmp_path)],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "VINV_ISOLATION": tier},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as owner:
        try:
            scratch = Path(owner.stdout.readline().strip())
            running = processes_of(scratch)
            assert scratch.name.startswith("vinv-") and len(running) >= 3
        finally:
            os.killpg(owner.pid, ending)
    assert eventually(lambda: not scratch.exists() and all(map(has_ended, running)))


def test_a_world_outlives_the_thread_that_started_it(tmp_path):
    with make_world(make_repo(tmp_path)) as world:
        with concurrent.futures.ThreadPoolExecutor() as threads:
            threads.submit(world.start).result()
        assert call(world, "remember", 1) == [1]
        scratch = scratch_of(world)
        running = processes_of(scratch)
    assert not scratch.exists() and all(map(has_ended, running))
    assert not world.alive()


def test_closing_from_another_thread_ends_a_start(tmp_path):
    world = make_world(make_repo(tmp_path), prepare=(PrepareStep(("sleep", "600")),))
    preparing = threading.Event()
    with concurrent.futures.ThreadPoolExecutor() as threads:
        start = threads.submit(world.start, lambda step: "sleep" in step and preparing.set())
        assert preparing.wait(60)
        world.close()
        with pytest.raises(VinvError, match="api was stopped"):
            start.result()


@pytest.mark.parametrize("tier", [available_tiers()[0], "shim"])
def test_a_killed_keeper_is_an_error_and_leaves_nothing(tier, tmp_path, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", tier)
    with serving(make_repo(tmp_path)) as world:
        running = processes_of(scratch_of(world))
        next(p for p in psutil.Process(world.pid).parents() if "keeper" in str(p.cmdline())).kill()
        assert eventually(lambda: not world.alive())
        with pytest.raises(VinvError, match="jail has ended"):
            world.revive()
    assert eventually(lambda: all(map(has_ended, running)))
