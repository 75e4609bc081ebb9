"""Episodes, for a person."""

from rich.text import Text

from vinv.cli.common import Exit, console, count, printable
from vinv.cli.render_verdict import EXIT_CODES, print_gates
from vinv.episodes.failure import failure_of
from vinv.messages.episode import Episode, EpisodeBrief, PilotStatus, Trajectory
from vinv.messages.verdict import Verdict

_STYLES = {"verified": "bold green", "reverted": "bold green", "rejected": "bold red"}
_ENDINGS = {
    "green": "No defect is left open.",
    "stuck": "It can do no more by itself; `vinv episodes` shows what was tried.",
    "out-of-budget": "It is out of budget. Run it again, or with a higher --fix-budget.",
}


def exit_code(verdict: Verdict) -> Exit:
    return EXIT_CODES[verdict.verdict]


def headline(episode: Episode | EpisodeBrief) -> Text:
    about = episode.finding if isinstance(episode, EpisodeBrief) else episode.finding.id
    unit = episode.unit if isinstance(episode, EpisodeBrief) else episode.finding.unit
    return Text.assemble(
        f"{episode.id} ",
        (episode.state, _STYLES.get(episode.state, "bold yellow")),
        printable(f" {about} {unit}. {episode.detail}".rstrip()),
    )


def stall_text(episode: Episode) -> str:
    assert episode.stall
    return f"{episode.id} has stalled on this:\n{episode.stall.evidence}\n{episode.stall.reason}"


def print_episode(episode: Episode, *, with_verdict: bool) -> None:
    if with_verdict and episode.verdict:
        if episode.state == "verified":
            _print_diff(episode.attempts[-1].diff)
        print_gates(episode.verdict)
        console().print()
        for line in _remarks(episode):
            console().print(Text(printable(line)))
    console().print(headline(episode))


def print_attempts(episode: Episode) -> None:
    console().print(headline(episode))
    for attempt in episode.attempts:
        title = f"\nAttempt {attempt.number}: {attempt.verdict.verdict}"
        console().print(Text(title, "bold"))
        for text in filter(None, (failure_of(attempt.verdict), attempt.said)):
            console().print(Text(printable(text)))
        _print_diff(attempt.diff)
    for dispute in episode.disputes:
        grounds = " ".join(filter(None, (dispute.reason, *dispute.counterexamples)))
        console().print(Text(printable(f"Disputed: {grounds}")))
    for line in _remarks(episode):
        console().print(Text(printable(line)))


def print_trajectory(trajectory: Trajectory) -> None:
    for episode in trajectory.episodes:
        console().print(headline(episode))
    if not trajectory.episodes:
        console().print("There is no episode yet. `vinv fix ID` starts one.")
    if trajectory.course.goal:
        console().print(Text(printable(f"Goal: {trajectory.course.goal}")))


def pilot_summary(status: PilotStatus) -> str:
    used = f"Auto-Pilot used {status.spent} of {count(status.budget, 'attempt')}."
    return f"{used} {_ENDINGS[status.state]}"


def _remarks(episode: Episode) -> list[str]:
    was_judged = any(attempt.verdict.changed for attempt in episode.attempts)
    lines = [episode.concealment if was_judged else ""]
    if (mutation := episode.mutation) and mutation.tried:
        caught = mutation.tried - len(mutation.survivors)
        lines.append(f"Advice: the cases caught {caught} of {count(mutation.tried, 'mutant')}.")
        lines += [f"  not caught: {survivor}" for survivor in mutation.survivors]
    if episode.state == "verified":
        if episode.disputes and not episode.disputes[-1].counterexamples:
            lines.append("The dispute had no counterexample, so its reason was not checked.")
        lines.append(f"`vinv revert {episode.id}` undoes it.")
    if episode.state == "stalled" and episode.stall:
        lines.append(f"{episode.stall.reason} `vinv fix {episode.id}` goes on anyway.")
    return [line for line in lines if line]


def _print_diff(diff: str) -> None:
    for line in diff.splitlines():
        console().print(Text(printable(line), {"+": "green", "-": "red"}.get(line[:1], "")))
