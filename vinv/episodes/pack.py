"""The prompt of one attempt. Whatever came from the service or the repo is fenced as data."""

import re
from collections.abc import Iterable

from vinv.agents.gateway import fenced
from vinv.episodes.evidence import Section
from vinv.episodes.failure import failure_of
from vinv.index.excerpts import MASKING
from vinv.messages.episode import Charge, Episode
from vinv.messages.finding import Finding

CHARS_PER_TOKEN = 4
LEAST_TOKENS = 1000
_LEAST_SECTION = 200  # characters; less than this of a text says nothing
_CUT = "\n[cut]"
_RULES = """\
Keep the change small. Do not delete, skip or weaken tests, catch every exception, look for vinv or
a test runner, or make vinv ignore anything: each of those is rejected."""
IN_A_COPY = """\
This folder is a copy of the repo. Edit its files; your edits are your answer. If the task cannot
be done here, change nothing and begin a line with "CANNOT FIX:", then the reason."""


def in_place(episode: Episode) -> str:
    return f"Edit the repo's files, then have them judged with `vinv fix {episode.id} --check`."


def tokens_in(text: str) -> int:
    return -(-len(text) // CHARS_PER_TOKEN)


def gives_up(answer: str, *, edited: bool) -> bool:
    """An agent that made edits may use the words in passing, of something else."""
    start = r"^\W*" if edited else r"\b"
    return re.search(rf"(?im){start}can(?:not|'t)[ _-]fix\b", answer) is not None


def compose(
    episode: Episode, charge: Charge, evidence: Iterable[Section], goal: str, how: str, budget: int
) -> str:
    """At most `budget` tokens. No one text takes over a third, and the last are left out."""
    pack = "\n\n".join([charge.task, how, _RULES, MASKING])
    limit = budget * CHARS_PER_TOKEN
    wishes = [("The user's goal", goal)]
    wishes += [("The user disputed the fix now in place", d.reason) for d in episode.disputes[-2:]]
    for label, wish in wishes:
        pack += f"\n\n{label}: {wish}"[: limit // 10] if wish else ""
    sections = [("The finding", _headline(episode.finding)), *_history(episode), *charge.evidence]
    for label, text in (*sections, *evidence):
        room = min(limit - len(pack) - len(fenced(label, "")) - 2, limit // 3)
        if len(text) > room >= _LEAST_SECTION:
            text = text[: room - len(_CUT)] + _CUT
        if len(text) <= room:
            pack += "\n\n" + fenced(" ".join(label.split()), text)
    return pack


def _headline(finding: Finding) -> str:
    lines = [f"{finding.id}: {finding.kind} in {finding.unit}", finding.summary]
    lines += [f"At {finding.file}:{finding.line}, in {finding.symbol}"] if finding.file else []
    lines += [f"The input behind it: {finding.cause}"] if finding.cause else []
    return "\n".join(lines)


def _history(episode: Episode) -> list[Section]:
    sections = [("A hint for this attempt", episode.guidance)]
    for last in episode.attempts[-1:]:
        if last.verdict.verdict != "verified":
            sections += [
                (f"Why attempt {last.number} was not accepted", failure_of(last.verdict)),
                (f"The diff of attempt {last.number}", last.diff),
            ]
    return [section for section in sections if section[1]]
