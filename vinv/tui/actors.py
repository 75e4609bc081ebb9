"""The supervision tree, and an actor's log."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.console import RenderableType
from rich.text import Text

from vinv.actors import names
from vinv.messages.control import ActorStatus
from vinv.messages.jobs import JobActivity
from vinv.messages.monitor import LogEntry, Snapshot
from vinv.messages.text import count
from vinv.operations.actors import is_service
from vinv.supervision.watchdog import INSPECTOR
from vinv.tui.panel import Column, Row
from vinv.tui.text import (
    BAD,
    BLANK,
    BUSY,
    DOUBT,
    FAINT,
    GOOD,
    joined,
    labelled,
    line,
    plain,
    share,
    size,
)

ROOT = "/"
COLUMNS = (
    Column("actor"),
    Column("state"),
    Column("pid", True),
    Column("restarts", True),
    Column("mail", True),
    Column("cpu", True),
    Column("mem", True),
    Column("job or last exit"),
)
_STATES = {
    "running": ("●", GOOD),
    "idle": ("○", FAINT),
    "stopped": ("○", FAINT),
    "degraded": ("✗", f"bold {BAD}"),
}
_ROLES = {
    ROOT: "holds the repo and runs this tree",
    INSPECTOR: "reports on the tree",
    names.LEDGER: "stores jobs, findings and episodes",
    names.WATCHDOG: "kills workers that are stuck",
    names.TRACER: "stores what the probe recorded",
    names.LAUNCHER: "finds the services and builds their worlds",
    names.EXERCISER: "sends the requests",
    names.INDEXER: "keeps the code index current",
    names.EMBEDDER: "embeds symbols for search",
    names.VERIFIER: "judges patches",
}


def rows(snapshot: Snapshot) -> list[Row]:
    tree = snapshot.tree
    if not tree.running:
        return [_row(snapshot, actor, line(actor.name)) for actor in tree.actors]
    host = _row(snapshot, ActorStatus(ROOT, tree.pid, "running"), Text("host", "bold"))
    return [host, *_branch(snapshot, ROOT, "")]


def find(snapshot: Snapshot, name: str | None) -> ActorStatus | None:
    return next((actor for actor in snapshot.tree.actors if actor.name == name), None)


def title(name: str) -> Text:
    role = "your app" if is_service(name) else _ROLES.get(name, "restarts those under it")
    return joined(line(f"Log of {'the host' if name == ROOT else name}", "bold"), line(role, FAINT))


def lead(snapshot: Snapshot, name: str) -> Text:
    """What its row may have had to cut short."""
    actor, lines = find(snapshot, name), []
    if actor and actor.last_exit:
        lines.append(line(f"Last exit: {actor.last_exit}", DOUBT))
    lines += [job_line(job) for job in snapshot.jobs if job.actor == name][:1]
    return Text("\n").join(lines)


def log(entries: Sequence[LogEntry]) -> RenderableType:
    if not entries:
        return Text("Nothing has been logged.", FAINT)
    return labelled(
        (_clock(entry.time), plain(entry.text, "" if entry.level == "info" else DOUBT))
        for entry in entries
    )


def job_line(job: JobActivity) -> Text:
    if (progress := job.progress) is None:
        kind = re.sub(r"\B(?=[A-Z])", " ", job.kind).lower()
        return joined(line(kind, BUSY), job.note or job.state)
    parts = [line(f"{progress.service}: {progress.phase}".removeprefix(": "), BUSY)]
    if progress.units_total:
        parts.append(Text(count(progress.requests, "request")))
        parts.append(share(progress.units_succeeded, progress.units_total).append(" endpoints"))
    return joined(*parts)


def _branch(snapshot: Snapshot, supervisor: str, indent: str) -> Iterator[Row]:
    children = [_folded(snapshot, child) for child in _under(snapshot, supervisor)]
    for child in children:
        is_last = child is children[-1]
        name = line(child.name, FAINT if child.name.startswith("/") else "")
        yield _row(snapshot, child, Text.assemble((indent + "├└"[is_last] + " ", FAINT), name))
        yield from _branch(snapshot, child.name, indent + "│ "[is_last] + " ")


def _folded(snapshot: Snapshot, node: ActorStatus) -> ActorStatus:
    """An actor stands in for a supervisor that it has to itself."""
    below = _under(snapshot, node.name)
    return below[0] if len(below) == 1 and not below[0].name.startswith("/") else node


def _under(snapshot: Snapshot, supervisor: str) -> list[ActorStatus]:
    return [actor for actor in snapshot.tree.actors if actor.supervisor == supervisor]


def _row(snapshot: Snapshot, actor: ActorStatus, name: Text) -> Row:
    mark, style = _STATES.get(actor.state, ("◌", DOUBT))
    is_supervisor = actor.name != ROOT and actor.name.startswith("/")
    is_quiet = is_supervisor and actor.state == "running"
    is_task = actor.name != ROOT and actor.pid == snapshot.tree.pid
    load = None if is_task else snapshot.loads.get(actor.pid or 0)
    is_counted = snapshot.tree.running and not actor.name.startswith("/")
    cells = (
        name,
        BLANK if is_quiet else line(f"{mark} {actor.state}", style),
        Text(str(actor.pid or ""), FAINT if is_task else ""),
        _tally(actor.restarts) if is_counted or actor.restarts else BLANK,
        _tally(actor.mailbox) if is_counted else BLANK,
        Text(f"{load.cpu_percent:3.0f}%") if load and load.cpu_percent is not None else BLANK,
        Text(size(load.memory_bytes)) if load else BLANK,
        _activity(snapshot, actor),
    )
    return Row(actor.name, cells)


def _tally(number: int) -> Text:
    return Text(str(number), f"bold {DOUBT}" if number else FAINT)


def _activity(snapshot: Snapshot, actor: ActorStatus) -> Text:
    jobs = [job for job in snapshot.jobs if job.actor == actor.name]
    if not jobs:
        return line(actor.last_exit or "", DOUBT)
    job, progress = jobs[0], jobs[0].progress
    doing = line(progress.phase if progress else job.note or job.state, BUSY)
    if progress and progress.units_total:
        doing = Text.assemble(doing, f" {progress.units_succeeded}/{progress.units_total}")
    return joined(doing, f"{len(jobs) - 1} more" * (len(jobs) > 1))


def _clock(time: str) -> str:
    try:
        return datetime.fromisoformat(time).astimezone().strftime("%H:%M:%S")
    except ValueError:
        return ""
