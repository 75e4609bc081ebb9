"""How much lacking each capability separates losses from wins."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from vinv.messages.deficits import (
    Capability,
    Contrast,
    Labelled,
    McNemar,
    ModelPair,
    Outcome,
    Ranked,
    Rate,
    Thresholds,
)
from vinv.stats.mcnemar import exact_mcnemar

FEWEST_DISCORDANT = 8


def rank(
    capabilities: Sequence[Capability],
    runs: Sequence[Labelled],
    thresholds: Thresholds,
    models: ModelPair | None = None,
) -> list[Ranked]:
    """Those with enough support first, then by gap, then by the losses that they account for."""
    ranked = [_ranked(capability, runs, thresholds, models) for capability in capabilities]
    return sorted(
        ranked,
        key=lambda r: (r.contrast.supported, r.contrast.gap or 0, r.contrast.losses.lacking),
        reverse=True,
    )


def _ranked(
    capability: Capability,
    runs: Sequence[Labelled],
    thresholds: Thresholds,
    models: ModelPair | None,
) -> Ranked:
    def rate(outcome: Outcome, model: str | None = None) -> Rate:
        chosen = (run for run in runs if run.outcome == outcome and model in (None, run.model))
        labels = [label for run in chosen if (label := run.label(capability.id)) != "NA"]
        lacking = labels.count("LACKING")
        return Rate(lacking, len(labels), lacking / len(labels) if labels else None)

    if models is None:
        return Ranked(capability, _contrast(rate("loss"), rate("win"), thresholds))
    losses = rate("loss", models.candidate)
    return Ranked(
        capability,
        _contrast(losses, rate("win", models.frontier), thresholds),
        _contrast(losses, rate("win", models.candidate), thresholds),
        _paired(capability.id, runs, models),
    )


def _contrast(losses: Rate, wins: Rate, thresholds: Thresholds) -> Contrast:
    if not (losses.n and wins.n):
        return Contrast(losses, wins, None, supported=False, clears=False)
    # Exactly, since in floats 3/5 - 2/5 falls short of 0.2.
    gap = Fraction(losses.lacking, losses.n) - Fraction(wins.lacking, wins.n)
    supported = min(losses.n, wins.n) >= thresholds.min_support
    is_wide = gap > 0 and gap >= Fraction(str(thresholds.min_gap))
    return Contrast(losses, wins, float(gap), supported, supported and is_wide)


def _paired(capability: str, runs: Sequence[Labelled], models: ModelPair) -> McNemar:
    """A model's several runs of a task count once, by majority. A tie counts as NA."""
    votes: defaultdict[tuple[str | None, str | None], int] = defaultdict(int)
    for run in runs:
        votes[run.task, run.model] += {"LACKING": 1, "PRESENT": -1, "NA": 0}[run.label(capability)]
    tasks = {run.task for run in runs if run.task is not None}
    both = [(votes[task, models.candidate], votes[task, models.frontier]) for task in tasks]
    pairs = [
        (candidate > 0, frontier > 0) for candidate, frontier in both if candidate and frontier
    ]
    first, second = pairs.count((True, False)), pairs.count((False, True))
    is_weak = first + second < FEWEST_DISCORDANT
    return McNemar(len(pairs), first, second, exact_mcnemar(first, second), is_weak)
