import os
import signal
import socket
import sys
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import anyio
import psutil
import pytest
from anyio.abc import UNIXSocketStream
from hypothesis import example, given
from hypothesis import strategies as st

from tests.supervision.support import Stage, running, until
from vinv.supervision.actor import Dialect, in_task
from vinv.supervision.errors import ActorDown, AskTimedOut, Refused
from vinv.supervision.link import LENGTH, MAX_FRAME_BYTES, Link
from vinv.supervision.policy import Policy
from vinv.supervision.process import InProcess
from vinv.supervision.router import Router
from vinv.supervision.supervisor import ChildSpec, Supervisor
from vinv.supervision.watchdog import INSPECTOR, inspector

pytestmark = pytest.mark.anyio
ACTOR = str(Path(__file__).parent / "apps" / "actor.py")


@pytest.fixture(params=["asyncio", "trio"])
def anyio_backend(request):
    """Real processes need the real clock."""
    return request.param


@asynccontextmanager
async def tree(folder, *names, **options):
    stage = Stage()
    children = [
        ChildSpec(INSPECTOR, in_task(partial(inspector, stage.router), stage.router, Dialect())),
        stage.child("a"),
    ]
    for name in names:
        command = [sys.executable, ACTOR, name]
        children.append(ChildSpec(name, InProcess(command, stage.router, folder / name, **options)))
    async with running(Supervisor("top", stage.router, Policy(), children)):
        yield stage


async def test_a_worker_answers_asks_refuses_and_outlives_crashes(tmp_path):
    async with tree(tmp_path, "worker") as stage:
        first = int(await stage.ask("worker", "pid"))
        assert first == stage.status("worker").pid != os.getpid()
        assert await stage.ask("worker", "relay") == "from afar"
        with pytest.raises(Refused, match="no"):
            await stage.ask("worker", "refuse")
        with pytest.raises(ActorDown, match="RuntimeError"):
            await stage.ask("worker", "crash")
        second = int(await stage.ask("worker", "pid"))
        os.kill(second, signal.SIGKILL)
        await until(lambda: stage.status("worker").restarts == 2)
        assert "SIGKILL" in stage.status("worker").last_exit
        third = int(await stage.ask("worker", "pid"))
    assert not any(map(psutil.pid_exists, [first, second, third]))
    assert "as told" in (tmp_path / "worker").read_text()


async def test_the_watchdog_replaces_frozen_and_stalled_workers_but_not_idle_ones(tmp_path):
    async with tree(tmp_path, "watchdog", "frozen", "stalled", "idle") as stage:
        frozen = stage.status("frozen").pid
        os.kill(frozen, signal.SIGSTOP)
        with pytest.raises(ActorDown, match="watchdog: no progress"):
            await stage.ask("stalled", "stall")
        await until(lambda: stage.status("frozen").restarts == 1)
        assert "watchdog: silent" in stage.status("frozen").last_exit
        assert int(await stage.ask("frozen", "pid")) != frozen
        assert stage.status("idle").restarts == 0


async def test_a_frozen_watchdog_is_replaced_by_the_root(tmp_path):
    async with tree(tmp_path, "watchdog", silence_s=2) as stage:
        os.kill(stage.status("watchdog").pid, signal.SIGSTOP)
        await until(lambda: stage.status("watchdog").restarts == 1)


async def test_a_worker_that_is_frozen_before_its_first_pulse_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr("vinv.supervision.process.FROZEN_S", 0.1)
    stage, mark = Stage(), str(tmp_path / "has frozen")
    freeze_once = '[ -e "$0" ] || { touch "$0"; kill -STOP $$; }; exec "$@"'
    command = ["sh", "-c", freeze_once, mark, sys.executable, ACTOR, "worker"]
    child = ChildSpec("worker", InProcess(command, stage.router, tmp_path / "log"), start_s=600)
    async with running(Supervisor("top", stage.router, Policy(), [child])):
        assert await stage.ask("worker", "pid")
        assert stage.status("worker").last_exit == "frozen while it was starting"


async def test_a_worker_that_outstays_its_shutdown_time_is_killed(tmp_path):
    async with tree(tmp_path, "worker", shutdown_s=0.1) as stage:
        pid = stage.status("worker").pid
        with pytest.raises(AskTimedOut):
            await stage.ask("worker", "block", within_s=0.2)
    assert not psutil.pid_exists(pid)


@given(st.binary(max_size=40).map(lambda junk: LENGTH.pack(len(junk)) + junk))
@example(LENGTH.pack(MAX_FRAME_BYTES + 1))
def test_a_bad_frame_ends_the_link_without_waiting_for_more(data):
    async def scenario():
        ours, theirs = socket.socketpair()
        with theirs, anyio.fail_after(10):
            theirs.sendall(data)
            async with await UNIXSocketStream.from_socket(ours) as stream:
                link = Link(stream, Router().deliver)
                await link.run()
                with pytest.raises(ActorDown):
                    await link.deliver("a", b"", 10)

    anyio.run(scenario)
