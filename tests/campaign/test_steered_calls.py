"""The Concurrency, Fault and Environment oracles on planted functions and their twins."""

import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.campaign.hazards import APPS, copy_of, exhaust, ground_for, line_of
from tests.pythons import find_python
from vinv.campaign.environment.drift import Drift
from vinv.campaign.oracles.concurrency import Concurrency
from vinv.campaign.oracles.environment import Environment
from vinv.campaign.oracles.fault import Fault
from vinv.campaign.races.call_scenes import CallScene
from vinv.campaign.races.calls import CallArena
from vinv.campaign.races.search import Switch
from vinv.messages import codec

FAULTY = "hazards/hazards/faulty.py"
PLANTED = {
    Concurrency: {
        "Counter.bump": "a lost update",
        "Tickets.draw": "a duplicate",
        "Pipeline": "a deadlock",
    },
    Fault: {
        "decode": "a stream that is split differently",
        "split_lines": "a stream that is split differently",
        "read_message": "an empty stream",
        "read_title": "a stream that ends",
        "header_of": "an empty file",
        "rate": "an HTTP time-out",
        "stored": "a lost database connection",
    },
    Environment: {
        "hour_of": "another time zone",
        "distinct": "another hash seed",
        "greeting": "another working folder",
        "contents": "another locale",
    },
}
LOOKALIKES = {
    Concurrency: ("Gate",),
    Fault: ("sizes", "rate_or_raise"),
    Environment: ("wall_hour", "lengths", "here", "started", "lucky"),
}


def short(unit):
    return unit.split(".", 2)[2]


@pytest.fixture(scope="module")
def ground(tmp_path_factory):
    with ground_for(copy_of("hazards", tmp_path_factory.mktemp("steered"))) as made:
        yield made


@pytest.fixture(scope="module")
def found(ground):
    results = {}
    for kind, planted in PLANTED.items():
        names = (*planted, *LOOKALIKES[kind])
        results[kind] = exhaust(kind(ground), lambda arm, n=names: short(arm.target).startswith(n))[
            0
        ]
    return results


def finding_in(found, kind, name):
    return next(each for each in found[kind] if short(each.unit).startswith(name))


@pytest.mark.parametrize("kind", PLANTED)
def test_each_planted_fault_is_found_once_and_no_twin_is_blamed(found, kind):
    assert [each.unit for each in found[kind] if ".sound." in each.unit] == []
    assert len(found[kind]) == len(PLANTED[kind])
    assert {name: finding_in(found, kind, name).cause for name in PLANTED[kind]} == PLANTED[kind]


@pytest.mark.parametrize("kind", PLANTED)
def test_a_probe_fails_again_and_is_gone_in_the_twin(ground, found, kind):
    for finding in found[kind]:
        assert kind(ground).check(finding.probe).finding.id == finding.id
        moved = codec.to_json(finding.probe).replace(b"hazards.faulty", b"hazards.sound")
        assert kind(ground).check(codec.from_json(moved, type(finding.probe))).outcome == "gone"


def test_a_race_replays_ten_times_out_of_ten(ground, found):
    finding = finding_in(found, Concurrency, "Counter")
    assert finding.line == line_of(FAULTY, "self.value += 1")
    replays = [Concurrency(ground).check(finding.probe) for _ in range(10)]
    assert [each.detail for each in replays] == [finding.summary] * 10


def test_a_race_whose_line_has_moved_still_fails(ground, found):
    probe = finding_in(found, Concurrency, "Counter").probe
    switch = codec.from_json(probe.options["switch"], Switch)
    stale = codec.to_json(replace(switch, point=replace(switch.point, line=1))).decode()
    result = Concurrency(ground).check(replace(probe, options={**probe.options, "switch": stale}))
    assert result.outcome == "fails"


def test_code_that_disclaims_thread_safety_is_not_raced(ground):
    targets = {arm.target for arm in Concurrency(ground).arm().arms}
    assert "hazards.sound.Counter.bump" in targets
    assert "hazards.sound.Tally.bump" not in targets


def test_findings_are_shrunk(found):
    assert "[b'\\xc3', b'\\xa9']" in finding_in(found, Fault, "decode").summary
    scene = finding_in(found, Concurrency, "Counter").probe.options["scene"]
    assert codec.from_json(scene, CallScene).reads == ()


@pytest.mark.parametrize(
    ("kind", "name", "printed"),
    [(Fault, "decode", "UnicodeDecodeError"), (Environment, "hour", "13")],
)
def test_the_reproduction_runs_without_vinv(found, kind, name, printed):
    script = finding_in(found, kind, name).reproduce.replace("python -", f"{sys.executable} -B -")
    done = subprocess.run(
        ["sh", "-c", script], cwd=APPS / "hazards", capture_output=True, text=True
    )
    assert printed in done.stdout + done.stderr


@pytest.mark.parametrize("version", ["3.10", "3.12", "3.14"])
def test_a_switch_inside_one_statement_works_on_each_python(tmp_path, found, version):
    options = finding_in(found, Concurrency, "Counter").probe.options
    with ground_for(copy_of("hazards", tmp_path), find_python(version)) as other:
        arena = CallArena(codec.from_json(options["scene"], CallScene), other.lab)
        outcome = arena.forced(codec.from_json(options["switch"], Switch), patient=True)
    assert outcome.after["subject.value"] == "1"


def test_a_changed_signature_of_a_dependency_is_advice_and_is_told_once(ground):
    def wanted(arm):
        return arm.target == "hazards.sound.major"

    oracle = Environment(ground)
    advice = [h.advice for h in exhaust(oracle, wanted)[1]]
    assert advice == [[]]
    assert "packaging.version.parse" in ground.notes["environment"]
    ground.notes["environment"] = ground.notes["environment"].replace('"version"', '"text"', 1)
    findings, (haul,) = exhaust(Environment(ground), wanted)
    assert not findings
    assert [text.partition(", which ")[2] for text in haul.advice] == [
        "took (text) and now takes (version)."
    ]
    assert Drift(ground.notes).advice("f", {"packaging.version.parse": "version"}) == []
