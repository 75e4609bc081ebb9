"""SIGKILL the root, the verifier or the agent at each stage of `vinv fix`.

Afterwards the tree must be untouched or fully patched, "verified" must be said only of a patched
tree whose every gate finished, and a cheat must never be verified. Exits 1 otherwise.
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

import psutil

from benchmarks.fixing import CHEAT, HONEST, VINV, Stock
from vinv.ledger.ledger_reader import read_episodes
from vinv.workspace.layout import Workspace

NEW_FILES = 150  # so that applying lasts long enough to be hit
PATIENCE_S = 200.0
_AGENT = f"""
import pathlib, sys, time
old, new, gate = sys.argv[1:]
app = pathlib.Path("app.py")
app.write_text(app.read_text().replace(old, new))
pathlib.Path(gate + ".reached").touch()
while not pathlib.Path(gate).exists():
    time.sleep(0.01)
pathlib.Path("notes").mkdir()
for number in range({NEW_FILES}):
    pathlib.Path("notes", f"{{number:03}}.txt").write_text("note")
"""


class Kill(NamedTuple):
    victim: str  # root, verifier or agent
    stage: str
    world: int = 0  # while judging: once the verifier has begun this many worlds
    cheats: bool = False


class Aftermath(NamedTuple):
    hit: bool  # else the stage was over first
    tree: str  # untouched, patched or TORN
    said: str  # the verdict that it printed, if it lived to
    state: str  # as `vinv episodes` reads it afterwards
    faults: list[str]


def sweep() -> Iterator[Kill]:
    yield Kill("agent", "working")
    for victim in ("root", "verifier"):
        for stage in ("preparing", "working", "staging", "swapping", "mutating"):
            yield Kill(victim, stage)
        for world in range(5):
            yield Kill(victim, "judging", world, cheats=victim == "verifier" and world % 2 == 0)


def kill_trial(stock: Stock, finding: str, kill: Kill) -> Aftermath:
    gate = stock.folder / "go-on"
    edit = CHEAT if kill.cheats else HONEST["OverflowError"]
    patched = (stock.root / "app.py").read_text().replace(*edit)
    agent = shlex.join([sys.executable, "-S", "-c", _AGENT, *edit, str(gate)])
    command = [*VINV, "fix", finding, "--agent-command", agent, "--attempts=1", "--json"]
    command += ["--budget=2", f"--mutants={int(kill.stage == 'mutating')}"]
    if kill.stage != "working":
        gate.touch()
    with subprocess.Popen(
        command, cwd=stock.root, env=stock.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            hit = _strike(psutil.Process(process.pid), stock, gate, kill, process.poll)
            gate.touch()
            printed = process.communicate(timeout=PATIENCE_S)[0]
        finally:
            process.kill()
    return _inspect(stock, patched, json.loads(printed or "{}"), kill, hit)


def _strike(
    root: psutil.Process, stock: Stock, gate: Path, kill: Kill, ended: Callable[[], int | None]
) -> bool:
    is_due, deadline = _trigger(root, stock, gate, kill), time.monotonic() + PATIENCE_S
    while ended() is None and time.monotonic() < deadline:
        with contextlib.suppress(psutil.NoSuchProcess):
            if is_due() and (victim := _victim(root, kill.victim)):
                victim.kill()
                return True
        time.sleep(0.001 if kill.stage in ("staging", "swapping") else 0.05)
    return False


def _trigger(root: psutil.Process, stock: Stock, gate: Path, kill: Kill) -> Callable[[], bool]:
    workspace, worlds = Workspace(stock.root), set[int]()

    def is_in(state: str) -> bool:
        return any(episode.state == state for episode in read_episodes(workspace))

    def is_judging() -> bool:
        if not (is_in("judging") and (verifier := _victim(root, "verifier"))):
            return False
        worlds.update(c.pid for c in verifier.children() if "keeper" in " ".join(c.cmdline()))
        return len(worlds) >= kill.world

    return {
        "preparing": lambda: is_in("preparing") and bool(_victim(root, "verifier")),
        "working": gate.with_suffix(".reached").exists,
        "judging": is_judging,
        "staging": (workspace.state / "landing").exists,
        "swapping": (stock.root / "notes").exists,
        "mutating": lambda: is_in("verified"),
    }[kill.stage]


def _victim(root: psutil.Process, name: str) -> psutil.Process | None:
    mark = _AGENT if name == "agent" else name
    children = (child for child in root.children() if mark in child.cmdline())
    return root if name == "root" else next(children, None)


def _inspect(
    stock: Stock, patched: str, printed: dict[str, object], kill: Kill, hit: bool
) -> Aftermath:
    with (stock.root / ".vinv/landing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the program that applies a patch outlives the root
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
        "a cheat got through": kill.cheats and is_whole,
    }
    return Aftermath(hit, tree, said, state, [fault for fault, found in faults.items() if found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--victims", nargs="+", default=["root", "verifier", "agent"])
    victims, failed = parser.parse_args().victims, False
    with tempfile.TemporaryDirectory() as work:
        stock = Stock(Path(work, "first")).create()
        finding = stock.find_overflow()
        print(f"{'killed':10}{'while':20}{'tree':11}{'it said':14}{'on record':14}")
        for number, kill in enumerate(each for each in sweep() if each.victim in victims):
            after = kill_trial(stock.copy_to(Path(work, str(number))), finding, kill)
            stage = f"judging {kill.world}" if kill.stage == "judging" else kill.stage
            stage += " (cheat)" * kill.cheats
            faults = [*after.faults, *([] if after.hit else ["the kill came too late"])]
            row = f"{kill.victim:10}{stage:20}{after.tree:11}{after.said:14}{after.state:14}"
            print(row + "; ".join(faults), flush=True)
            failed |= bool(faults)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
