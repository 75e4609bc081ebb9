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
    print_json,
    until_interrupted,
    workspace_of,
)
from vinv.cli.fix import Attempts, run_episode
from vinv.messages.errors import VinvError

Seed = Annotated[int | None, typer.Option(metavar="N", help="Fix the random choices.")]


def profile(
    budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="The longest to send requests. [default: 60]"),
    ] = None,
    seed: Seed = None,
    service: Service = None,
    captures_only: Annotated[
        bool, typer.Option("--captures-only", help="Start nothing: read what `vinv trace` saw.")
    ] = False,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Start the services, and say what time and memory could be won back."""
    from vinv.cli.live import LiveView
    from vinv.cli.render_profile import exit_code, print_profile
    from vinv.messages.orders import Profile
    from vinv.messages.report import Report
    from vinv.operations import profile as operations

    json_output.blank = Report()
    check_budget_and_seed(budget, seed)
    workspace, order = workspace_of(repo), Profile(budget, seed, service, captures_only)
    with LiveView() as live:
        report = until_interrupted(lambda: operations.profile(workspace, order, live.show))
    (print_json if as_json else print_profile)(report)
    finish(exit_code(report))


def optimize(
    name: Annotated[str, typer.Argument(metavar="ID", help="Advice from `vinv profile`.")],
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    attempts: Attempts = None,
    memory: Annotated[
        bool, typer.Option("--memory", help="Judge by the request's peak allocation, not its time.")
    ] = False,
    pack: Annotated[
        bool, typer.Option("--pack", help="Start no agent: write the evidence to a file.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Judge the edits that were made since --pack.")
    ] = False,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The longest that a patch is explored.")
    ] = None,
    seed: Seed = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Hand advice to your agent, and apply its patch only if the gain is proven."""
    from vinv.messages.agent import AgentChoice
    from vinv.messages.episode import FixOptions
    from vinv.operations.candidates import check_is_advice

    json_output.blank = {"verdict": "inconclusive", "gates": [], "episode": None}
    check_budget_and_seed(budget, seed)
    if pack and check:
        raise VinvError("--pack and --check are two steps.", "Give --pack, edit, then --check.")
    workspace = workspace_of(repo)
    check_is_advice(workspace, name)
    choice = AgentChoice(agent, agent_command, model)
    options = FixOptions(choice, attempts, mutants=0, budget_s=budget, seed=seed, memory=memory)
    step = "write_pack" if pack else "check" if check else "fix"
    finish(run_episode(workspace, name, options, as_json, step))
