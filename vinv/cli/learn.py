from typing import Annotated

import typer

from vinv.cli.common import AsJson, Repo, console, print_json, until_interrupted, workspace_of


def learn(
    reset: Annotated[
        bool, typer.Option("--reset", help="Forget what has been learned, and start afresh.")
    ] = False,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Say what has been learned about evidence packs and search, and what was refused.

    `learn = false` in vinv.toml, or VINV_LEARN=off, switches learning off.
    """
    from vinv.cli.render_learning import render_learning
    from vinv.operations import learn as operations

    workspace = workspace_of(repo)
    if reset:
        until_interrupted(lambda: operations.reset(workspace))
    learned = operations.learning(workspace)
    if as_json:
        print_json(learned)
    else:
        console().print(render_learning(learned))
