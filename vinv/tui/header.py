"""The lines at the top: who holds the repo, the verdict, and what needs attention now."""

from collections.abc import Mapping

from rich.text import Text

from vinv.messages.monitor import Snapshot
from vinv.messages.text import count
from vinv.tui.actors import job_line
from vinv.tui.text import BAD, BUSY, DOUBT, FAINT, GOOD, joined, line

NO_HOST = "Not running: this is the last state. Start `vinv run` in another terminal."
NO_STATE = "Nothing has run here yet. Start `vinv run` in another terminal."


def identity(snapshot: Snapshot, repo: str) -> Text:
    tree = snapshot.tree
    host = line(f"● vinv {tree.command}", GOOD) if tree.running else Text("○ not running", FAINT)
    return Text.assemble((" vinv ", "bold reverse blue"), " ", line(repo, "bold"), "  ", host)


def verdict(snapshot: Snapshot) -> Text:
    report = snapshot.report
    if defects := sum(each.state == "open" and each.is_defect for each in report.findings):
        return Text(f"✗ {count(defects, 'open defect')}", f"bold {BAD}")
    if not report.services:
        return Text("no pass has ended yet", FAINT)
    if report.verdict == "could-not-check":
        return Text("? could not check everything", f"bold {DOUBT}")
    return Text("✓ no defect found", f"bold {GOOD}")


def news(snapshot: Snapshot, own_work: Mapping[str, str]) -> Text:
    """The one thing that matters most."""
    if snapshot.trouble:
        return line(snapshot.trouble, f"bold {BAD}")
    for label, note in own_work.items():
        return joined(
            line(f"▶ {label}", BUSY), note, f"{len(own_work) - 1} more" * (len(own_work) > 1)
        )
    if wanted := _attention(snapshot):
        return line(f"! {wanted}", f"bold {DOUBT}")
    if not snapshot.tree.running:
        has_state = snapshot.report.services or snapshot.report.findings
        return Text(NO_HOST if has_state else NO_STATE, DOUBT)
    if snapshot.jobs:
        return job_line(snapshot.jobs[0])
    return Text("Idle until you save a file." if snapshot.tree.command == "run" else "Idle.", FAINT)


def tabs(counts: Mapping[str, int], current: str) -> Text:
    text = Text()
    for number, (name, items) in enumerate(counts.items(), 1):
        label = f" {number} {name.title()}{f' ({items})' if items else ''} "
        text.append(label, "bold reverse" if name == current else FAINT).append(" ")
    return text


def _attention(snapshot: Snapshot) -> str:
    for actor in snapshot.tree.actors:
        if actor.state == "degraded":
            return f"{actor.name} was given up. To start it again: 1, select an actor, r."
    if not snapshot.tree.running:
        return ""
    if snapshot.pilot and snapshot.pilot.state == "out-of-budget":
        return "Auto-Pilot is out of budget. To grant more: b."
    stalled = [episode.id for episode in snapshot.episodes if episode.state == "stalled"]
    return f"{stalled[-1]} has stalled. To answer: 4, select it, a." if stalled else ""
