from typing import Annotated

import typer

from vinv.cli.common import AsJson, Repo, check_budget_and_seed, finish, json_output, workspace_of


def campaign(
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The time to spend. [default: 60]")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fix the random choices.")] = None,
    oracle: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this oracle. May be repeated.")
    ] = None,
    against: Annotated[
        str, typer.Option(metavar="REF", help="Compare each function with its version there.")
    ] = "",
    allow_uncontained: Annotated[
        bool,
        typer.Option(
            "--allow-uncontained", help="Call functions though the kernel cannot contain them."
        ),
    ] = False,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=256, help="Cores to use. All of them by default."),
    ] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Spend one budget across every oracle that applies, with or without a server."""
    check_budget_and_seed(budget, seed)

    from vinv.cli.run_session import RunSession
    from vinv.messages.orders import CampaignOptions, Explore
    from vinv.messages.report import Report

    json_output.blank = Report()
    options = CampaignOptions(tuple(oracle or ()), against, allow_uncontained, workers)
    finish(
        RunSession(workspace_of(repo), as_json).campaign(Explore(budget, seed, campaign=options))
    )
