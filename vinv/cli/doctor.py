from typing import TYPE_CHECKING

from vinv.cli.common import (
    AsJson,
    Exit,
    Repo,
    Service,
    console,
    finish,
    print_json,
    printable,
    workspace_of,
)

if TYPE_CHECKING:
    from vinv.messages.doctor import Diagnosis

_RECORDERS = {"c": "C", "python": "Python (slower than the C one, which is not in use)"}
_INDENT = 13


def doctor(repo: Repo = None, service: Service = None, as_json: AsJson = False) -> None:
    """Show how each service would be started, why, and what is missing."""
    from vinv.operations.doctor import diagnose

    diagnosis = diagnose(workspace_of(repo), service)
    if as_json:
        print_json(diagnosis)
    else:
        _print_services(diagnosis)
        _print_machine(diagnosis)
        _print_obstacles(diagnosis)
    finish(Exit.COULD_NOT_CHECK if diagnosis.obstacles else Exit.FINE)


def _print_row(topic: str, choice: str, *notes: str) -> None:
    from rich.text import Text

    console().print(Text.assemble((f"  {topic}".ljust(_INDENT), "cyan"), printable(choice)))
    for note in notes:
        console().print(" " * (_INDENT + 2) + printable(note), style="dim")


def _print_services(diagnosis: "Diagnosis") -> None:
    for service in diagnosis.services:
        what = ", ".join(filter(None, (service.framework, service.kind)))
        console().print(printable(f"{service.name} ({what}) in {service.directory}"), style="bold")
        for decision in service.decisions:
            _print_row(decision.topic, decision.choice, decision.evidence)
        console().print()


def _print_machine(diagnosis: "Diagnosis") -> None:
    console().print("This machine", style="bold")
    passed_over = (f"not {reason}" for reason in diagnosis.tiers_passed_over)
    _print_row(
        "isolation", diagnosis.isolation or "none", *diagnosis.isolation_limits, *passed_over
    )
    _print_row("recorder", _RECORDERS[diagnosis.recorder])
    console().print()


def _print_obstacles(diagnosis: "Diagnosis") -> None:
    from rich.text import Text

    for obstacle in diagnosis.obstacles:
        label = printable(f"{obstacle.service or 'error'}: ")
        console().print(Text.assemble((label, "bold red"), printable(obstacle.problem)))
        if obstacle.next_step:
            console().print(Text.assemble(("help: ", "bold cyan"), printable(obstacle.next_step)))
    if not diagnosis.obstacles:
        console().print("Nothing is seen to be missing. `vinv run` tries it.", style="green")
