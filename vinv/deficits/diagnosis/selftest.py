"""How often the diagnosis recovers a planted deficit, beside how often a perfect labeller would."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import get_args

from vinv.deficits.diagnosis import planted
from vinv.deficits.diagnosis.diagnose import diagnose
from vinv.deficits.diagnosis.labeller import Labeller
from vinv.deficits.diagnosis.planted import Corpus
from vinv.deficits.diagnosis.ranking import rank
from vinv.messages.deficits import (
    Cell,
    Diagnosis,
    FalseAlarms,
    Miss,
    Ranked,
    Recovery,
    SelfTest,
    Thresholds,
)
from vinv.messages.errors import VinvError

COUNTS, PREVALENCES = (12, 24, 48), (0.3, 0.6, 0.9)
QUICK = (12, 0.9)
CEILING_CORPORA = 400


def selftest(
    labeller: Labeller | None,
    thresholds: Thresholds,
    *,
    quick: bool,
    repeats: int,
    seed: int,
    say: Callable[[str], None],
) -> SelfTest:
    """With no labeller, only the ceiling is worked out."""
    grid = [QUICK] if quick else [(count, share) for count in COUNTS for share in PREVALENCES]
    if labeller:
        say(f"This takes {repeats * sum(count + 1 for count, _ in grid)} calls to {labeller.name}")
    cells = []
    for count, prevalence in grid:
        corpora = _corpora(count, prevalence, seed, max(CEILING_CORPORA, repeats))
        ideal = [_ideal_miss(corpus, thresholds) for corpus in corpora]
        if labeller is None:
            cells.append(Cell(count, prevalence, _recovery(ideal)))
            continue
        tried = [_measure(corpus, labeller, thresholds) for corpus in corpora[:repeats]]
        measured, paired = _recovery([miss for miss, _ in tried]), _recovery(ideal[:repeats])
        marks = [mark for _, each in tried for mark in each]
        cells.append(
            Cell(count, prevalence, _recovery(ideal), measured, paired, sum(marks), len(marks))
        )
    alarms = (_false_alarms(count, seed, thresholds) for count in dict(grid))
    name = labeller.name if labeller else None
    return SelfTest(name, thresholds, tuple(cells), tuple(alarms), seed)


def _corpora(count: int, prevalence: float, seed: int, how_many: int) -> list[Corpus]:
    rng = random.Random(f"{seed} {count} {prevalence}")
    return [planted.plant(count, prevalence, rng) for _ in range(how_many)]


def _ideal_miss(corpus: Corpus, thresholds: Thresholds) -> Miss | None:
    ranking = rank(planted.CAPABILITIES, corpus.truth, thresholds)
    return _miss(ranking, {each.id: each.id for each in planted.CAPABILITIES}, corpus.planted)


def _miss(
    ranking: Sequence[Ranked], meanings: Mapping[str, str | None], wanted: str
) -> Miss | None:
    if wanted not in meanings.values():
        return "not_proposed"
    if meanings[ranking[0].capability.id] != wanted:
        return "outranked_by_distractor"
    return None if ranking[0].contrast.clears else "top_ranked_but_below_threshold"


def _measure(
    corpus: Corpus, labeller: Labeller, thresholds: Thresholds
) -> tuple[Miss | None, list[bool]]:
    found = diagnose(corpus.runs(), (), labeller, thresholds)
    if found.verdict == "could-not-check":
        raise VinvError(found.summary, "--ceiling-only needs no agent.")
    meanings = {each.capability.id: planted.recognised(each.capability) for each in found.ranking}
    return _miss(found.ranking, meanings, corpus.planted), _marks(found, corpus, meanings)


def _marks(found: Diagnosis, corpus: Corpus, meanings: Mapping[str, str | None]) -> list[bool]:
    """Whether each label is the true one, for the proposals that mean a planted skill."""
    truth = {run.name: run for run in corpus.truth}
    return [
        run.label(proposed) == truth[run.name].label(meant)
        for run in found.transcripts
        for proposed, meant in meanings.items()
        if meant
    ]


def _recovery(misses: Sequence[Miss | None]) -> Recovery:
    return Recovery(len(misses), misses.count(None), {m: misses.count(m) for m in get_args(Miss)})


def _false_alarms(count: int, seed: int, thresholds: Thresholds) -> FalseAlarms:
    corpora = _corpora(count, planted.LACKING_IN_WINS, seed, CEILING_CORPORA)
    tops = (rank(planted.CAPABILITIES, corpus.truth, thresholds)[0] for corpus in corpora)
    return FalseAlarms(count, len(corpora), sum(top.contrast.clears for top in tops))
