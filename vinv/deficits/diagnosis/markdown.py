"""A diagnosis for a person to read. Every rate stands with its N."""

import re
from collections.abc import Iterator

from vinv.deficits.diagnosis.ranking import FEWEST_DISCORDANT
from vinv.messages.deficits import Contrast, Diagnosis, McNemar, Ranked, Rate

MOST_EXAMPLES = 5


def markdown(diagnosis: Diagnosis) -> str:
    limits, wins = diagnosis.thresholds, sum(t.outcome == "win" for t in diagnosis.transcripts)
    blocks = [
        "# Diagnosis",
        _plain(diagnosis.summary),
        f"{_plain(diagnosis.labeller)} labelled {wins} wins and {len(diagnosis.transcripts) - wins}"
        f" losses, blind to their outcomes. A deficit needs a gap of {limits.min_gap:.2f}, and"
        f" N = {limits.min_support} on each side.",
        *map(_plain, diagnosis.notes),
        *_sections(diagnosis),
    ]
    return "\n\n".join(blocks) + "\n"


def table(diagnosis: Diagnosis) -> list[list[str]]:
    """The heading, then a row for each capability."""
    heading = ["Capability", "Lacking in losses", "Lacking in wins", "Gap"]
    if diagnosis.models:
        heading[1:3] = ["Lacking in candidate's losses", "In frontier's wins"]
        heading += ["In candidate's wins", "Gap within", "McNemar"]
    return [heading, *map(_row, diagnosis.ranking)]


def _sections(diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis.ranking:
        heading, *rows = table(diagnosis)
        yield "## Ranking"
        yield "\n".join(
            f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows]
        )
        capabilities = (ranked.capability for ranked in diagnosis.ranking)
        yield "\n".join(f"- **{each.id}**: {_plain(each.description)}" for each in capabilities)
    if diagnosis.deficit:
        yield "## Evidence"
        lacks = lacking_in_losses(diagnosis)[:MOST_EXAMPLES]
        yield "\n".join(f"- {_plain(name)}: {_plain(evidence)}" for name, evidence in lacks)
    if diagnosis.task:
        yield f"## Task\n\n{_plain(diagnosis.task)}"
    if diagnosis.proof:
        words = {True: "yes", False: "NO", None: "could not check"}
        checks = diagnosis.proof.checks
        yield "\n".join(f"- {c.name}: {words[c.passed]} ({_plain(c.detail)})" for c in checks)
    if diagnosis.skipped:
        yield "## Skipped"
        yield "\n".join(f"- {_plain(s.name)}: {_plain(s.reason)}" for s in diagnosis.skipped)


def lacking_in_losses(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    """The name of each loss that lacks the deficit's capability, and the labeller's evidence."""
    assert diagnosis.deficit
    candidate = diagnosis.models and diagnosis.models.candidate
    return [
        (run.name, each.evidence)
        for run in diagnosis.transcripts
        if run.outcome == "loss" and candidate in (None, run.model)
        for each in run.judgements
        if each.capability == diagnosis.deficit.capability.id and each.label == "LACKING"
    ]


def _row(ranked: Ranked) -> list[str]:
    contrast, within = ranked.contrast, ranked.within_candidate
    row = [ranked.capability.id, _rate(contrast.losses), _rate(contrast.wins), _gap(contrast)]
    if within and ranked.mcnemar:
        row += [_rate(within.wins), _gap(within), _test(ranked.mcnemar)]
    return row


def _rate(rate: Rate) -> str:
    return f"{'-' if rate.rate is None else format(rate.rate, '.0%')} (N={rate.n})"


def _gap(contrast: Contrast) -> str:
    if contrast.gap is None:
        return "-"
    return f"{contrast.gap:+.2f}" + ("" if contrast.supported else " (too few)")


def _test(test: McNemar) -> str:
    first, second = test.only_candidate_lacks, test.only_frontier_lacks
    weak = f", underpowered (under {FEWEST_DISCORDANT} discordant)" if test.underpowered else ""
    return f"p={test.p:.3g}, {first}:{second} (N={test.pairs}){weak}"


def _plain(text: str) -> str:
    """A model's words must not become links, images or markup."""
    return re.sub(r"([\\\[\]<>|*])", r"\\\1", " ".join(text.split()))
