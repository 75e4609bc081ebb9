"""From runs to a verdict."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from vinv.agents.gateway import AgentFailed
from vinv.deficits.diagnosis.chance import chance_of_widest_gap
from vinv.deficits.diagnosis.labeller import Labeller
from vinv.deficits.diagnosis.ranking import rank
from vinv.deficits.transcripts.manifest import Run
from vinv.messages.deficits import (
    Diagnosis,
    Entry,
    Labelled,
    ModelPair,
    Ranked,
    Skipped,
    Thresholds,
)
from vinv.messages.errors import VinvError
from vinv.messages.text import count
from vinv.workspace.settings import suggest

UNCALIBRATED = (
    "The threshold is uncalibrated: chance alone can clear it, and `vinv deficits selftest "
    "--ceiling-only` shows how often. Every label is a model's."
)


def model_pair(frontier: str | None, candidate: str | None) -> ModelPair | None:
    if frontier is None and candidate is None:
        return None
    if not frontier or not candidate:
        raise VinvError("--frontier-model and --candidate-model come together.", "Give both.")
    if frontier == candidate:
        raise VinvError(f"Both models are {frontier}.", "Name two that differ.")
    return ModelPair(frontier, candidate)


def check_listed(models: ModelPair, entries: Iterable[Entry]) -> None:
    listed = {entry.model for entry in entries if entry.model}
    for model in (models.frontier, models.candidate):
        if model not in listed:
            advice = suggest(model, listed) if listed else "Give each entry a `model`."
            raise VinvError(f"The manifest has no run of {model}.", advice)


def diagnose(
    runs: Sequence[Run],
    skipped: Sequence[Skipped],
    labeller: Labeller,
    thresholds: Thresholds,
    models: ModelPair | None = None,
) -> Diagnosis:
    """Whatever goes wrong with the agent becomes the verdict `could-not-check`."""
    notes = []
    if models:
        compared = [run for run in runs if run.entry.model in (models.frontier, models.candidate)]
        if others := len(runs) - len(compared):
            notes.append(f"Left out: {count(others, 'transcript')} of neither model.")
        runs = compared
    blank = Diagnosis(
        "could-not-check", "", labeller.name, thresholds, models, skipped=tuple(skipped)
    )
    if absent := _absent_side([run.entry for run in runs], models):
        return replace(blank, summary=f"Could not check: there is no readable {absent}.")
    transcripts, labelled, unlabelled = [run.transcript for run in runs], [], []
    try:
        capabilities = labeller.propose(transcripts)
        for run, answer in zip(runs, labeller.label_all(transcripts, capabilities), strict=True):
            entry = run.entry
            if isinstance(answer, AgentFailed):
                unlabelled.append(Skipped(entry.path, answer.problem))
            else:
                labelled.append(
                    Labelled(entry.path, entry.outcome, answer, entry.model, entry.task)
                )
    except VinvError as error:
        return replace(blank, summary=f"Could not check: {error.problem} {error.next_step}")
    found = replace(
        blank,
        ranking=tuple(rank(capabilities, labelled, thresholds, models)),
        transcripts=tuple(labelled),
        skipped=(*skipped, *unlabelled),
        notes=(*notes, UNCALIBRATED),
    )
    return _concluded(found, found.ranking[0])


def _absent_side(entries: Sequence[Entry], models: ModelPair | None) -> str | None:
    sides = {"loss": models and models.candidate, "win": models and models.frontier}
    for outcome, model in sides.items():
        if not any(entry.outcome == outcome and model in (None, entry.model) for entry in entries):
            return f"{outcome} of {model}" if model else outcome
    return None


def _concluded(found: Diagnosis, top: Ranked) -> Diagnosis:
    name, contrast, within = top.capability.id, top.contrast, top.within_candidate
    limits = found.thresholds
    if not contrast.supported:
        why = f"no capability applies to {limits.min_support} losses and as many wins"
        return replace(found, verdict="no-deficit", summary=f"No deficit found: {why}.")
    if not contrast.clears:
        why = f"the widest gap is {contrast.gap:.2f} ({name}), against {limits.min_gap:.2f}"
        return replace(found, verdict="no-deficit", summary=f"No deficit found: {why}.")
    chance = chance_of_widest_gap(found.transcripts, limits.min_support, found.models)
    luck = (
        "With the outcomes shuffled, some capability has as wide a gap "
        f"{chance.as_wide / chance.shuffles:.1%} of the time (N={chance.shuffles})."
    )
    found = replace(found, deficit=top, chance=chance, notes=(luck, *found.notes))
    if within is None or within.clears:
        return replace(found, verdict="deficit", summary=f"Deficit: {name}.")
    why = "the candidate's own wins do not show it more than its losses do"
    if not within.supported:
        why = f"it applies to {within.wins.n} of the candidate's wins, short of --min-support"
    summary = f"{name} is identified, not trainable: {why}."
    return replace(found, verdict="not-trainable", summary=summary)
