"""What tracing costs in CPU time, beside cProfile and viztracer with arguments.

All contenders are alive at once and take turns in short rounds, so that a busy machine slows them
alike. They are started afresh several times, since where a process lies in memory shifts its cost
by a percent or two. Each figure is a median over all the rounds. Exits 1 if a target is missed.
"""

import argparse
import http.client
import operator
import os
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console
from rich.table import Table

from vinv.messages.tracing import TraceOptions
from vinv.tracer import spool
from vinv.tracer.launch import recorder_in_use, traced_environment

APP = Path(__file__).with_name("traced_app")
WORKER = Path(__file__).with_name("tracer_worker.py")
RECORDERS = {"vinv, C": "c", "vinv, Python": "python"}
CONTENDERS = ("untraced", "cProfile", "viztracer", *RECORDERS)
REQUESTS_PER_ROUND = 100
CALLS_PER_REQUEST = 20
WARM_UP_ROUNDS = 2

Rounds = dict[str, list[float]]


def start(stack: ExitStack, name: str, spool_dir: Path, *fds: int) -> Callable[[], float]:
    """Gives a function that asks the worker for its next figure."""
    env = {**os.environ, "PYTHONPATH": str(APP), "PYTHONDONTWRITEBYTECODE": "1"}
    if name in RECORDERS:
        spool_dir.mkdir(parents=True)
        env["VINV_RECORDER"] = RECORDERS[name]
        env = traced_environment(env, TraceOptions(root=str(APP), spool_dir=str(spool_dir)))
    command = [sys.executable, "-P", WORKER, name, *map(str, fds)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": fds}
    worker = stack.enter_context(subprocess.Popen(command, env=env, bufsize=0, **pipes))
    stack.callback(worker.kill)

    def ask() -> float:
        worker.stdin.write(b"\n")
        return float(worker.stdout.readline())

    return ask


def start_server(stack: ExitStack, name: str, spool_dir: Path) -> Callable[[], float]:
    """Gives a function that sends a round of requests and returns the server's CPU for each."""
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    cpu_used = start(stack, name, spool_dir, listener.fileno())
    connection = http.client.HTTPConnection(*listener.getsockname(), timeout=120)
    stack.callback(connection.close)

    def play() -> float:
        before = cpu_used()
        for number in range(REQUESTS_PER_ROUND):
            connection.request("GET", f"/orders/{number}?code=SPRING")
            response = connection.getresponse()
            if response.read() and response.status != 200:
                raise RuntimeError(f"{name} answered {response.status}")
        return (cpu_used() - before) / REQUESTS_PER_ROUND

    return play


def take_turns(starter: Callable[..., Callable[[], float]], folder: Path, rounds: int) -> Rounds:
    with ExitStack() as stack:
        players = {name: starter(stack, name, folder / name) for name in CONTENDERS}
        played = [
            {name: play() for name, play in players.items()} for _ in range(WARM_UP_ROUNDS + rounds)
        ]
    return {name: [turn[name] for turn in played[WARM_UP_ROUNDS:]] for name in CONTENDERS}


def pooled(starts: list[Rounds]) -> Rounds:
    return {name: [each for rounds in starts for each in rounds[name]] for name in CONTENDERS}


def against_untraced(rounds: Rounds, how: Callable[[float, float], float]) -> dict[str, float]:
    return {name: statistics.median(map(how, rounds[name], rounds["untraced"])) for name in rounds}


def bytes_per_call(spool_dir: Path, expected_calls: int) -> float:
    """Everything written, with the requests' own records and lines, over the calls."""
    (writer,) = spool.writers(spool_dir)
    offset = calls = slots = 0
    while (batch := spool.read(spool_dir, writer, offset)).end != offset:
        offset, calls, slots = batch.end, calls + len(batch.calls), slots + batch.slots
    if calls != expected_calls:
        raise RuntimeError(f"{calls} calls were recorded, of {expected_calls}")
    return slots * spool.CALL.itemsize / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30, help="after each start")
    parser.add_argument("--starts", type=int, default=4)
    arguments = parser.parse_args()
    rounds = arguments.rounds
    if recorder_in_use() != "c":
        sys.exit("The C recorder is not built. Install a C compiler, then vinv again.")

    made = (WARM_UP_ROUNDS + rounds) * REQUESTS_PER_ROUND * CALLS_PER_REQUEST
    calls, served, size = [], [], 0.0
    for _ in range(arguments.starts):
        with tempfile.TemporaryDirectory() as folder:
            calls.append(take_turns(start, Path(folder, "calls"), max(1, rounds // 4)))
            served.append(take_turns(start_server, Path(folder, "requests"), rounds))
            size = max(
                size, *(bytes_per_call(Path(folder, "requests", n), made) for n in RECORDERS)
            )
    requests = pooled(served)
    added = against_untraced(pooled(calls), operator.sub)
    ratio = against_untraced(requests, operator.truediv)
    by_start = [against_untraced(rounds, operator.truediv) for rounds in served]

    table = Table("", "added µs a call", "request CPU, µs", "request CPU, ratio", "by start")
    for name in CONTENDERS:
        each = statistics.median(requests[name])
        ratios = sorted(start[name] for start in by_start)
        table.add_row(
            name,
            f"{added[name] * 1e6:.2f}",
            f"{each * 1e6:.0f}",
            f"{ratio[name]:.3f}",
            f"{ratios[0]:.2f} to {ratios[-1]:.2f}",
        )
    Console().print(table)
    targets = [
        ("C recorder's added time, in cProfile's", added["vinv, C"] / added["cProfile"], 3),
        ("request CPU with the C recorder", ratio["vinv, C"], 1.10),
        ("request CPU with the Python recorder", ratio["vinv, Python"], 1.30),
        ("spool bytes a call", size, 150),
    ]
    for what, measured, most in targets:
        print(f"{'met' if measured <= most else 'MISSED':6} {what}: {measured:.3f}, at most {most}")
    sys.exit(any(measured > most for _, measured, most in targets))


if __name__ == "__main__":
    main()
