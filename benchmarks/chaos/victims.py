"""What can be struck, and how. Every signal goes to a descendant of a command started here."""

import time
from contextlib import suppress
from dataclasses import dataclass

import anyio
import psutil

from tests.cli.project import is_alive
from vinv.actors import names
from vinv.messages.errors import VinvError
from vinv.operations.client import inspect, visiting
from vinv.supervision.errors import AskFailed
from vinv.supervision.router import Status
from vinv.supervision.watchdog import INSPECTOR, Kill
from vinv.workspace.layout import Workspace

ROOT, SERVICE, POSTGRES, AGENT = "root", "service", "postgres", "agent"
TASKS = (names.LEDGER, names.LAUNCHER, INSPECTOR)  # they share the root's process
WORKERS = tuple(name for name in names.ACTORS if name not in TASKS)
AGENT_MARK = "--as-the-agent"
PAUSE_S = 7.0  # longer than the watchdog bears a silence


@dataclass(frozen=True)
class Blow:
    victim: str
    freezes: bool

    def __str__(self) -> str:
        return f"{'freeze' if self.freezes else 'kill'} {self.victim}"


def present(root: psutil.Process, descendants: list[psutil.Process]) -> dict[Blow, list]:
    """The blows that could be dealt now, each with the processes that it could fall on."""
    found: dict[Blow, list[psutil.Process]] = {}
    for process in (root, *descendants):
        with suppress(psutil.Error):
            if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                continue
            if role := ROOT if process == root else _role(process):
                for freezes in (False, True):
                    found.setdefault(Blow(role, freezes), []).append(process)
    if any(blow.victim in WORKERS for blow in found):
        found |= {Blow(task, freezes=False): [root] for task in TASKS}
    return found


def _role(process: psutil.Process) -> str | None:
    words = process.cmdline()
    if "vinv.actors.worker" in words:
        return words[words.index("vinv.actors.worker") + 1]
    if AGENT_MARK in words:
        return AGENT
    if process.name() == POSTGRES:
        return POSTGRES if (parent := process.parent()) and parent.name() != POSTGRES else None
    return SERVICE if "flask" in words else None


def deal(blow: Blow, process: psutil.Process, workspace: Workspace) -> bool:
    """Whether it landed. What vinv cannot thaw or replace, its root and the agent, is thawed."""
    try:
        if blow.victim in TASKS:
            return anyio.run(_kill_task, workspace, blow.victim, process.pid)
        if not is_alive(process):
            return False
        process.suspend() if blow.freezes else process.kill()
    except psutil.NoSuchProcess:
        return False
    if blow.freezes and blow.victim in (ROOT, AGENT):
        time.sleep(PAUSE_S)
        with suppress(psutil.NoSuchProcess):
            process.resume()
    return True


async def _kill_task(workspace: Workspace, name: str, pid: int) -> bool:
    with suppress(VinvError):
        async with visiting(workspace) as host:
            if host and any(_is(each, name) and each.pid == pid for each in await inspect(host)):
                with suppress(AskFailed):  # the one that takes this message may be its victim
                    await host.tell(INSPECTOR, Kill(name, pid, "killed by scripts/chaos"))
                return True
    return False


def running_as(workspace: Workspace, name: str) -> int | None:
    """The pid of the worker that is taking messages under this name."""

    async def ask() -> int | None:
        async with visiting(workspace) as host:
            statuses = await inspect(host) if host else ()
        return next((each.pid for each in statuses if _is(each, name)), None)

    with suppress(VinvError):
        return anyio.run(ask)
    return None


def _is(status: Status, name: str) -> bool:
    return status.name == name and status.state == "running"
