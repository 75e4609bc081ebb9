"""Runs a stage's command until it is done, dealing blows meanwhile and checking after each."""

import json
import random
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.chaos import stores, victims
from benchmarks.chaos.stages import Broken, Stage
from benchmarks.chaos.victims import Blow
from benchmarks.family import CpuClock, family
from tests.cli.project import VINV, is_alive
from vinv.workspace.lock import last_holder

POLL_S = 0.1
PATIENCE_S = 200.0  # with no blow, for a command to end
TIDYING_S = 30.0
CALM_TRIES = 2  # the first may inherit a budget that the faults have spent
IDLE_CORES = 0.1  # the least that the clock runs at, so that an idle vinv is struck too


@dataclass
class Tally:
    blows: Counter[Blow] = field(default_factory=Counter)
    recoveries: list[tuple[str, float, float]] = field(default_factory=list)  # wall and CPU time
    commands: int = 0
    unfinished: int = 0  # commands that outlived their blows, and said that they could not check


class Storm:
    """Moments are counted in vinv's CPU time, so a seed means much the same on a busy machine."""

    def __init__(self, stage: Stage, seed: str, faults: int, tally: Tally, say: Callable) -> None:
        self._stage, self._tally, self._say = stage, tally, say
        self._project, self._workspace = stage.project, stage.workspace
        self._random = random.Random(seed)
        self._left = min(faults, stage.faults)
        self._committed = stores.Committed.read(self._workspace)
        self._sockets: set[Path] = set()

    def weather(self) -> None:
        """Raises `Broken`."""
        with self._stage.set():
            calm_tries = 0
            while calm_tries < CALM_TRIES:
                left = self._left
                if self._run_once():
                    break
                calm_tries += self._left == left
            else:
                raise Broken(f"it fails with no fault:\n{self._project.output.read_text()}")
        self._check(*stores.span_faults(self._workspace))

    def _run_once(self) -> bool:
        project, answer = self._project, self._project.output.with_name("answer.json")
        self._tally.commands += 1
        with project.output.open("w") as progress, answer.open("w") as output:
            root = psutil.Popen(
                [*VINV, *self._stage.arguments(), "--json"],
                cwd=project.root,
                env=project.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=progress,
                start_new_session=True,
            )
        try:
            self._harry(root)
        finally:
            if root.poll() is None:
                root.kill()
            root.wait()
        self._check_nothing_is_left(was_killed=root.returncode == -signal.SIGKILL)
        self._check()
        self._stage.check_tree()
        if "Traceback" in project.output.read_text():
            raise Broken(f"it printed a traceback:\n{project.output.read_text()}")
        if root.returncode == -signal.SIGKILL:
            return False
        document = json.loads(answer.read_text())
        if not (is_done := self._stage.is_done(document)):
            self._tally.unfinished += 1
            why = document.get("error") or document.get("unchecked") or document.get("gates")
            self._say(f"exit {root.returncode}: {str(why)[:400]}")
        return is_done

    def _harry(self, root: psutil.Popen) -> None:
        clock, calm_since = CpuClock(), time.monotonic()
        due, is_stopping = self._random.uniform(0, self._stage.gap_s), False
        while root.poll() is None:
            time.sleep(POLL_S)
            if (calm_s := time.monotonic() - calm_since) > PATIENCE_S:
                raise Broken(f"it hangs:\n{self._project.output.read_text()}")
            if holder := last_holder(self._workspace):
                self._sockets.add(Path(holder.socket))
            if not self._left:
                if not is_stopping and (is_stopping := self._stage.is_waiting()):
                    root.send_signal(signal.SIGINT)
                continue
            with suppress(psutil.NoSuchProcess):
                descendants = root.children(recursive=True)
                now = clock.read([root, *descendants])
                if now + calm_s * IDLE_CORES >= due and self._strike(root, descendants):
                    due = now + self._random.uniform(0, self._stage.gap_s)
                    calm_since = time.monotonic()

    def _strike(self, root: psutil.Popen, descendants: list[psutil.Process]) -> bool:
        """The blow that has been dealt least, so that every kind gets its turn."""
        self._check()
        possible = victims.present(root, descendants)
        if not possible:  # the command has just ended
            return False
        if len(possible) <= 2 and self._random.random() < 0.9:  # the root is alone so far
            return False
        blows = sorted(possible, key=str)
        self._random.shuffle(blows)
        blow = min(blows, key=self._tally.blows.__getitem__)
        process = self._random.choice(possible[blow])
        if not victims.deal(blow, process, self._workspace):
            return False
        self._tally.blows[blow] += 1
        self._left -= 1
        outcome = (
            self._await_successor(root, blow, process) if blow.victim in victims.WORKERS else ""
        )
        self._say(f"{blow}{outcome}")
        return True

    def _await_successor(self, root: psutil.Popen, blow: Blow, struck: psutil.Process) -> str:
        began = time.monotonic()
        while root.poll() is None:
            pid = None if is_alive(struck) else victims.running_as(self._workspace, blow.victim)
            waited = time.monotonic() - began
            if pid and pid != struck.pid:
                if not blow.freezes:
                    cpu_s = sum(psutil.Process(pid).cpu_times()[:2])
                    self._tally.recoveries.append((blow.victim, waited, cpu_s))
                return f", replaced in {waited:.2f} s"
            if waited > PATIENCE_S:
                raise Broken(f"nothing took over after: {blow}")
            time.sleep(POLL_S / 2)
        return ", and the command ended"

    def _check(self, *faults: str) -> None:
        earlier, self._committed = self._committed, stores.Committed.read(self._workspace)
        if faults := (*faults, *self._committed.faults_since(earlier)):
            raise Broken("; ".join(faults))

    def _check_nothing_is_left(self, was_killed: bool) -> None:
        """A killed root's socket stays until the next host starts."""
        temporary, deadline = self._project.temporary, time.monotonic() + TIDYING_S
        sockets = () if was_killed else self._sockets
        while left := [*family(temporary), *temporary.iterdir(), *filter(Path.exists, sockets)]:
            if time.monotonic() > deadline:
                raise Broken(f"left behind: {left}")
            time.sleep(POLL_S)
