"""Findings with probes as pytest tests that need nothing of vinv's."""

import re
import textwrap
from collections.abc import Sequence

from vinv.campaign.lab import Lab
from vinv.campaign.oracles.registry import ORACLES
from vinv.campaign.oracles.seam import Ground
from vinv.messages.finding import Finding
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings


def pytest_tests(workspace: Workspace, findings: Sequence[Finding]) -> tuple[list[str], list[str]]:
    """The tests, and a comment for each finding that cannot be written as one. Starts nothing."""
    settings = load_settings(workspace)
    ground = Ground(workspace, settings, Lab(workspace, settings))
    oracles = {kind.name: kind(ground) for kind in ORACLES}
    tests, left_out = [], []
    for finding in findings:
        if (probe := finding.probe) is None:
            continue
        if probe.oracle in oracles and (body := oracles[probe.oracle].as_test(probe)):
            tests.append(_test(finding, body))
        else:
            left_out.append(f"# Not exported: {finding.id} {finding.unit!a} needs `vinv replay`.")
    return tests, left_out


def _test(finding: Finding, body: str) -> str:
    label = re.sub(r"[^a-z0-9]+", "_", f"{finding.id} {finding.unit}".lower()).strip("_")
    place = f" at {finding.file}:{finding.line}" if finding.file else ""
    title = ascii(f"{finding.exception or finding.kind}{place}, from {finding.unit}")
    return f"def test_{label}():\n" + textwrap.indent(f"{title}\n{body.rstrip()}", "    ")
