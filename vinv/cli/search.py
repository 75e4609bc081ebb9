from typing import Annotated

import typer

from vinv.cli.common import AsJson, Repo, console, print_json, until_interrupted, workspace_of


def search(
    words: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="A name, or what the code does.")
    ],
    top_k: Annotated[
        int, typer.Option("--top-k", "--limit", metavar="N", help="List this many.")
    ] = 5,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Find code by name or by meaning, with what it did when it ran."""
    from vinv.cli.render_index import index_progress, render_search
    from vinv.operations.search import query

    workspace = workspace_of(repo)
    with index_progress() as show:
        found = until_interrupted(lambda: query(workspace, " ".join(words), top_k, show))
    if as_json:
        print_json(found)
    else:
        console().print(render_search(found))
