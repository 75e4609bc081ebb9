"""A campaign in this process, on one worker, with a budget of CPU time that load cannot shrink."""

import contextlib
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from time import monotonic

import msgspec
import psutil

from vinv.campaign.dispatcher import Dispatcher
from vinv.campaign.engine import Campaign, Listener, Orders
from vinv.campaign.lab import Lab
from vinv.campaign.oracles.registry import ORACLES
from vinv.campaign.oracles.seam import Ground
from vinv.messages.campaign import Arm, CampaignReport
from vinv.messages.finding import Finding
from vinv.messages.settings import Settings
from vinv.workspace.layout import Workspace

_RESCAN_S = 1.0


class CpuClock:
    """The CPU seconds of this process and its descendants, living and dead."""

    def __init__(self) -> None:
        self._family: list[psutil.Process] = []
        self._due = self._latest = 0.0

    def __call__(self) -> float:
        if monotonic() >= self._due:
            self._family = [me := psutil.Process(), *me.children(recursive=True)]
            self._due = monotonic() + _RESCAN_S
        total = 0.0
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        self._latest = max(self._latest, total)
        return self._latest


class RoundRobin(Dispatcher):
    """Each arm in turn, in a seeded order. It too drops an arm that is exhausted."""

    def __init__(self, rng: random.Random, earlier: object = (), *, halve: bool = True) -> None:
        super().__init__(rng)
        self._turns: dict[Arm, float] = defaultdict(rng.random)

    def choose(self, arms: Sequence[Arm], worth: object = None) -> Arm:
        chosen = min(arms, key=self._turns.__getitem__)
        self._turns[chosen] += 1
        return chosen


POLICIES = {"bandit": Dispatcher, "round-robin": RoundRobin}


class Run(msgspec.Struct):
    findings: list[Finding]
    found_at_s: list[float]  # for each finding, with start-up
    report: CampaignReport


def metered(repo: Path, cpu_s: float, seed: int, policy: str) -> Run:
    workspace, clock = Workspace(repo), CpuClock()
    findings, times, began = [], [], clock()

    def found(finding: Finding) -> None:
        findings.append(finding)
        times.append(round(clock() - began, 1))

    with Lab(workspace, Settings()) as lab:
        orders = Orders(cpu_s, seed, workers=1, clock=clock)
        ground = Ground(workspace, Settings(), lab)
        report = (
            Campaign(ground, ORACLES, orders, Listener(found=found), POLICIES[policy]).run().report
        )
    return Run(findings, times, report)
