from rich.text import Text

from vinv.cli.common import Exit, console, count, printable
from vinv.cli.render_report import identity_rows, row, service_rows
from vinv.messages.bank import Diff
from vinv.messages.outcomes import Regressions

_STYLES = {"degraded": "bold red", "improved": "bold green"}


def exit_code(result: Regressions) -> Exit:
    # Accepting cannot settle what the user's own cases expect.
    degraded = [diff for diff in result.diffs if diff.direction == "degraded"]
    if any(diff.case_name or not result.accepted for diff in degraded):
        return Exit.PROBLEM
    checked = result.unchanged or result.diffs
    return Exit.FINE if checked and not result.skipped else Exit.COULD_NOT_CHECK


def print_regressions(result: Regressions) -> None:
    diffs = sorted(result.diffs, key=lambda diff: (diff.direction, diff.kind))
    lines = [_diff(diff) for diff in diffs]
    if scripted := [diff for diff in diffs if diff.direction == "degraded" and diff.reproduce]:
        lines += [_script(scripted[0], len(scripted) - 1)]
    lines += service_rows(result.services)
    lines += identity_rows(result.identities)
    lines += [row("Skipped", f"{each.unit}: {each.reason}", "yellow") for each in result.skipped]
    console().print(Text("\n").join([*lines, Text(), _verdict(result)]))


def _diff(diff: Diff) -> Text:
    return Text.assemble(
        (f"{diff.kind} {diff.direction}", _STYLES[diff.direction]),
        (printable(f": {diff.unit}"), "bold"),
        printable(f" ({diff.case_name})" if diff.case_name else ""),
        printable(f"\n  {diff.detail}\n"),
    )


def _script(diff: Diff, others: int) -> Text:
    """Only one, after the list: with its login, each is long enough to bury the differences."""
    text = Text(printable(f"To repeat {diff.unit}:\n"), "bold")
    for line in diff.reproduce.splitlines():
        text.append(printable(f"    {line}\n"), "not bold cyan")
    if others:
        text.append(f"    # The lines for {others} more: vinv regress --json\n", "not bold dim")
    return text


def _verdict(result: Regressions) -> Text:
    if not (result.unchanged or result.diffs or result.skipped):
        return Text("Could not check: no case is banked. `vinv run` banks them.", "bold yellow")
    tally = (
        f"{count(len(result.diffs), 'difference')}, {count(result.unchanged, 'case')} unchanged, "
        f"{len(result.skipped)} skipped."
    )
    if result.diffs:
        accepted = " Today's answers are now the baselines."
        tally += accepted if result.accepted else " If they are meant: `vinv regress --accept`."
    styles = {Exit.FINE: "bold green", Exit.PROBLEM: "bold red"}
    return Text(tally, styles.get(exit_code(result), "bold yellow"))
