"""Episodes, attempt by attempt and gate by gate."""

import time
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from vinv.messages.episode import ACTIVE, Attempt, Episode
from vinv.messages.monitor import Snapshot
from vinv.messages.text import count
from vinv.messages.verdict import Gate
from vinv.tui.panel import Column, Row
from vinv.tui.text import (
    BAD,
    BLANK,
    BUSY,
    DOUBT,
    FAINT,
    GOOD,
    heading,
    joined,
    labelled,
    line,
    plain,
    span,
)
from vinv.verify.wording import gate_lines, unexecuted_line

COLUMNS = (
    Column("episode"),
    Column("state"),
    Column("try", True),
    Column("gates"),
    Column("age", True),
    Column("finding"),
)
GATE_MARKS = {
    "passed": ("✓", GOOD),
    "failed": ("✗", f"bold {BAD}"),
    "not-applicable": ("-", FAINT),
    "not-run": ("?", DOUBT),
}
_STATES = {
    "verified": ("✓", GOOD),
    "rejected": ("✗", BAD),
    "reverted": ("○", FAINT),
    "stalled": ("!", f"bold {DOUBT}"),
    **dict.fromkeys(ACTIVE, ("▶", BUSY)),
}
_DIFF_STYLES = {"+": GOOD, "-": BAD, "@": BUSY}


def rows(snapshot: Snapshot) -> list[Row]:
    return [_row(snapshot, episode) for episode in reversed(snapshot.episodes)]


def find(snapshot: Snapshot, name: str | None) -> Episode | None:
    return next((each for each in snapshot.episodes if each.id == name), None)


def budget_line(snapshot: Snapshot) -> Text:
    pilot = snapshot.pilot
    if pilot is None or pilot.state == "stopped":
        return Text(f"{count(snapshot.course.attempts, 'attempt')} an episode")
    return Text(
        f"Auto-Pilot: {pilot.state}, {pilot.spent} of {count(pilot.budget, 'attempt')} used"
    )


def lead(snapshot: Snapshot, episode: Episode) -> Text:
    return joined(_state(episode), _phase(snapshot, episode) or episode.detail)


def detail(episode: Episode) -> RenderableType:
    parts: list[RenderableType] = [labelled(_facts(episode))]
    for attempt in reversed(episode.attempts):
        is_latest = attempt is episode.attempts[-1]
        parts += _attempt(attempt, is_being_judged=is_latest and episode.state == "judging")
    return Group(*parts)


def _state(episode: Episode) -> Text:
    mark, style = _STATES.get(episode.state, ("?", DOUBT))
    return Text(f"{mark} {episode.state}", style)


def _phase(snapshot: Snapshot, episode: Episode) -> str:
    """The verifier reports its progress under the finding's id."""
    reports = (job.progress for job in snapshot.jobs if job.progress and episode.state in ACTIVE)
    return next((each.phase for each in reports if each.service == episode.finding.id), "")


def _row(snapshot: Snapshot, episode: Episode) -> Row:
    if episode.state == "judging":
        gates = line(_phase(snapshot, episode), BUSY)
    else:
        judged = episode.verdict.gates if episode.verdict else ()
        gates = Text.assemble(*(GATE_MARKS[gate.outcome] for gate in judged))
    cells = (
        line(episode.id, "bold"),
        _state(episode),
        Text(f"{len(episode.attempts)}/{episode.allowed}"),
        gates,
        Text(span(time.time() - episode.started), FAINT),
        line(f"{episode.finding.id} {episode.finding.unit}"),
    )
    return Row(episode.id, cells)


def _facts(episode: Episode) -> Iterator[tuple[str, Text]]:
    yield "finding", plain(f"{episode.finding.id} {episode.finding.summary}")
    if episode.agent:
        yield "agent", line(episode.agent)
    if episode.state == "stalled" and episode.stall:
        yield "stalled", plain(f"{episode.stall.reason}\n{episode.stall.evidence}", DOUBT)
    if episode.guidance:
        yield "hint", plain(episode.guidance)
    for dispute in episode.disputes:
        yield "disputed", plain(" ".join((dispute.reason, *dispute.counterexamples)))
    if episode.state == "waiting":
        yield "pack", line(episode.pack_file)
    if (mutation := episode.mutation) and mutation.tried:
        caught = f"{mutation.tried - len(mutation.survivors)} of {mutation.tried} caught"
        yield "mutants", plain("\nnot caught: ".join((caught, *mutation.survivors)))


def _attempt(attempt: Attempt, *, is_being_judged: bool) -> Iterator[RenderableType]:
    verdict = attempt.verdict
    outcome = "being judged" if is_being_judged else verdict.verdict
    yield heading(f"Attempt {attempt.number}: {outcome}")
    if not is_being_judged:
        yield labelled(map(_gate, verdict.gates))
    if verdict.unexecuted:
        yield plain(unexecuted_line(verdict.unexecuted), DOUBT)
    if attempt.diff:
        yield BLANK
        changes = attempt.diff.rstrip("\n").split("\n")
        yield Text("\n").join(plain(each, _DIFF_STYLES.get(each[:1], "")) for each in changes)
    if attempt.said:
        yield labelled([("it said", plain(attempt.said.strip(), FAINT))])


def _gate(gate: Gate) -> tuple[Text, Text]:
    mark, style = GATE_MARKS[gate.outcome]
    said = "\n".join(gate_lines(gate)).strip()
    if gate.outcome in ("not-run", "not-applicable"):
        said = f"{gate.outcome.replace('-', ' ')}. {said}"
    return line(f"{mark} {gate.name}", style), plain(
        said, "" if gate.outcome == "failed" else FAINT
    )
