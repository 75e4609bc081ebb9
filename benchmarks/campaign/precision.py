"""A seeded sample of the findings in real libraries, and the labels kept in `labels.toml`."""

import random
from argparse import Namespace
from collections.abc import Iterator

from benchmarks.campaign.labels import print_unlabelled, read_labels
from benchmarks.campaign.libraries import HELD_OUT, SAMPLED, campaign
from benchmarks.campaign.recall import RELEASES
from vinv.messages.finding import Finding

SIZE, WANTED = 40, 32


def precision(options: Namespace) -> bool:
    pool = dict(sorted(_distinct(options).items()))
    drawn = random.Random(options.seed).sample(list(pool), min(SIZE, len(pool)))
    unlabelled = print_unlabelled(pool.values())
    good = {name for name, accepted in read_labels().items() if accepted}
    held_out = [name for name, (release, _) in pool.items() if release in HELD_OUT]
    accepted = len(good.intersection(drawn))
    print(f"precision: {accepted} of {len(drawn)} accepted, drawn from {len(pool)}")
    print(f"  of them all: {len(good.intersection(pool))}, and {unlabelled} with no label")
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
    for seed, release in enumerate(SAMPLED, options.seed):
        yield release, options.short_seconds, seed
