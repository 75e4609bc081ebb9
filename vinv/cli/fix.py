from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vinv.cli.agent_options import AgentCommand, AgentName, Model
from vinv.cli.common import (
    AsJson,
    Exit,
    Repo,
    check_budget_and_seed,
    finish,
    json_output,
    print_json,
    until_interrupted,
    workspace_of,
)
from vinv.messages.errors import VinvError

if TYPE_CHECKING:
    from vinv.messages.episode import Episode, FixOptions
    from vinv.workspace.layout import Workspace

Attempts = Annotated[
    int | None, typer.Option(metavar="N", help="The agent's attempts at a finding. [default: 3]")
]
EpisodeId = Annotated[str, typer.Argument(metavar="EPISODE", help="From `vinv episodes`.")]


def fix(
    name: Annotated[str, typer.Argument(metavar="ID", help="A finding, or an episode.")],
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    attempts: Attempts = None,
    pack: Annotated[
        bool, typer.Option("--pack", help="Start no agent: write the evidence to a file.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Judge the edits that were made since --pack.")
    ] = False,
    judge: Annotated[
        bool, typer.Option("--judge", help="Let the agent's model doubt a patch that passed.")
    ] = False,
    judge_command: Annotated[
        str | None, typer.Option(metavar="CMD", help="As --judge, by another program.")
    ] = None,
    mutants: Annotated[int, typer.Option(metavar="N", help="For the smoke test, 0 to 8.")] = 8,
    pack_tokens: Annotated[int, typer.Option(metavar="N", help="The prompt's size.")] = 6000,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The longest that a patch is explored.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fix the random choices.")] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Hand a finding to your agent, and apply its patch only if it is verified."""
    from vinv.messages.agent import AgentChoice
    from vinv.messages.episode import FixOptions

    json_output.blank = {"verdict": "inconclusive", "gates": [], "episode": None}
    check_budget_and_seed(budget, seed)
    if pack and check:
        raise VinvError("--pack and --check are two steps.", "Give --pack, edit, then --check.")
    choice = AgentChoice(agent, agent_command, model)
    reviewer = AgentChoice(command=judge_command) if judge_command else choice if judge else None
    options = FixOptions(choice, attempts, reviewer, mutants, pack_tokens, budget, seed)
    step = "write_pack" if pack else "check" if check else "fix"
    finish(run_episode(workspace_of(repo), name, options, as_json, step))


def run_episode(
    workspace: "Workspace", name: str, options: "FixOptions", as_json: bool, step: str = "fix"
) -> Exit:
    from vinv.agents.gateway import NoAgent
    from vinv.cli.crew import TerminalCrew
    from vinv.cli.render_episode import exit_code, print_episode
    from vinv.operations import episodes
    from vinv.operations import fix as fixing

    work = {"fix": fixing.fix, "write_pack": fixing.write_pack, "check": fixing.check}[step]

    async def until_settled() -> "Episode":
        while (episode := await work(workspace, name, options, crew.show)).state == "stalled":
            if (hint := await crew.go_on(episode)) is None:
                break
            await episodes.answer_stall(workspace, episode.id, True, hint)
        return episode

    try:
        with TerminalCrew() as crew:
            episode = until_interrupted(until_settled)
    except NoAgent as error:
        raise VinvError(error.problem, f"{error.next_step} For an editor, give --pack.") from None
    conclusion = episodes.conclusion(episode)
    if as_json:
        print_json(conclusion)
    else:
        print_episode(episode, with_verdict=step != "write_pack")
    return Exit.FINE if step == "write_pack" else exit_code(conclusion)


def revert(name: EpisodeId, repo: Repo = None, as_json: AsJson = False) -> None:
    """Undo exactly what an episode changed, and keep your other edits."""
    from vinv.operations import fix as fixing

    workspace = workspace_of(repo)
    _acknowledge(until_interrupted(lambda: fixing.revert(workspace, name)), as_json)


def dispute(
    name: EpisodeId,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What is wrong with the fix.")] = "",
    case: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Counterexamples, written as in vinv-cases.toml."),
    ] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Reopen a verified fix, with your reason or a counterexample."""
    from vinv.cli.live import LiveView
    from vinv.operations import fix as fixing

    workspace = workspace_of(repo)
    with LiveView() as live:
        episode = until_interrupted(
            lambda: fixing.dispute(workspace, name, reason, case, live.show)
        )
    _acknowledge(episode, as_json)


def episodes(
    name: Annotated[str | None, typer.Argument(metavar="[EPISODE]")] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """List the episodes, or show one with its attempts and diffs."""
    from vinv.cli.render_episode import print_attempts, print_trajectory
    from vinv.operations.episodes import find_episode, trajectory

    workspace = workspace_of(repo)
    if name is None:
        (print_json if as_json else print_trajectory)(trajectory(workspace))
    else:
        (print_json if as_json else print_attempts)(find_episode(workspace, name))


def _acknowledge(episode: "Episode", as_json: bool) -> None:
    from vinv.cli.render_episode import print_episode

    if as_json:
        print_json({"episode": episode.id, "state": episode.state, "detail": episode.detail})
    else:
        print_episode(episode, with_verdict=False)
