import pytest
from msgspec.structs import replace

from vinv.messages.case import Case, Step
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.verify.novelty import novelties, novelty_of
from vinv.verify.sides import Sides
from vinv.workspace.layout import Workspace

FOUND = Finding(
    *("aaaaa1", "server-error", "GET /a", "KeyError: 1"),
    service="api",
    file="same.py",
    symbol="same.read",
    exception="KeyError",
    repeats="confirmed",
    case=Case((Step("GET", "/a"),)),
)
GONE, BLOCKED = ReplayResult("gone", ""), ReplayResult("could-not-check", "Step 1 is refused.")


def fails(**changed):
    return ReplayResult("fails", "", replace(FOUND, id="bbbbb2", **changed))


@pytest.fixture
def sides(tmp_path):
    for side in ("base", "candidate"):
        (tmp_path / side).mkdir()
        (tmp_path / side / "same.py").write_text("a = 1")
        (tmp_path / side / "edited.py").write_text(f"a = {side!r}")
    return Sides(Workspace(tmp_path / "candidate"), tmp_path / "base", tmp_path / "candidate")


@pytest.mark.parametrize(
    ("changed", "on_base", "standing"),
    [
        ({}, fails(), "existing"),
        ({}, fails(file="old.py", symbol="old.read"), "existing"),
        ({}, fails(exception="TypeError"), "new"),
        ({}, fails(symbol="same.write"), "new"),
        ({}, GONE, "new"),
        ({"repeats": "flaky"}, GONE, "unknown"),
        ({"repeats": "flaky"}, fails(), "existing"),
        ({}, BLOCKED, "unknown"),
        ({"file": "edited.py"}, BLOCKED, "new"),
    ],
)
def test_a_change_is_blamed_only_on_evidence(sides, changed, on_base, standing):
    assert novelty_of(sides, replace(FOUND, **changed), on_base).standing == standing


def test_a_base_that_cannot_be_run_decides_nothing(sides):
    (sides.base.folder / "vinv.toml").write_text("budget = [")
    observed = replace(FOUND, id="ccccc3", case=None)
    judged = novelties(sides, [replace(FOUND, file="edited.py"), observed], print)
    assert [each.standing for each in judged.values()] == ["unknown", "unknown"]
    assert "vinv.toml" in judged[FOUND.id].detail
