from typing import Annotated

import typer

from vinv.cli.common import (
    AsJson,
    Exit,
    Repo,
    console,
    finish,
    print_json,
    until_interrupted,
    workspace_of,
)


def index(
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Parse every file again.")] = False,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Index the repo's symbols and the edges between them. Only changed files are parsed.

    With the `embed` extra, this also fetches a model once and embeds each symbol.
    """
    from vinv.cli.render_index import index_progress, render_index
    from vinv.operations.index import build

    workspace = workspace_of(repo)
    with index_progress() as show:
        report = until_interrupted(lambda: build(workspace, rebuild, show))
    if as_json:
        print_json(report)
    else:
        console().print(render_index(report))
    finish(Exit.FINE if report.files else Exit.COULD_NOT_CHECK)
