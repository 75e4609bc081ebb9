"""A permutation test of the widest gap. The best of many capabilities is often wide by luck."""

import random
from collections.abc import Sequence
from fractions import Fraction

from vinv.messages.deficits import Chance, Label, Labelled, ModelPair

SHUFFLES = 1000


def chance_of_widest_gap(
    runs: Sequence[Labelled], min_support: int, models: ModelPair | None = None
) -> Chance:
    """A set of runs is an integer here, with a bit for each."""
    if models:
        sides = {("loss", models.candidate), ("win", models.frontier)}
        runs = [run for run in runs if (run.outcome, run.model) in sides]
    runs = sorted(runs, key=lambda run: run.name)  # so that the manifest's order changes nothing
    bits = [1 << number for number in range(len(runs))]

    def labelled(capability: str, *labels: Label) -> int:
        return sum(b for b, run in zip(bits, runs, strict=True) if run.label(capability) in labels)

    names = [judgement.capability for judgement in runs[0].judgements]
    columns = [(labelled(name, "LACKING"), labelled(name, "LACKING", "PRESENT")) for name in names]

    def widest(losses: int) -> Fraction:
        gaps = [Fraction(-1)]
        for lacking, called_for in columns:
            lost, won = called_for & losses, called_for & ~losses
            if min(lost.bit_count(), won.bit_count()) >= min_support:
                gaps.append(_share(lacking, lost) - _share(lacking, won))
        return max(gaps)

    lost = [bit for bit, run in zip(bits, runs, strict=True) if run.outcome == "loss"]
    seen, rng = widest(sum(lost)), random.Random(0)
    as_wide = sum(widest(sum(rng.sample(bits, len(lost)))) >= seen for _ in range(SHUFFLES))
    return Chance(as_wide, SHUFFLES)


def _share(part: int, whole: int) -> Fraction:
    return Fraction((part & whole).bit_count(), whole.bit_count())
