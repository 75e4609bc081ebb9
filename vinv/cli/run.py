import math
from pathlib import Path
from typing import Annotated

import typer

from vinv.cli.common import AsJson, Repo, Service, finish, json_output, workspace_of
from vinv.messages.errors import VinvError


def run(
    path: Annotated[Path | None, typer.Argument(help="The repo. By default, this one.")] = None,
    once: Annotated[bool, typer.Option("--once", help="Stop after one pass.")] = False,
    budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="The longest that a pass explores. [default: 60]"),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fix the random choices.")] = None,
    plan: Annotated[
        bool, typer.Option("--plan", help="Show routes, identities and inputs; exercise nothing.")
    ] = False,
    base_url: Annotated[
        str, typer.Option(metavar="URL", help="Exercise, once, a service that you started.")
    ] = "",
    allow_writes: Annotated[
        bool,
        typer.Option("--allow-writes", help="With --base-url: create, change and remove records."),
    ] = False,
    allow_remote: Annotated[
        bool, typer.Option("--allow-remote", help="With --base-url: allow a host beyond loopback.")
    ] = False,
    service: Service = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Start the services, exercise them, report, and check again on every save."""
    if budget is not None and not 0 < budget < math.inf:
        raise VinvError("--budget must be a number of seconds above 0.", "Try --budget 60.")
    if seed is not None and not 0 <= seed < 2**63:
        raise VinvError("--seed must be from 0 to 2**63 - 1.", "Try --seed 1.")
    if (allow_writes or allow_remote) and not base_url:
        raise VinvError(
            "--allow-writes and --allow-remote go with --base-url.",
            "Leave them out: a service that vinv starts has throwaway data.",
        )

    from vinv.cli.run_session import RunSession
    from vinv.messages.orders import Explore, Plan, Remote
    from vinv.messages.report import Report

    json_output.blank = Report()
    session = RunSession(workspace_of((repo or Path()) / path if path else repo), as_json)
    remote = Remote(allow_writes, allow_remote) if base_url else None
    order = Explore(budget, seed, service, remote)
    if plan:
        finish(session.plan(Plan(seed, service, remote), base_url))
    if base_url:
        finish(session.against(order, base_url))
    finish(session.once(order) if once else session.watch(order))
