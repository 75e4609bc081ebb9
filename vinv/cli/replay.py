from typing import Annotated

import typer

from vinv.cli.common import (
    AsJson,
    Exit,
    Repo,
    console,
    finish,
    print_json,
    printable,
    until_interrupted,
    workspace_of,
)

_OUTCOMES = {
    "fails": ("Still fails", "bold red", Exit.PROBLEM),
    "gone": ("Gone", "bold green", Exit.FINE),
    "could-not-check": ("Could not check", "bold yellow", Exit.COULD_NOT_CHECK),
}


def replay(
    finding_id: Annotated[str, typer.Argument(metavar="ID", help="From `vinv findings`.")],
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Repeat a finding from a clean state: exit 1 while it fails, 0 once it is gone."""
    from rich.text import Text

    from vinv.cli.live import LiveView
    from vinv.operations import exercise

    workspace = workspace_of(repo)
    with LiveView() as live:
        result = until_interrupted(lambda: exercise.replay(workspace, finding_id, live.show))
    headline, style, code = _OUTCOMES[result.outcome]
    if as_json:
        print_json(result)
    else:
        console().print(Text.assemble((f"{headline}: ", style), printable(result.detail)))
    finish(code)
