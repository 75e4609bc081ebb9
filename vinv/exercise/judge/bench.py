"""The runner, with what exploring and confirming both need to know about the world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic

from vinv.exercise.judge.verdicts import Judge
from vinv.exercise.runner import Runner
from vinv.exercise.wire import Reply
from vinv.exercise.wire.request import SAFE_METHODS
from vinv.messages.case import ANONYMOUS, Case, Step
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.service import AppExit, ServiceAccess

CHEAP_RESET_S = 0.5
_MAX_UNREACHABLE = 5
_SHORT_CASE = 12  # steps; such a case is run to its end


@dataclass
class Trial:
    """One run of a case."""

    replies: list[Reply] = field(default_factory=list)
    defects: dict[int, Finding] = field(default_factory=dict)  # by step

    def step_of(self, origin: str) -> int | None:
        return next((step for step, found in self.defects.items() if found.id == origin), None)


class Bench:
    def __init__(self, runner: Runner, access: ServiceAccess, judge: Judge) -> None:
        self.runner, self.access, self.judge = runner, access, judge
        self.died: AppExit | None = None  # during the latest step
        self.clean = False  # nothing but reads since the last reset
        self.reset_s = 1.0  # what the latest reset took
        self.login_s = 0.0  # what logging in again took after it
        self.resetting_s = 0.0  # what all of them took
        self._logged_out = False
        self._unreachable = 0

    @property
    def restart_s(self) -> float:
        return self.reset_s + self.login_s

    def reset(self) -> None:
        if self.runner.resettable:
            started = monotonic()
            self.runner.reset()
            self.reset_s = monotonic() - started
            self.resetting_s += self.reset_s
        self.clean = self._logged_out = True

    def start_afresh(self) -> None:
        """Reset, unless that is slow and nothing has been written: reads rarely leave state."""
        if not self.clean or self.restart_s < CHEAP_RESET_S:
            self.reset()

    def step(
        self, step: Step, earlier: Sequence[Reply] = (), timeout: float | None = None
    ) -> Reply:
        started = monotonic()
        reply = self.runner.step(step, earlier, timeout)
        if self._logged_out and step.identity != ANONYMOUS:
            self._logged_out, self.login_s = False, monotonic() - started - reply.seconds
        self.clean &= step.method in SAFE_METHODS and reply.outcome != "timeout"
        self.died = self.runner.revive() if reply.is_cut_off else None
        self._unreachable = self._unreachable + 1 if reply.outcome == "unreachable" else 0
        if self._unreachable >= _MAX_UNREACHABLE:
            raise VinvError(
                f"{self.access.name} stopped taking connections ({reply.detail}).",
                "Check that it is still running, then run again.",
            )
        return reply

    def run(self, case: Case, timeout: float, origin: str, deadline: float = math.inf) -> Trial:
        """Stops early at `origin`, when the app hangs or dies, and past the `deadline`."""
        trial = Trial()
        for index, step in enumerate(case.steps):
            trial.replies.append(reply := self.step(step, trial.replies, timeout))
            steps = case.steps[: index + 1]
            # Whether its numbers asked for a long wait was settled when the case was made.
            if found := self.judge.defect(steps, reply, self.died, usual=steps):
                trial.defects[index] = found
            if (found and found.id == origin) or self.died or reply.outcome == "timeout":
                break
            if index >= _SHORT_CASE and monotonic() > deadline:
                break
        return trial
