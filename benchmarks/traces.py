"""How fast spans enter the trace store, and how fast it answers once it is large.

Traces a generated app for real: 2,000 functions behind 100 routes, 20 calls a request, one
request in a hundred failing. The yardstick is SQLite with one indexed row for each span.
"""

import argparse
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import anyio

from vinv.analysis.ingest import new_capture, open_ingester
from vinv.messages.tracing import TraceOptions
from vinv.operations import runtime
from vinv.tracer import spool
from vinv.tracer.launch import traced_environment
from vinv.workspace.layout import Workspace

ROUTES, DEPTH, CALLS_PER_REQUEST = 100, 20, 20
TARGET_SPANS_PER_S = 200_000
TARGET_QUERY_MS = 200
YARDSTICK_SPANS = 500_000
REPEATS = 5

STEP = """
def step_{index}(number, text, depth):
    if number % 7 == {index} % 7:
        text += "!"
    if depth == 2:
        return common.price(number, text)
    return step_{following}(number, text, depth - 1) + 1
"""
COMMON = """
def price(number, text):
    return len(text) * 100 // (number % 101)
"""
DRIVER = """
import importlib, random, sys
from _vinv_probe import runs

routes = [importlib.import_module(f"app.route_{{n}}") for n in range({routes})]
draw = random.Random(0).randrange
for request in range({requests}):
    route, number = draw({routes}), draw(10**6)
    run = runs.begin(f"GET /things/{{route}}/{{{{id}}}}")
    try:
        getattr(routes[route], f"step_{{draw({depth})}}")(number, str(number), {calls})
    except ZeroDivisionError as error:
        run.end(True, 500, error=error)
    else:
        run.end(False, 200)
"""


def write_app(root: Path, spans: int) -> None:
    (root / "app").mkdir()
    (root / "app/common.py").write_text(COMMON)
    steps = "".join(STEP.format(index=n, following=(n + 1) % DEPTH) for n in range(DEPTH))
    for route in range(ROUTES):
        (root / f"app/route_{route}.py").write_text(f"from app import common\n{steps}")
    requests = spans // CALLS_PER_REQUEST
    (root / "drive.py").write_text(
        DRIVER.format(routes=ROUTES, requests=requests, depth=DEPTH, calls=CALLS_PER_REQUEST)
    )


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def row_per_span_rate(spool_dir: Path, path: Path) -> float:
    """Keeps neither values nor lines, and counts nothing."""
    columns = ["id", "parent", "run", "symbol", "caller", "start", "duration", "outcome"]
    (writer,) = spool.writers(spool_dir)
    start, offset, spans = time.process_time(), 0, 0
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(f"CREATE TABLE spans ({', '.join(columns)})")
        db.execute("CREATE INDEX by_symbol ON spans (symbol)")
        while spans < YARDSTICK_SPANS:
            batch = spool.read(spool_dir, writer, offset)
            if batch.end == offset:
                break
            with db:
                values = ", ".join("?" * len(columns))
                db.executemany(
                    f"INSERT INTO spans VALUES ({values})", batch.calls[columns].tolist()
                )
            offset, spans = batch.end, spans + len(batch.calls)
    return spans / (time.process_time() - start)


async def ingest(workspace: Workspace, capture_id: str) -> tuple[float, float]:
    """CPU seconds for the whole capture, and for one step once nothing is left of it."""
    async with open_ingester(workspace) as ingester:
        start = time.process_time()
        while await ingester.step():
            pass
        drained = time.process_time()
        for _ in range(100):
            await ingester.step()
        idle = (time.process_time() - drained) / 100
        await ingester.finish(capture_id)
    return drained - start, idle


def query_times(workspace: Workspace) -> dict[str, float]:
    """Every request calls this symbol, which makes it the costliest to ask about."""
    busiest = "common.price"
    queries: dict[str, Callable[[], object]] = {
        "rank-suspects": lambda: runtime.rank_suspects(workspace),
        "values-of": lambda: runtime.values_of(workspace, busiest),
        "slice": lambda: runtime.slice_of(workspace, busiest),
        "coverage-of SYMBOL": lambda: runtime.coverage_of(workspace, busiest),
        "coverage-of": lambda: runtime.coverage_of(workspace),
        "callers-of": lambda: runtime.callers_of(workspace, busiest),
        "blast-radius": lambda: runtime.blast_radius(workspace, busiest),
        "why-did-this-run": lambda: runtime.why_did_this_run(workspace, busiest),
        "relevant-to": lambda: runtime.relevant_to(workspace, [busiest]),
    }
    return {
        name: 1000 * statistics.median(cpu_seconds(query) for _ in range(REPEATS))
        for name, query in queries.items()
    }


def measure(root: Path, spans: int) -> list[str]:
    """Prints the figures, and returns the targets that were missed."""
    workspace = Workspace(root)
    write_app(root, spans)
    capture_id, spool_dir = new_capture(workspace, "trace", "python drive.py")
    options = TraceOptions(str(root), str(spool_dir), spool_limit=1 << 40)
    env = traced_environment(os.environ, options)
    subprocess.run([sys.executable, "drive.py"], cwd=root, env=env, check=True)

    yardstick = row_per_span_rate(spool_dir, root / "yardstick.db")
    seconds, idle_s = anyio.run(ingest, workspace, capture_id)
    (capture,) = runtime.captures(workspace).captures
    rate, size = capture.calls / seconds, workspace.traces_db.stat().st_size
    print(f"{capture.calls:,} spans, {capture.runs:,} runs, {capture.failed_runs:,} failed")
    print(f"ingest              {rate:>9,.0f} spans a CPU-second")
    print(f"one row a span      {yardstick:>9,.0f} spans a CPU-second ({rate / yardstick:.1f}x)")
    print(f"idle step           {idle_s * 1000:>9.2f} ms")
    print(f"on disk             {size / capture.calls:>9.1f} bytes a span")
    missed = ["ingest"] * (rate < TARGET_SPANS_PER_S) + ["every span"] * (capture.calls < spans)
    for name, ms in query_times(workspace).items():
        print(f"{name:<20}{ms:>9.0f} ms")
        missed += [name] * (ms >= TARGET_QUERY_MS)
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=5_000_000)
    spans = parser.parse_args().spans // CALLS_PER_REQUEST * CALLS_PER_REQUEST
    with tempfile.TemporaryDirectory() as folder:
        missed = measure(Path(folder).resolve(), spans)
    sys.exit(f"Missed: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
