from typing import Annotated

import typer

from vinv.cli.common import (
    AsJson,
    Repo,
    Service,
    finish,
    print_json,
    until_interrupted,
    workspace_of,
)


def regress(
    accept: Annotated[
        bool, typer.Option("--accept", help="Make today's answers the baselines.")
    ] = False,
    service: Service = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Replay the banked cases against today's code."""
    from vinv.cli.live import LiveView
    from vinv.cli.render_regress import exit_code, print_regressions
    from vinv.messages.orders import Regress
    from vinv.operations import exercise

    workspace, order = workspace_of(repo), Regress(accept, service)
    with LiveView() as live:
        result = until_interrupted(lambda: exercise.regress(workspace, order, live.show))
    (print_json if as_json else print_regressions)(result)
    finish(exit_code(result))
