"""What one command costs, with every process that it starts."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import subjects
from benchmarks.family import CpuClock
from benchmarks.size import MB

MOST_TIMES = 12  # for ten times the job
SAMPLE_S = 0.1


class Cost(NamedTuple):
    code: int
    document: dict
    seconds: float
    cpu_s: float
    peak_mb: float  # proportional: a shared page is split among those that map it

    def __str__(self) -> str:
        return f"{self.seconds:6.1f} s {self.cpu_s:6.1f} s of CPU {self.peak_mb:6.0f} MB"


def new_repo(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subjects.commit(root)
    (root / ".venv").symlink_to(sys.prefix)
    return root.resolve()


def cost_of(root: Path, command: str, *arguments: str, before: Callable | None = None) -> Cost:
    """`before` runs in the new process, before vinv does."""
    line = [sys.executable, "-m", "vinv", command, "--json", *arguments]
    env = {**os.environ, "VINV_MODEL": "none"}
    clock, cpu_s, peak, began = CpuClock(), 0.0, 0, time.monotonic()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        vinv = psutil.Popen(line, cwd=root, env=env, stdout=out, stderr=err, preexec_fn=before)
        while vinv.poll() is None:
            with suppress(psutil.Error):
                family = [vinv, *vinv.children(recursive=True)]
                cpu_s = clock.read(family)
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(SAMPLE_S)
        seconds = time.monotonic() - began
        out.seek(0)
        err.seek(0)
        if "Traceback" in (said := err.read()):
            raise SystemExit(said)
        return Cost(vinv.returncode, json.load(out), seconds, cpu_s, peak / MB)


def outgrowths(what: str, usual: Cost, large: Cost, most: float = MOST_TIMES) -> list[str]:
    time_grew, memory_grew = large.seconds / usual.seconds, large.peak_mb / usual.peak_mb
    print(f"{what:28}{usual}  |{large}  | {time_grew:.1f}x time, {memory_grew:.1f}x memory")
    return [f"{what}: time"] * (time_grew > most) + [f"{what}: memory"] * (memory_grew > most)
