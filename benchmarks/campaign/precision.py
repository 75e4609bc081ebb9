"""A seeded sample of the findings in real libraries, and the labels kept in `labels.toml`."""

import random
import tomllib
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from benchmarks.campaign.libraries import COMPARED, FURTHER, HELD_OUT, campaign
from benchmarks.campaign.recall import RELEASES
from vinv.messages.finding import Finding

SIZE, WANTED = 40, 32
LABELS = Path(__file__).with_name("labels.toml")


def precision(options: Namespace) -> bool:
    """Runs are timed, so a rerun may draw findings that have no label. They count as wrong."""
    labels = {each["id"]: each for each in tomllib.loads(LABELS.read_text())["finding"]}
    pool = dict(sorted(_distinct(options).items()))
    drawn = random.Random(options.seed).sample(list(pool), min(SIZE, len(pool)))
    if unlabelled := [_entry(*pool[name]) for name in pool if name not in labels]:
        print(tomlkit.dumps({"finding": unlabelled}))
    good = {name for name, label in labels.items() if label["accept"]}
    held_out = [name for name, (release, _) in pool.items() if release in HELD_OUT]
    accepted = len(good.intersection(drawn))
    print(f"precision: {accepted} of {len(drawn)} accepted, drawn from {len(pool)}")
    print(f"  of them all: {len(good.intersection(pool))}, and {len(unlabelled)} with no label")
    print(f"  in held-out libraries: {len(good.intersection(held_out))} of {len(held_out)}")
    return accepted >= WANTED


def _distinct(options: Namespace) -> dict[str, tuple[str, Finding]]:
    """A defect that several releases have counts once."""
    found: dict[str, tuple[str, Finding]] = {}
    for release, seconds, seed in _runs(options):
        for finding in campaign(release, options.work, seconds, seed).findings:
            found.setdefault(finding.id, (release, finding))
    return found


def _runs(options: Namespace) -> Iterator[tuple[str, int, int]]:
    yield from ((release, options.seconds, options.seed) for release in RELEASES)
    for seed, release in enumerate((*COMPARED, *FURTHER, *HELD_OUT), options.seed):
        yield release, options.short_seconds, seed


def _entry(release: str, finding: Finding) -> dict[str, str]:
    calls = finding.probe.calls if finding.probe else ()
    lines = (line for call in calls for line in call.source.splitlines())
    return {
        "id": finding.id,
        "release": release,
        "call": "; ".join(line for line in lines if not line.startswith("import ")),
        "result": f"{finding.summary} ({finding.file}:{finding.line})",
    }
