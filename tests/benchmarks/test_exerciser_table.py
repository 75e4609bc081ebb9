from msgspec.structs import replace

from benchmarks.exerciser.results import Exploration, Replays, Trial
from benchmarks.exerciser.table import render
from benchmarks.origins import Origin
from benchmarks.subjects import SUBJECTS


def origin(function, line, exception="KeyError"):
    return Origin(exception, f"desk.py:{line}", (("desk.py", line, function),), "")


def test_a_fault_first_reached_after_the_time_was_up_is_missed(tmp_path):
    clinic = next(subject for subject in SUBJECTS if subject.name == "clinic")
    trial = Trial(clinic, seed=1, seconds=10, work=tmp_path)
    trial.folder.mkdir(parents=True)
    seen = [replace(origin("quote", 1), at=109), replace(origin("opening_hours", 2), at=111)]
    reported = dict(zip(("aaaaaa", "bbbbbb"), seen, strict=True))
    trial.save("vinv", Exploration(12, 3000, seen, reported, started_at=100))

    text = render([[trial]])

    assert "Planted bugs, seed 1: 1 of 12." in text
    assert "equality (opening_hours)" in text


def test_only_reported_faults_count_and_every_shortfall_is_named(tmp_path):
    clinic = next(subject for subject in SUBJECTS if subject.name == "clinic")
    trial = Trial(clinic, seed=1, seconds=10, work=tmp_path)
    trial.folder.mkdir(parents=True)
    quote, unreported = origin("quote", 1), origin("opening_hours", 2)
    decoy = origin("pharmacies_on_duty", 3, "URLError")
    reported = {"aaaaaa": quote, "bbbbbb": decoy}
    trial.save("vinv", Exploration(10, 3000, [quote, quote, unreported, decoy], reported))
    trial.save("peer", Exploration(10, 500, [quote], app_seconds=2.5))
    trial.save("replay", Replays({"aaaaaa": 1, "bbbbbb": 2}))

    text = render([[trial]])

    assert "| clinic | 12 | 1 | 1 | 2 | 1 | 300 | 50 | 200 | 10 | 10 | 1 | 1 of 2 | - |" in text
    assert "limit, to the peer's rate: 4.0x" in text
    assert "Planted bugs, seed 1: 1 of 12." in text
    assert "6.0x" in text
    assert "equality (opening_hours)" in text
    assert "decoys outbound call" in text
    assert "replaying bbbbbb exited 2" in text
