from pathlib import Path
from typing import Annotated

import typer

from vinv.cli.common import (
    AsJson,
    Repo,
    console,
    print_json,
    printable,
    until_interrupted,
    workspace_of,
    write_output,
)
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace


def report(
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where to write it. [default: .vinv/reports/report.html]"
        ),
    ] = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Serve it live on loopback, with a form for your cases.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="With --serve. [default: a free one]"),
    ] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Write the findings, endpoints and code graph as one HTML file."""
    if serve and out:
        raise VinvError("--serve and --out ask for two things.", "Choose one.")
    if port is not None and not serve:
        raise VinvError("--port goes with --serve.", "Add --serve, or leave --port out.")

    from vinv.cli.render_index import index_progress
    from vinv.operations import dossier as operations
    from vinv.report.page import html, page_data

    workspace = workspace_of(repo)
    with index_progress() as show:
        notes = until_interrupted(lambda: operations.prepare(workspace, show))
    if serve:
        _serve(workspace, port or 0, notes, as_json)
        return
    file = (out or workspace.report_file.with_name("report.html")).absolute()
    dossier = operations.dossier(workspace, notes)
    write_output(file, html(page_data(dossier)))
    if as_json:
        print_json({"file": printable(str(file)), "verdict": dossier.verdict})
    else:
        print(printable(str(file)))


def _serve(workspace: Workspace, port: int, notes: tuple[str, ...], as_json: bool) -> None:
    from contextlib import suppress

    from vinv.report.server import ReportServer

    server = ReportServer(workspace, port, notes)

    async def announce_and_serve() -> None:
        console(stderr=True).print("Serving the report at this address. Ctrl-C stops.")
        if as_json:
            print_json({"url": server.url})
        else:
            print(server.url, flush=True)
        await server.serve()

    with suppress(KeyboardInterrupt):
        until_interrupted(announce_and_serve)
