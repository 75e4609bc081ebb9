import resource
import signal
import sys
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from vinv.cli.common import (
    Repo,
    console,
    finish,
    print_error,
    print_json,
    until_interrupted,
    workspace_of,
)
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace

if TYPE_CHECKING:
    from vinv.messages.tracing import TracedCommand

# Options end at the command's first word, so `--` is needed only for clarity.
SETTINGS = {"allow_interspersed_args": False}
_UNREACHED = "Install the project as editable, and start Python without -I, -E, -S or a container."


def trace(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", show_default=False)],
    allocations: Annotated[
        bool, typer.Option("--allocations", help="Measure memory per call. Much slower.")
    ] = False,
    repo: Repo = None,
    as_json: Annotated[
        bool,
        typer.Option(
            "--json", help="Print one JSON document; the command's output goes to stderr."
        ),
    ] = False,
) -> None:
    """Run any command in place under the tracer. Exits as the command does."""
    from msgspec.structs import replace

    from vinv.operations import trace as operations
    from vinv.operations.observe import observe

    workspace = workspace_of(repo)
    stdout = sys.stderr.fileno() if as_json else None
    traced = operations.trace(workspace, command, allocations=allocations, stdout=stdout)
    try:
        findings = until_interrupted(lambda: observe(workspace, traced.capture))
    except VinvError as error:  # the exit code is still the command's
        print_error(error)
    else:
        traced = replace(traced, findings=findings)
        _print_outcome(workspace, traced, command[0])
    if as_json:
        print_json(traced)
    _end_like(traced.status)


def _print_outcome(workspace: Workspace, traced: "TracedCommand", program: str) -> None:
    from vinv.cli.render_findings import notice
    from vinv.operations.trace import environment_advice, gaps

    say = console(stderr=True).print
    for finding in traced.findings:
        say(notice(finding))
    for gap in gaps(workspace, traced.capture):
        say(f"vinv: {gap}", style="yellow")
    advice = environment_advice(workspace.root, program)
    if advice and traced.recorded and traced.status:
        say(f"vinv: {advice}", style="yellow")
    if traced.recorded:
        hint = "rank-suspects" if traced.status or traced.findings else "coverage-of"
        say(f"vinv: traced as capture {traced.capture}. Try `vinv runtime {hint}`.", style="dim")
    else:
        problem = f"nothing was recorded: no Python 3.10+ ran code under {workspace.root}."
        say(f"vinv: {problem}\n{advice or _UNREACHED}", style="yellow")


def _end_like(status: int) -> NoReturn:
    """Dying of the same signal lets a shell script stop on Ctrl-C, as it would without vinv."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    finish(status if status >= 0 else 128 - status)
