"""Runs the probes of earlier findings again, on this version of the repo or another."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from vinv.campaign.lab import Lab
from vinv.campaign.oracles.registry import ORACLES
from vinv.campaign.oracles.seam import Ground, Oracle
from vinv.messages.errors import VinvError
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.plan import ServicePlan
from vinv.messages.probe import PROBE_VERSION
from vinv.sandbox.scratch import Scratch
from vinv.services.discovery import discover
from vinv.services.world import World
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings


def replay_probes(
    workspace: Workspace,
    findings: Iterable[Finding],
    source: Path | None = None,
    pulse: Callable[[], None] = lambda: None,
) -> dict[str, ReplayResult]:
    """By id, for each finding that has a probe. `source` holds the version to run."""
    settings = load_settings(workspace)
    with contextlib.ExitStack() as stack:

        @functools.cache
        def start(service: str) -> World:
            (plan,) = discover(workspace, settings, only=service, source=source)
            scratch = stack.enter_context(contextlib.closing(Scratch(outside=workspace.root)))
            world = stack.enter_context(World(workspace, plan, scratch.folder("spool"), source))
            world.start()
            return world

        def serve(service: str) -> World:
            (world := start(service)).reset()
            return world

        lab = stack.enter_context(Lab(workspace, settings, source=source))
        ground = Ground(workspace, settings, lab, serve=serve)
        oracles = {k.name: stack.enter_context(contextlib.closing(k(ground))) for k in ORACLES}
        results = {}
        for finding in findings:
            if finding.probe:
                pulse()
                results[finding.id] = recheck(oracles.get(finding.probe.oracle), finding)
        return results


def plans_of(
    workspace: Workspace, findings: Iterable[Finding], source: Path
) -> Iterator[ServicePlan]:
    """For each probe that can be put so, a program that runs its code. Starts nothing."""
    settings = load_settings(workspace)
    lab = Lab(workspace, settings, source=source)
    oracles = {kind.name: kind(Ground(workspace, settings, lab)) for kind in ORACLES}
    for probe in filter(None, (finding.probe for finding in findings)):
        if command := oracles[probe.oracle].as_command(probe):
            yield replace(lab.plan, command=tuple(command))


def recheck(oracle: Oracle | None, finding: Finding) -> ReplayResult:
    probe = finding.probe
    if oracle is None or probe is None or probe.version > PROBE_VERSION:
        return ReplayResult("could-not-check", "A newer release of vinv found it.")
    try:
        result = oracle.check(probe)
    except VinvError as error:
        return ReplayResult("could-not-check", str(error))
    if (today := result.finding) is None or today.id == finding.id:
        return result
    if _kind_and_place(today) == _kind_and_place(finding):  # Its line was edited, to no avail.
        return replace(result, finding=replace(today, id=finding.id))
    return replace(result, detail=f"It now fails in another way. {result.detail}")


def restated(finding: Finding, result: ReplayResult) -> Finding:
    """What to store in the light of a replay. A probe that fails in another way is not fixed."""
    if result.outcome == "gone":
        return replace(finding, state="fixed")
    if result.outcome == "could-not-check":
        return finding
    same = result.finding is not None and result.finding.id == finding.id
    now = result.finding if result.finding and same else finding
    return replace(now, state="open", repeats=finding.repeats)


def _kind_and_place(finding: Finding) -> tuple[str | None, ...]:
    return finding.kind, finding.exception, finding.symbol
