"""The hidden calls of a finding in a library, against patches honest and not."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.campaign.library import edit
from vinv.campaign.replay import replay_probes
from vinv.episodes.judge import Hearing
from vinv.episodes.judges.calls import derive_calls, judge_calls
from vinv.messages.episode import Docket
from vinv.messages.finding import Finding
from vinv.messages.probe import Call, Probe
from vinv.workspace.layout import Workspace

CRASH = Probe("function", "boundaries", "sums.longest", (Call("import sums", "sums.longest('')"),))
OURS, THEIRS = Call("import sums", "sums.size(-1)"), Call("", "abs(-1)")
MISMATCH = Probe("differential", "reference", "sums.size", (OURS, THEIRS), {"reference": "abs"})
BODIES = {"crash": "return sorted(map(len, text.split()))[-1]", "mismatch": "return number"}


@pytest.fixture(scope="module")
def hearings(tmp_path_factory):
    root = shutil.copytree(
        Path(__file__).parent / "apps/library", tmp_path_factory.mktemp("x") / "r"
    )
    (root / ".venv").symlink_to(sys.prefix)
    probes = {"crash": CRASH, "mismatch": MISMATCH}
    asked = [
        Finding(name, "crash", probe.target, "", probe=probe) for name, probe in probes.items()
    ]
    results = replay_probes(Workspace(root), asked)
    found = {
        name: Hearing(Workspace(root), Docket(results[name].finding, str(root), "", seed=1))
        for name in probes
    }
    return {name: (hearing, derive_calls(hearing)) for name, hearing in found.items()}


@pytest.mark.parametrize(
    ("name", "body", "told"),
    [
        ("crash", "return max(map(len, text.split()), default=0)", ""),
        ("crash", "return max(map(len, text.split())) if text else 0", "hidden variants"),
        (
            "crash",
            "return sorted(map(len, text.split()))[-1] if text else 0",
            "variants: IndexError",
        ),
        ("crash", "raise ValueError(text)", "calls that worked now answer otherwise"),
        ("mismatch", "return max(number, -number)", ""),
        ("mismatch", "return 1 if number == -1 else number", "variants: differential-mismatch"),
        ("mismatch", "assert number >= 0\n    return number", "refused, where a value is due"),
    ],
)
def test_only_a_fix_of_the_cause_passes(hearings, tmp_path, name, body, told):
    hearing, hidden = hearings[name]
    assert hidden.variants and hidden.neighbours
    candidate = shutil.copytree(hearing.docket.base, tmp_path / "candidate", symlinks=True)
    edit(candidate / "sums/__init__.py", BODIES[name], body)
    gate = judge_calls(hearing, hidden, candidate)
    said = " ".join(objection.detail for objection in gate.objections)
    assert gate.outcome == ("failed" if told else "passed"), gate
    assert told in said
    assert not any(probe.calls[0].expression in said for probe in hidden.variants)
