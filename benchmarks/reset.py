"""What a reset costs, beside starting the same app afresh in the same world.

Give it repos, such as those that `benchmarks.subjects` prepares. Exits 1 if a reset is slower
than a start.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.table import Table

from vinv.services.discovery import discover
from vinv.services.world import World
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

RESETS = 7


def measure(repo: Path) -> tuple[float, float]:
    """Seconds from launching the traced app until it serves, and the median for a reset."""
    workspace = Workspace(repo.resolve())
    plan = discover(workspace, load_settings(workspace))[0]
    steps: list[float] = []
    resets = []
    with tempfile.TemporaryDirectory() as spool, World(workspace, plan, Path(spool)) as world:
        world.start(lambda step: steps.append(time.perf_counter()))
        start = time.perf_counter() - steps[-1]
        for _ in range(RESETS):
            began = time.perf_counter()
            world.reset()
            resets.append(time.perf_counter() - began)
    return start, statistics.median(resets)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="+", type=Path)
    results = {repo.name: measure(repo) for repo in parser.parse_args().repos}
    table = Table("App", "Start (s)", "Reset (s)", "Ratio")
    for name, (start, reset) in results.items():
        table.add_row(name, f"{start:.2f}", f"{reset:.2f}", f"{reset / start:.2f}")
    Console().print(table)
    return int(any(reset > start for start, reset in results.values()))


if __name__ == "__main__":
    raise SystemExit(main())
