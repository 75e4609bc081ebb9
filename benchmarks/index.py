"""How soon Django's source is searchable by keyword, and how fast a warm query is.

Each figure stands beside a peer from the same run. Exits 1 if a ratio is past its limit.
"""

import ast
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import anyio
import django
import psutil
from rich.console import Console
from rich.table import Table

from vinv.actors.names import INDEXER, WATCHING_COMMAND
from vinv.index.search import search
from vinv.ledger.index import read_index
from vinv.operations.client import holding_repo, inspect
from vinv.operations.index import freshen
from vinv.operations.search import query
from vinv.workspace.layout import Workspace

SAVES = 5
IDLE_S = 5.0
SAVED_FILE = "django/db/models/base.py"
LEFT_OUT_OF_THE_SMALL_REPO = ("contrib", "test", "backends", "locale", "management", "migrations")
TRACED = """
from django.conf import settings; settings.configure(USE_I18N=False)
from django.template import Context, Engine
Engine().from_string("{{ name|upper }}").render(Context({"name": "x"}))
"""
QUERIES = (
    "where is a template rendered?",
    "QuerySet.filter",
    "parse a multipart upload",
    "escape html in a string",
    "get the value of a field on a model instance",
    "resolve a url to its view",
    "sign and verify a cookie",
    "validate an email address",
)


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float


class Row(NamedTuple):
    what: str
    ours: Cost
    peer_name: str
    peer: Cost
    limit: float  # of our CPU time over the peer's

    @property
    def ratio(self) -> float:
        return self.ours.cpu_s / self.peer.cpu_s


@contextmanager
def timed(costs: list[Cost], other: psutil.Process | None = None) -> Iterator[None]:
    """CPU time is of this process and its finished children, or else of `other`."""

    def cpu_s() -> float:
        if other:
            return sum(other.cpu_times()[:2])
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, cpu = time.perf_counter(), cpu_s()
    yield
    costs.append(Cost(time.perf_counter() - wall, cpu_s() - cpu))


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def copy_django(root: Path) -> Workspace:
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(django.__file__).parent, root / "django", ignore=ignore)
    return Workspace(root.resolve())


def vinv(workspace: Workspace, *arguments: str) -> str:
    command = [sys.executable, "-P", "-m", "vinv", "-C", str(workspace.root), *arguments]
    return subprocess.check_output(command, cwd=workspace.root, text=True)


def definitions(workspace: Workspace) -> int:
    with read_index(workspace) as index:
        return index.count_definitions()


def save(workspace: Workspace, name: str) -> None:
    with (workspace.root / SAVED_FILE).open("a") as file:
        file.write(f"\n\ndef {name}():\n    pass\n")


def cost_of_parsing(workspace: Workspace) -> Cost:
    costs: list[Cost] = []
    with timed(costs):
        for path in workspace.root.rglob("*.py"):
            ast.parse(path.read_bytes())
    return costs[0]


def search_with_no_host(workspace: Workspace, name: str) -> Cost:
    costs: list[Cost] = []
    with timed(costs):
        found = vinv(workspace, "search", name, "--json")
    assert '"exact": true' in found
    return costs[0]


async def follow_saves(workspace: Workspace) -> tuple[Cost, Cost]:
    """From a save until a search finds it, and what the indexer costs while nothing is saved."""
    saves: list[Cost] = []
    idle: list[Cost] = []
    async with holding_repo(workspace, WATCHING_COMMAND) as host:
        await freshen(workspace)
        while not (running := [a for a in await inspect(host) if a.name == INDEXER and a.pid]):
            await anyio.sleep(0.1)
        indexer = psutil.Process(running[0].pid)
        for number in range(SAVES):
            await _until_quiet(indexer)
            name = f"saved_{'abcdefgh'[number]}"
            with timed(saves, indexer):
                save(workspace, name)
                while not any(hit.exact for hit in search(workspace, name, 1).results):
                    await anyio.sleep(0.05)
        await _until_quiet(indexer)
        with timed(idle, indexer):
            await anyio.sleep(IDLE_S)
    return median(saves), idle[0]


async def _until_quiet(process: psutil.Process) -> None:
    process.cpu_percent()
    await anyio.sleep(2)
    while process.cpu_percent() > 1:
        await anyio.sleep(2)


async def warm_queries(workspace: Workspace) -> tuple[Cost, Cost]:
    """The whole operation: the check for saves, runtime facts, definitions and a decision id."""
    ours: list[Cost] = []
    peer: list[Cost] = []
    answer = await query(workspace, "Template.render", 5)
    assert any(hit.runtime and hit.runtime.ran for hit in answer.results)
    for text in QUERIES * 5:
        with timed(ours):
            await query(workspace, text, 5)
        words = [argument for word in text.split() for argument in ("-e", word)]
        with timed(peer):
            subprocess.check_output(["grep", "-rciF", *words, workspace.root / "django"])
    return median(ours), median(peer)


def measure(folder: Path) -> tuple[list[Row], Cost]:
    whole = copy_django(folder / "whole")
    parsing = cost_of_parsing(whole)
    first = search_with_no_host(whole, "check_password")
    save(whole, "saved_with_no_host")
    unhosted = search_with_no_host(whole, "saved_with_no_host")
    followed, idle = anyio.run(follow_saves, whole)

    small = copy_django(folder / "small")
    vinv(small, "trace", "--", sys.executable, "-c", TRACED)
    for name in LEFT_OUT_OF_THE_SMALL_REPO:
        for unwanted in list(small.root.glob(f"django/**/{name}")):
            shutil.rmtree(unwanted, ignore_errors=True)
    warm, grep = anyio.run(warm_queries, small)
    return [
        Row(f"First search, {definitions(whole):,} symbols", first, "ast.parse", parsing, 10),
        Row("A save, under a live run", followed, "ast.parse", parsing, 0.5),
        Row("A save, then `vinv search` with no host", unhosted, "ast.parse", parsing, 4),
        Row(f"Warm query, {definitions(small):,} symbols", warm, "grep -r", grep, 3),
    ], idle


def main() -> int:
    os.environ["VINV_MODEL"] = "none"
    with tempfile.TemporaryDirectory() as folder:
        rows, idle = measure(Path(folder))
    table = Table("", "wall ms", "CPU ms", "peer", "its CPU ms", "ratio", "limit", box=None)
    for row in rows:
        ours = (f"{seconds * 1000:,.0f}" for seconds in row.ours)
        peer = f"{row.peer.cpu_s * 1000:,.0f}"
        table.add_row(row.what, *ours, row.peer_name, peer, f"{row.ratio:.2f}", f"{row.limit:g}")
    console = Console(width=120)
    console.print(table)
    console.print(f"The idle indexer used {idle.cpu_s / idle.wall_s:.1%} of a core.")
    console.print(f"Django {django.__version__}; load average {os.getloadavg()[0]:.1f}.")
    return int(any(row.ratio > row.limit for row in rows))


if __name__ == "__main__":
    sys.exit(main())
