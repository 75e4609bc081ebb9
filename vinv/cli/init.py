from typing import Annotated

import typer

from vinv.cli.common import AsJson, Repo, console, print_json, printable, workspace_of


def init(
    repo: Repo = None,
    force: Annotated[
        bool, typer.Option("--force", help="Write it again, keeping the settings it holds.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write down how each service is started, as vinv.toml."""
    from vinv.operations.init import write_settings

    written = write_settings(workspace_of(repo), force=force)
    if as_json:
        print_json(written)
    else:
        console().print(printable(f"Wrote {written.file}:\n\n{written.text}"), end="")
