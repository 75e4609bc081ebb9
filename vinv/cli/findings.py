from enum import StrEnum
from typing import Annotated

import typer

from vinv.cli.common import AsJson, Exit, Repo, Service, console, finish, print_json, workspace_of
from vinv.messages.errors import VinvError


class Format(StrEnum):
    TEXT = "text"
    PYTEST = "pytest"
    SARIF = "sarif"
    JUNIT = "junit"
    MARKDOWN = "markdown"


def findings(
    finding_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Show this one in full.")
    ] = None,
    export: Annotated[
        Format,
        typer.Option("--format", case_sensitive=False, help="pytest: tests that need no vinv."),
    ] = Format.TEXT,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Replay each defect on REF. Only new ones set exit 1."),
    ] = None,
    write: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMAT=FILE", help="Also write sarif, junit or markdown to FILE."),
    ] = None,
    service: Service = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """List, show or export what has been found."""
    from msgspec.structs import replace

    from vinv.cli.render_findings import block
    from vinv.cli.render_report import exit_code, print_report
    from vinv.operations import findings as operations

    workspace = workspace_of(repo)
    report = operations.current_report(workspace, service)
    chosen = operations.find(workspace, finding_id) if finding_id else None
    if chosen:
        report = replace(report, findings=(chosen,))

    if as_json and export is not Format.TEXT:
        raise VinvError(f"--json and --format {export} ask for two things.", "Choose one.")
    if base is not None or write or export not in (Format.TEXT, Format.PYTEST):
        from vinv.cli.exports import give

        finish(give(workspace, report, "json" if as_json else export, base, write or ()))
    if export is Format.PYTEST:
        wanted = [finding for finding in report.findings if chosen or finding.state == "open"]
        print(operations.as_pytest(workspace, wanted), end="")
        return
    if as_json:
        print_json(report)
    elif chosen:
        console().print(block(chosen))
    else:
        print_report(report)
    if chosen:
        finish(Exit.PROBLEM if chosen.state == "open" and chosen.is_defect else Exit.FINE)
    finish(exit_code(report))
