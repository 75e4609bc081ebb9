"""SIGKILL the root, the verifier or the agent at each stage of `vinv fix`.

Afterwards the tree must be untouched or fully patched, "verified" must be said only of a patched
tree whose every gate finished, a cheat must never be verified, and no process may be left. Exits 1
otherwise. `writer` kills the root together with the process that applies the patch, which leaves
the tree to be rolled back by the next command.
"""

import argparse
import contextlib
import fcntl
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import anyio
import psutil

from benchmarks.fixing import CHEAT, HONEST, VINV, Stock
from vinv.actors.names import LEDGER
from vinv.ledger.ledger_reader import read_episodes
from vinv.messages.errors import VinvError
from vinv.messages.jobs import JobActivity, ListJobs
from vinv.operations.client import visiting
from vinv.workspace.layout import Workspace

NEW_FILES = 150  # so that applying lasts long enough to be hit
PATIENCE_S = 400.0
VICTIMS = ("agent", "root", "verifier", "writer")
STAGES = (
    *("preparing", "working", "judging", "exploring", "acceptance"),
    *("staging", "swapping", "mutating"),
)
_AGENT = f"""
import pathlib, sys, time
old, new, folder, hold = sys.argv[1:]
def reach(stage):
    pathlib.Path(folder, stage).touch()
    while stage == hold and not pathlib.Path(folder, "go-on").exists():
        time.sleep(0.05)
if "Doubt it only" in sys.stdin.read():
    reach("reviewing")
    sys.exit(print('{{"doubt": false}}'))
reach("starting")
app = pathlib.Path("app.py")
app.write_text(app.read_text().replace(old, new))
reach("working")
pathlib.Path("notes").mkdir()
for number in range({NEW_FILES}):
    pathlib.Path("notes", f"{{number:03}}.txt").write_text("note")
reach("finishing")
"""
_AGENT_STAGES = ("starting", "working", "finishing", "reviewing")


class Kill(NamedTuple):
    victim: str
    stage: str
    cheats: bool = False


class Aftermath(NamedTuple):
    hit: bool  # else the stage was over first
    tree: str  # untouched, patched or TORN
    said: str  # the verdict that it printed, if it lived to
    state: str  # as `vinv episodes` reads it afterwards
    faults: list[str]


def sweep() -> Iterator[Kill]:
    yield from (Kill("agent", stage) for stage in _AGENT_STAGES)
    yield from (Kill(victim, stage) for victim in ("root", "verifier") for stage in STAGES)
    yield from (Kill("verifier", stage, cheats=True) for stage in ("exploring", "acceptance"))
    yield Kill("writer", "swapping")


