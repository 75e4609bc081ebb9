"""Follows a repo from outside. Each look is a short visit, so that no host waits for it."""

import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress

import anyio
import psutil
from anyio import to_thread
from msgspec.structs import replace

from vinv.actors.names import LEDGER
from vinv.messages.control import ActorStatus, TreeStatus
from vinv.messages.errors import VinvError
from vinv.messages.jobs import JobActivity, ListJobs
from vinv.messages.monitor import Load, Snapshot
from vinv.messages.orders import Explore
from vinv.messages.report import Coverage
from vinv.operations import episodes, findings
from vinv.operations.client import visiting
from vinv.operations.status import STOPPED
from vinv.supervision.errors import AskFailed
from vinv.supervision.watchdog import INSPECTOR, Inspect
from vinv.workspace.layout import Workspace
from vinv.workspace.lock import last_holder

ANSWER_S = 5.0
RATES_KEPT = 60
RATE_WINDOW = 3  # looks: progress comes about once a second, and not in step with them
REST_FACTOR = 30  # measuring coverage may take one part in this many of the time


class Monitor:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last = Snapshot(STOPPED)
        self._loads = LoadMeter()
        self._rates = RateMeter()
        self._coverage_due = 0.0

    async def look(self) -> Snapshot:
        """What cannot be read stays as it last was, and `trouble` says why."""
        seen = replace(self._last, trouble="")
        try:
            with anyio.fail_after(ANSWER_S):
                seen = await self._visit(seen)
        except TimeoutError:
            seen = replace(seen, trouble="vinv is not answering. Is it suspended (Ctrl-Z)?")
        except VinvError:  # it ended during the visit
            seen = replace(seen, tree=STOPPED, jobs=())
        self._last = await to_thread.run_sync(self._complete, seen)
        return self._last

    async def _visit(self, seen: Snapshot) -> Snapshot:
        async with visiting(self._workspace) as host:
            holder = last_holder(self._workspace)
            if host is None or holder is None:
                return replace(seen, tree=STOPPED, jobs=())
            nodes = await host.ask(INSPECTOR, Inspect(supervisors=True), tuple[ActorStatus, ...])
            jobs: tuple[JobActivity, ...] = ()
            with suppress(AskFailed):  # the tree matters most when the ledger is down
                jobs = await host.ask(LEDGER, ListJobs(), tuple[JobActivity, ...], ANSWER_S / 2)
        return replace(seen, tree=TreeStatus(True, nodes, holder.pid, holder.command), jobs=jobs)

    def _complete(self, seen: Snapshot) -> Snapshot:
        workspace, rates = self._workspace, self._rates.read(seen.jobs, time.monotonic())
        seen = replace(seen, loads=self._loads.read(seen.tree), rates=rates)
        try:
            return replace(
                seen,
                report=findings.current_report(workspace),
                episodes=tuple(episodes.episodes(workspace)),
                course=episodes.course(workspace),
                pilot=episodes.pilot_status(workspace),
                live_coverage=self._live_coverage(seen),
            )
        except VinvError as error:
            # It is shown on one line, where a long path would push the cause out of sight.
            return replace(seen, trouble=str(error).replace(f"{self._workspace.root}/", ""))

    def _live_coverage(self, seen: Snapshot) -> Coverage | None:
        if not any(job.kind == Explore.__name__ and job.progress for job in seen.jobs):
            return None
        if time.monotonic() < self._coverage_due:
            return seen.live_coverage
        from vinv.analysis.capture import read_captures
        from vinv.analysis.coverage import measure

        began = time.monotonic()
        with read_captures(self._workspace) as captures:
            live = [each for each in captures if each.row.label == "run"][:1]
            is_live = live and not live[0].row.finished
            totals = measure(self._workspace, live).totals if is_live else None
        self._coverage_due = began + REST_FACTOR * (time.monotonic() - began)
        return totals


class LoadMeter:
    """An actor's figures include the processes that it started. The host's are its own."""

    def __init__(self) -> None:
        self._processes: dict[psutil.Process, psutil.Process] = {}  # each remembers its last look

    def read(self, tree: TreeStatus) -> dict[int, Load]:
        known, self._processes, loads = self._processes, {}, {}
        children = _below(tree.pid)
        for pid in filter(None, {tree.pid, *(actor.pid for actor in tree.actors)}):
            with suppress(psutil.Error):
                head = psutil.Process(pid)
                family = [head]
                for member in family if pid != tree.pid else ():  # which grows meanwhile
                    family += children.get(member.pid, ())
                cpu, memory = self._add_up([known.get(each, each) for each in family])
                loads[pid] = Load(cpu if head in known else None, memory)
        return loads

    def _add_up(self, family: Sequence[psutil.Process]) -> tuple[float, int]:
        cpu, memory = 0.0, 0
        for process in family:
            self._processes[process] = process
            with suppress(psutil.Error):
                cpu += process.cpu_percent()
                memory += process.memory_info().rss
        return cpu, memory


def _below(host: int | None) -> dict[int, list[psutil.Process]]:
    """By parent, from one scan of the machine's processes."""
    children = defaultdict(list)
    with suppress(psutil.Error):
        for process in psutil.Process(host).children(recursive=True) if host else ():
            with suppress(psutil.Error):
                children[process.ppid()].append(process)
    return children


class RateMeter:
    def __init__(self) -> None:
        self._counts: dict[tuple[int, str], list[tuple[float, int]]] = {}
        self._rates: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=RATES_KEPT))

    def read(self, jobs: Sequence[JobActivity], now: float) -> dict[str, tuple[float, ...]]:
        earlier, self._counts = self._counts, {}
        rates = dict.fromkeys(self._rates, 0.0)
        for job in jobs:
            if job.progress and job.progress.requests:
                service, requests = job.progress.service, job.progress.requests
                # A resumed job counts on from its checkpoint, which may be lower.
                window = [
                    each for each in earlier.get((job.id, service), []) if each[1] <= requests
                ]
                self._counts[job.id, service] = [*window, (now, requests)][-RATE_WINDOW:]
                if window:
                    then, before = window[0]
                    rates[service] = (requests - before) / (now - then)
        for service, rate in rates.items():
            self._rates[service].append(rate)
        return {service: tuple(history) for service, history in self._rates.items()}
