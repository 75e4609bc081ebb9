from typing import Annotated

import typer

from vinv.cli.common import (
    AsJson,
    Repo,
    finish,
    json_output,
    print_json,
    printable,
    until_interrupted,
    workspace_of,
)


def verify(
    base: Annotated[
        str, typer.Option("--base", metavar="REF", help="The commit to judge against.")
    ] = "HEAD",
    accept: Annotated[
        list[str] | None,
        typer.Option("--accept", metavar="NAME", help="Call an objection deliberate. Asks you."),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(
            "--budget", metavar="SECONDS", min=0.1, max=604_800, help="The longest to explore."
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option("--seed", metavar="N", min=0, max=2**53, help="Fix the random choices."),
    ] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Judge the working tree against a commit, by running both."""
    from vinv.cli.live import LiveView
    from vinv.cli.render_verdict import EXIT_CODES, print_verdict
    from vinv.messages.verdict import Verdict
    from vinv.operations import verify as operation

    json_output.blank = Verdict("inconclusive")
    workspace = workspace_of(repo)
    if accept:
        operation.accept(workspace, base, accept, _confirm)
    with LiveView() as live:
        verdict = until_interrupted(
            lambda: operation.verify(workspace, base, budget, seed, live.show)
        )
    (print_json if as_json else print_verdict)(verdict)
    finish(EXIT_CODES[verdict.verdict])


def _confirm(name: str) -> bool:
    return typer.confirm(f"Is {printable(name)} deliberate?", err=True)
