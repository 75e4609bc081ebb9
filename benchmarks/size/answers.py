"""How soon `vinv --help` and `vinv status` answer, beside a Python that does nothing."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.cli.project import Project

TARGET_MS = 200
ROUNDS = 15
VINV = str(Path(sys.executable).with_name("vinv"))


def _median_ms(root: Path, *command: str) -> float:
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        subprocess.run(command, cwd=root, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def measure(folder: Path) -> list[str]:
    project = Project("notes", folder)
    bare = _median_ms(project.root, sys.executable, "-c", "")
    times = {word: _median_ms(project.root, VINV, word) for word in ("--help", "status")}
    with project.running("--budget=2"):
        project.wait_for_output("Watching for saves")
        times["status, beside a run"] = _median_ms(project.root, VINV, "status")
    for name, ms in times.items():
        print(f"{name:28}{ms:6.0f} ms, {ms / bare:.1f} times a bare Python's {bare:.0f} ms")
    return [name for name, ms in times.items() if ms > TARGET_MS]
