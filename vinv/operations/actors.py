"""One actor: restarting it, and reading its log."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from anyio import to_thread

from vinv.actors import names
from vinv.messages.control import Reset, Tail
from vinv.messages.errors import VinvError
from vinv.messages.jobs import JobActivity, ListJobs
from vinv.messages.monitor import LogEntry
from vinv.operations.client import inspect, visiting
from vinv.supervision.actor import Asker
from vinv.supervision.watchdog import INSPECTOR, Renew
from vinv.workspace.layout import Workspace
from vinv.workspace.logs import log_file

# Without these the command that holds the repo cannot go on.
PART_OF_THE_HOST = (INSPECTOR, names.LEDGER, names.LAUNCHER)
LOG_TAIL_BYTES = 256 * 1024
LOG_ENTRIES = 200
TAIL_S = 2.0


def is_restartable(name: str) -> bool:
    return not name.startswith("/") and name not in PART_OF_THE_HOST


def is_service(name: str) -> bool:
    return not name.startswith("/") and name not in names.ACTORS


async def restart(workspace: Workspace, name: str) -> None:
    """Also starts an actor that is idle or was given up. A service gets fresh data too."""
    if not is_restartable(name):
        raise VinvError(f"{name} is part of the host.", "Stop `vinv run` and start it again.")
    async with visiting(workspace) as host:
        if host is None:
            raise VinvError("vinv is not running in this repo.", "Start it with `vinv run`.")
        states = {actor.name: actor.state for actor in await inspect(host)}
        if name not in states:
            raise VinvError(f"{name} is no longer in the tree.")
        if is_service(name) and states[name] == "running":
            await _reset(host, name)
        await host.tell(INSPECTOR, Renew(name))


async def read_log(workspace: Workspace, name: str) -> list[LogEntry]:
    """Its own entries and the tree's about it, oldest first; then what a service has printed."""
    entries = await to_thread.run_sync(_logged, workspace, name)
    if is_service(name):
        with suppress(VinvError):  # it is between two lives
            async with visiting(workspace) as host:
                printed = await host.ask(name, Tail(), str, TAIL_S) if host else ""
                entries += map(LogEntry, printed.splitlines())
    return entries[-LOG_ENTRIES:]


async def _reset(host: Asker, service: str) -> None:
    jobs = await host.ask(names.LEDGER, ListJobs(), tuple[JobActivity, ...])
    if any(job.actor == names.EXERCISER for job in jobs):
        raise VinvError(
            f"{service} is being exercised, and a restart would look like a crash of your app.",
            "Wait for the job to end.",
        )
    await host.tell(service, Reset(), names.SERVICE_START_S)


def _logged(workspace: Workspace, name: str) -> list[LogEntry]:
    is_whole_tree = name in ("/", INSPECTOR)
    entries = [
        entry
        for child, entry in _entries(log_file(workspace, "root"), named=is_whole_tree)
        if is_whole_tree or child == name
    ]
    if name in names.ACTORS:
        entries += (entry for _, entry in _entries(log_file(workspace, name), named=False))
    return sorted(entries, key=lambda entry: entry.time)


def _entries(path: Path, *, named: bool) -> list[tuple[str, LogEntry]]:
    """Each with the child that it is about. A printed line takes the time of the entry above."""
    entries, time = [], ""
    for line in _tail(path):
        try:
            logged = msgspec.json.decode(line, type=dict[str, object])
        except msgspec.DecodeError:
            entries.append(("", LogEntry(line, time)))
            continue
        fields = {key: str(value) for key, value in logged.items() if value is not None}
        time, level = fields.pop("timestamp", time), fields.pop("level", "info")
        child, trace = fields.pop("child", ""), fields.pop("exception", "")
        event = fields.pop("event", "").replace("child ", f"{child} " if named else "")
        text = "  ".join([event, *(f"{key}={value}" for key, value in fields.items())])
        entries.append((child, LogEntry(f"{text}\n{trace}".strip(), time, level)))
    return entries


def _tail(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            return file.read().decode(errors="replace").splitlines()[bool(start) :]
    except OSError:
        return []
