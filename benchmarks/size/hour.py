"""An hour of `vinv run` with a save every two minutes: memory, disk, and the CPU between passes."""

import sqlite3
import statistics
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.family import family
from benchmarks.size import MB
from tests.cli.project import Project
from vinv.analysis.ingest import MAX_CAPTURES
from vinv.stats.trend import slope

SAVE_EVERY_S = 120
SETTLE_S = 10
SHORTEST_IDLE_S = 20
IDLE_CORES, IDLE_MB = 0.01, 400
FLAT = 0.05  # of what is in use, an hour
LOGS_MB = 1.0  # an hour, for the logs and the list of jobs, which take days to reach their caps


class Sample(NamedTuple):
    minute: float
    processes: int
    open_files: int
    memory_mb: float  # proportional: a shared page is split among those that map it
    resident_mb: float
    state_mb: float
    content_mb: float  # without the write-ahead logs, which fill up to 4 MB each and start again
    temporary_mb: float
    idle_cores: float


def cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def megabytes(folder: Path) -> float:
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):
            total += path.lstat().st_size
    return total / MB


def content_mb(state: Path) -> float:
    total = megabytes(state) - sum(file.stat().st_size for file in state.glob("*.db*")) / MB
    for store in state.glob("*.db"):
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True)) as db:
            size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            total += db.execute(size).fetchone()[0] / MB
    return total


def idle_sample(project: Project, minute: float, seconds: float) -> Sample:
    processes = family(project.temporary)
    before = cpu_s(processes)
    time.sleep(seconds)
    used = cpu_s(processes) - before
    memory = [process.memory_full_info() for process in processes]
    return Sample(
        minute,
        len(processes),
        sum(process.num_fds() for process in processes),
        sum(each.pss for each in memory) / MB,
        sum(each.rss for each in memory) / MB,
        megabytes(project.root / ".vinv"),
        content_mb(project.root / ".vinv"),
        megabytes(project.temporary),
        used / seconds,
    )


def measure(folder: Path, minutes: int = 60) -> list[str]:
    project, samples = Project("notes", folder), list[Sample]()
    print(*(f"{name:>13}" for name in Sample._fields))
    began = time.monotonic()
    with project.running("--budget", "3", "--seed", "1"):
        for number in range(1, minutes * 60 // SAVE_EVERY_S + 1):
            project.wait_for_output("Watching for saves", times=number)
            time.sleep(SETTLE_S)
            elapsed = time.monotonic() - began
            rest = max(SHORTEST_IDLE_S, number * SAVE_EVERY_S - elapsed)
            samples.append(idle_sample(project, elapsed / 60, rest))
            print(*(f"{value:13.4g}" for value in samples[-1]), flush=True)
            with (project.root / "notes.py").open("a") as file:
                file.write(f"\n\ndef saved_{number}():\n    return {number}\n")
    return judge(samples)


def judge(samples: list[Sample]) -> list[str]:
    idle = statistics.median(sample.idle_cores for sample in samples)
    memory = max(sample.memory_mb for sample in samples)
    print(f"Idle: {idle:.2%} of a core (median), {memory:.0f} MB at most.")
    missed = ["idle CPU"] * (idle >= IDLE_CORES) + ["idle memory"] * (memory >= IDLE_MB)
    # The trace store grows until it holds as many captures as it keeps.
    full = samples[MAX_CAPTURES:]
    if len(full) < 5:
        return [*missed, "too short to tell a trend"]
    for name, among in (("memory_mb", samples[len(samples) // 3 :]), ("content_mb", full)):
        values = [getattr(sample, name) for sample in among]
        growth = slope([sample.minute / 60 for sample in among], values)
        print(f"{name} an hour, from minute {among[0].minute:.0f}: {growth}")
        allowed = max(FLAT * statistics.median(values), LOGS_MB)
        missed += [f"flat {name}"] * (growth.low > allowed)
    return missed
