import pytest

from tests.campaign.hazards import copy_of
from tests.campaign.library import armed, edit, findings_of
from tests.pythons import find_python
from vinv.campaign.oracles import function
from vinv.campaign.oracles.function import Function
from vinv.campaign.replay import recheck
from vinv.messages.codec import to_json


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = copy_of("library", tmp_path_factory.mktemp("function"))
    with pytest.MonkeyPatch.context() as patch, armed(Function, root, skip=("kit.rivals",)) as both:
        patch.setattr(function, "HANG_CPU_S", 0.2)
        oracle, arms = both
        wanted = [
            arm
            for arm in arms
            if arm.technique == "boundaries"
            or (arm.technique == "comparisons" and arm.target.endswith("obey"))
            or (arm.technique == "mutation" and "sound" in arm.target)
        ]
        found = {finding.unit: finding for finding in findings_of(oracle, wanted)}
        return root, found, {report.id: report for report in oracle.functions()}


@pytest.mark.parametrize(
    ("name", "fault", "call"),
    [
        ("initials", "IndexError", "kit.faulty.initials('')"),
        ("greeting", "AttributeError", "kit.faulty.greeting(None)"),
        ("mean", "ZeroDivisionError", "kit.faulty.mean([])"),
        ("magnitude", "ValueError", "kit.faulty.magnitude(0.0)"),
        ("ago", "OverflowError", "kit.faulty.ago(datetime.timedelta.m"),
        ("table", "TypeError", "kit.faulty.table([[None]], width=2)"),
        ("obey", "IndexError", "kit.faulty.obey('self-destruct')"),
        ("pairs", "IndexError", "kit.faulty.pairs([1])"),
        ("headline", "IndexError", "kit.faulty.headline('')"),
        ("Template.is_variable", "IndexError", "subject.is_variable('')"),
        ("chunks", "hang", "kit.faulty.chunks("),
        ("peek", "crash", "kit.faulty.peek(2)"),
    ],
)
def test_finds_the_planted_fault_and_shrinks_it(run, name, fault, call):
    finding = run[1][f"kit.faulty.{name}"]
    assert (finding.exception or finding.kind) == fault
    assert finding.probe.calls[0].expression.startswith(call)
    assert (finding.file, finding.repeats) == ("kit/faulty.py", "confirmed")


def test_twins_and_fair_errors_are_called_and_not_reported(run):
    _, found, reports = run
    sound = {name: report for name, report in reports.items() if name.startswith("kit.sound")}
    assert len(sound) == 35
    uncalled = {name for name, report in sound.items() if not report.succeeded}
    helpers = {f"kit.sound.{n}" for n in ("Speller.initial", "Headings.handle_endtag", "is_vowel")}
    assert uncalled == {"kit.sound.wreck", *helpers}
    assert all("helper" in sound[name].reason for name in helpers)
    assert not found.keys() & sound.keys()


def test_a_credential_in_a_test_is_never_an_input(run):
    root = run[0]
    with armed(Function, root) as (oracle, _):
        mined = oracle.ground.lab.mined()
    assert mined.examples["kit.faulty.table"]
    assert b"ghp_" not in to_json(mined)


def test_replay_tells_a_fix_from_a_call_that_cannot_be_made(run, tmp_path):
    root, found = copy_of("library", tmp_path), run[1]
    source = root / "kit/faulty.py"
    edit(source, 'name.split(" ")', "name.split()")
    edit(
        source, "    return sum(", "    if not numbers:\n        raise ValueError\n    return sum("
    )
    edit(source, "def greeting(", "def salute(")
    edit(source, "def headline(text: str)", "def headline(text: str, more)")
    edit(source, "text.splitlines()[0]", "text")
    edit(source, "items[index + 1]", "items[1 + index]")
    with armed(Function, root) as (oracle, _):
        names = ("initials", "mean", "greeting", "headline", "pairs")
        results = [recheck(oracle, found[f"kit.faulty.{name}"]) for name in names]
    outcomes = ["gone", "gone", "could-not-check", "could-not-check", "fails"]
    assert [result.outcome for result in results] == outcomes
    assert results[-1].finding.id == found["kit.faulty.pairs"].id


@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_the_worker_runs_in_the_projects_own_interpreter(version, tmp_path):
    root = copy_of("library", tmp_path)
    with armed(Function, root, find_python(version)) as (oracle, arms):
        names = ("faulty.obey", "faulty.magnitude", "faulty.table", "sound.documented")
        found = findings_of(oracle, [arm for arm in arms if arm.target.endswith(names)])
    assert {finding.unit for finding in found} == {f"kit.{name}" for name in names[:3]}
