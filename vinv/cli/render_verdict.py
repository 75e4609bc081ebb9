import shlex

from rich.text import Text

from vinv.cli.common import Exit, console, printable
from vinv.messages.verdict import Gate, Verdict
from vinv.verify.wording import gate_lines, headline, unexecuted_line

EXIT_CODES = {"verified": Exit.FINE, "rejected": Exit.PROBLEM, "inconclusive": Exit.COULD_NOT_CHECK}
STYLES = {
    **dict.fromkeys(("passed", "verified"), "green"),
    **dict.fromkeys(("failed", "rejected"), "red"),
    **dict.fromkeys(("not-run", "inconclusive"), "yellow"),
    "not-applicable": "dim",
}
_NAME_WIDTH, _OUTCOME_WIDTH = 12, 16


def print_verdict(verdict: Verdict) -> None:
    if verdict.changed:
        print_gates(verdict)
        console().print()
    console().print(Text(printable(headline(verdict)), f"bold {STYLES[verdict.verdict]}"))
    names = [each.name for gate in verdict.gates for each in gate.objections if each.name]
    if names:
        command = f"vinv verify --base {verdict.base[:10]} --accept {shlex.quote(names[0])}"
        console().print(Text(printable(f"If it is deliberate: {command}"), "dim"))


def print_gates(verdict: Verdict) -> None:
    for gate in verdict.gates:
        console().print(_gate(gate))
    if verdict.unexecuted:
        console().print(Text(printable(f"\n{unexecuted_line(verdict.unexecuted)}"), "yellow"))


def _gate(gate: Gate) -> Text:
    body = printable("\n".join(gate_lines(gate)))
    return Text.assemble(
        f"{gate.name:<{_NAME_WIDTH}}",
        (f"{gate.outcome.replace('-', ' '):<{_OUTCOME_WIDTH}}", STYLES[gate.outcome]),
        body.replace("\n", "\n" + " " * _NAME_WIDTH),
    )