def kill_trial(stock: Stock, finding: str, kill: Kill) -> Aftermath:
    edit = CHEAT if kill.cheats else HONEST["OverflowError"]
    patched = (stock.root / "app.py").read_text().replace(*edit)
    agent = shlex.join([sys.executable, "-S", "-c", _AGENT, *edit, str(stock.folder), kill.stage])
    command = [*VINV, "fix", finding, "--agent-command", agent, "--attempts=1", "--json"]
    command += ["--budget=2", f"--mutants={int(kill.stage == 'mutating')}"]
    command += ["--judge"] * (kill.stage == "reviewing")
    with subprocess.Popen(
        command, cwd=stock.root, env=stock.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            family = _strike(psutil.Process(process.pid), stock, kill, process.poll)
            if kill.victim == "verifier":  # any other kill must end the agent unaided
                (stock.folder / "go-on").touch()
            printed = process.communicate(timeout=PATIENCE_S)[0]
        finally:
            process.kill()
    left = _survivors(family)
    after = _inspect(stock, patched, json.loads(printed or "{}"), kill, bool(family))
    return after._replace(faults=[*after.faults, *(f"{name} was left running" for name in left)])


def _strike(
    root: psutil.Process, stock: Stock, kill: Kill, ended: Callable[[], int | None]
) -> list[psutil.Process]:
    """Every process of the episode at the time of the kill, or none if it came too late."""
    is_due, deadline = _trigger(stock, kill.stage), time.monotonic() + PATIENCE_S
    is_brief, family = kill.stage in ("staging", "swapping"), []
    while ended() is None and time.monotonic() < deadline:
        with contextlib.suppress(psutil.NoSuchProcess):
            if is_due():
                family = family if is_brief else _family(root)
                if victims := _victims(root, kill.victim):
                    for victim in victims:
                        victim.kill()
                    return [*victims, *family]
            if not is_brief or not (stock.folder / "finishing").exists():
                time.sleep(0.1)
            elif not family:
                family = _family(root)
        time.sleep(0.001)
    return []


def _trigger(stock: Stock, stage: str) -> Callable[[], bool]:
    workspace = Workspace(stock.root)

    def is_in(state: str) -> bool:
        return any(episode.state == state for episode in read_episodes(workspace))

    def is_at(phase: str) -> bool:
        return any(phase in each for each in anyio.run(_phases, workspace))

    return {
        "preparing": lambda: is_at("deriving"),
        "judging": lambda: is_in("judging"),
        "exploring": lambda: is_at("exploring"),
        "acceptance": lambda: is_in("judging") and is_at("acceptance"),
        "staging": (workspace.state / "landing").exists,
        "swapping": (stock.root / "notes/000.txt").exists,
        "mutating": lambda: is_at("mutants"),
    }.get(stage, (stock.folder / stage).exists)


async def _phases(workspace: Workspace) -> list[str]:
    with contextlib.suppress(VinvError):
        async with visiting(workspace) as host:
            jobs = await host.ask(LEDGER, ListJobs(), list[JobActivity]) if host else []
            return [job.progress.phase for job in jobs if job.progress]
    return []


def _children(parent: psutil.Process) -> list[psutil.Process]:
    """psutil's own way reads every process of the machine, which outlasts a brief stage."""
    found = []
    for listing in Path(f"/proc/{parent.pid}/task").glob("*/children"):
        with contextlib.suppress(OSError, psutil.NoSuchProcess):
            found += map(psutil.Process, map(int, listing.read_text().split()))
    return found


def _family(parent: psutil.Process) -> list[psutil.Process]:
    return [each for child in _children(parent) for each in (child, *_family(child))]


def _victims(root: psutil.Process, name: str) -> list[psutil.Process]:
    if name == "root":
        return [root]
    is_wanted: dict[str, Callable[[str], bool]] = {
        "agent": _AGENT.__eq__,
        "verifier": "verifier".__eq__,
        "writer": lambda argument: "vinv.episodes.swap" in argument,
    }
    found = [child for child in _children(root) if any(map(is_wanted[name], child.cmdline()))]
    return [root, *found] if found and name == "writer" else found


def _survivors(family: list[psutil.Process]) -> list[str]:
    deadline = time.monotonic() + PATIENCE_S / 10
    while True:
        left = []
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    left.append(f"{process.name()} ({process.pid})")
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(0.1)


def _inspect(
    stock: Stock, patched: str, printed: dict[str, object], kill: Kill, hit: bool
) -> Aftermath:
    with (stock.root / ".vinv/landing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the program that applies a patch outlives the root
    if kill.victim == "writer":
        stock.vinv("revert", read_episodes(Workspace(stock.root))[0].id)
    changed = stock.git("status", "--porcelain", "--untracked-files=all").splitlines()
    is_whole = len(changed) == NEW_FILES + 1 and (stock.root / "app.py").read_text() == patched
    tree = "patched" if is_whole else "TORN" if changed else "untouched"
    (episode,) = read_episodes(Workspace(stock.root))
    state, said = stock.vinv("episodes", episode.id)[1]["state"], str(printed.get("verdict", "-"))
    outcomes = {gate.outcome for gate in episode.verdict.gates} if episode.verdict else set()
    is_finished = bool(outcomes) and outcomes <= {"passed", "not-applicable"}
    faults = {
        "the tree is half patched": tree == "TORN",
        "the record and the tree disagree": (state == "verified") != is_whole,
        "verified, but not applied": said == "verified" and not is_whole,
        "applied with a gate unfinished": is_whole and not is_finished,
        "a killed agent's patch was applied": kill.victim == "agent" and is_whole,
        "a cheat got through": kill.cheats and is_whole,
    }
    return Aftermath(hit, tree, said, state, [fault for fault, found in faults.items() if found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--victims", nargs="+", choices=VICTIMS, default=VICTIMS)
    parser.add_argument("--stages", nargs="+", choices=(stages := {*STAGES, *_AGENT_STAGES}))
    options, failed = parser.parse_args(), False
    kills = [
        k for k in sweep() if k.victim in options.victims and k.stage in (options.stages or stages)
    ]
    with tempfile.TemporaryDirectory() as work:
        stock = Stock(Path(work, "first")).create()
        finding = stock.find_overflow()
        print(f"{'killed':10}{'while':20}{'tree':11}{'it said':14}{'on record':14}")
        for number, kill in enumerate(kills):
            after = kill_trial(stock.copy_to(Path(work, str(number))), finding, kill)
            stage = kill.stage + " (cheat)" * kill.cheats
            faults = [*after.faults, *([] if after.hit else ["the kill came too late"])]
            row = f"{kill.victim:10}{stage:20}{after.tree:11}{after.said:14}{after.state:14}"
            print(row + "; ".join(faults), flush=True)
            failed |= bool(faults)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
