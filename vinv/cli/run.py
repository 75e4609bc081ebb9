from pathlib import Path
from typing import Annotated

import typer

from vinv.cli.agent_options import AgentCommand, AgentName, Model
from vinv.cli.common import (
    AsJson,
    Repo,
    Service,
    check_budget_and_seed,
    finish,
    json_output,
    workspace_of,
)
from vinv.cli.fix import Attempts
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
    fix: Annotated[
        bool, typer.Option("--fix", help="Have your agent fix what is found, until none is left.")
    ] = False,
    fix_budget: Annotated[
        int, typer.Option(metavar="N", help="With --fix: the agent's attempts, in all.")
    ] = 12,
    attempts: Attempts = None,
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    service: Service = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Start the services, exercise them, report, and check again on every save."""
    check_budget_and_seed(budget, seed)
    if (allow_writes or allow_remote) and not base_url:
        raise VinvError(
            "--allow-writes and --allow-remote go with --base-url.",
            "Leave them out: a service that vinv starts has throwaway data.",
        )
    if fix and (plan or base_url):
        raise VinvError("--fix goes with neither --plan nor --base-url.", "Leave one out.")
    if not fix and (agent or agent_command or model or attempts is not None):
        raise VinvError("An agent is started only with --fix.", "Add it, or leave the agent out.")

    from vinv.cli.run_session import RunSession
    from vinv.messages.orders import Explore, Plan, Remote
    from vinv.messages.report import Report

    json_output.blank = Report()
    session = RunSession(workspace_of((repo or Path()) / path if path else repo), as_json)
    remote = Remote(allow_writes, allow_remote) if base_url else None
    order = Explore(budget, seed, service, remote)
    if fix:
        from vinv.messages.agent import AgentChoice
        from vinv.messages.episode import FixOptions

        options = FixOptions(
            AgentChoice(agent, agent_command, model), attempts, mutants=0, seed=seed
        )
        finish(session.pilot(order, options, fix_budget, once))
    if plan:
        finish(session.plan(Plan(seed, service, remote), base_url))
    if base_url:
        finish(session.against(order, base_url))
    finish(session.once(order) if once else session.watch(order))
