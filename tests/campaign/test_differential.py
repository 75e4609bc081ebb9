import pytest

from tests.campaign.hazards import APPS
from tests.campaign.library import armed, edit, findings_of
from tests.cli.project import Project
from vinv.campaign.oracles.differential import Differential
from vinv.messages.errors import VinvError


@pytest.fixture
def root(tmp_path):
    return Project("library", tmp_path, APPS).root


def test_a_reference_and_cpython_show_the_faults_and_pass_the_twins(root):
    references = {f"kit.rivals.{name}": f"statistics.{name}" for name in ("median", "mean")}
    evaluators = ("kit.rivals.sloppy", "kit.rivals.careful")
    with armed(Differential, root, references=references, evaluators=evaluators) as (oracle, arms):
        found = {finding.unit: finding for finding in findings_of(oracle, arms, turns=8)}
    assert found.keys() == {"kit.rivals.median", "kit.rivals.sloppy"}
    assert "where statistics.median gives" in found["kit.rivals.median"].summary
    assert found["kit.rivals.sloppy"].probe.calls[0].expression.count("//") == 1


def test_an_edit_that_changes_an_answer_differs_from_the_commit(root):
    edit(root / "kit/sound.py", 'text.upper() + "!"', 'f"{text.upper()}!"')
    edit(root / "kit/sound.py", "name.split()", 'name.split("-") if word')
    with armed(Differential, root, against="HEAD") as (oracle, arms):
        edited = [arm for arm in arms if arm.target in ("kit.sound.shout", "kit.sound.initials")]
        (finding,) = findings_of(oracle, edited)
    assert len(edited) == 2
    assert (finding.kind, finding.unit) == ("differential-mismatch", "kit.sound.initials")


def test_mistakes_in_the_settings_are_named(root):
    mistakes = {"kit.rivals.median": {"evaluators": ("kit.rivals.medain",)}}
    mistakes["no commit '--all'"] = {"against": "--all"}
    for message, settings in mistakes.items():
        with pytest.raises(VinvError, match=message), armed(Differential, root, **settings):
            pass
