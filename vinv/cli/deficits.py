from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vinv.cli import deficits_options as option
from vinv.cli.agent_options import AgentCommand, AgentName, Model
from vinv.cli.common import (
    AsJson,
    Exit,
    Repo,
    console,
    finish,
    json_output,
    print_json,
    printable,
    workspace_of,
)
from vinv.messages.errors import VinvError

if TYPE_CHECKING:
    from vinv.messages.agent import AgentChoice
    from vinv.messages.deficits import RunnerOptions
    from vinv.operations.deficits import Labelling

MIN_GAP, MIN_SUPPORT, JOBS = 0.20, 3, 4
_EXITS = {True: Exit.FINE, False: Exit.PROBLEM, None: Exit.COULD_NOT_CHECK}

deficits = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@deficits.callback()
def group(context: typer.Context, repo: Repo = None) -> None:
    """From an agent's failures, or from git history, to tasks that can be verified."""
    if repo and context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"repo": repo}}


@deficits.command()
def diagnose(
    out: option.Out,
    manifest: Annotated[Path | None, typer.Option(help="Transcripts and outcomes.")] = None,
    episodes: Annotated[bool, typer.Option("--episodes", help="Read this repo's too.")] = False,
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    min_gap: option.MinGap = MIN_GAP,
    min_support: option.MinSupport = MIN_SUPPORT,
    jobs: option.Jobs = JOBS,
    frontier_model: option.FrontierModel = None,
    candidate_model: option.CandidateModel = None,
    prove: Annotated[bool, typer.Option("--prove", help="Then prove the task.")] = False,
    base_agent: option.BaseAgent = None,
    base_agent_command: option.BaseAgentCommand = None,
    base_model: option.BaseModel = None,
    runner: option.RunnerName = "local",
    allow_host: option.AllowHost = None,
    agent_env: option.AgentEnv = None,
    env: option.HarborEnv = None,
    n_concurrent: option.Concurrent = None,
    harbor_arg: option.HarborArg = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Find what separates an agent's losses from its wins, and write a task for it."""
    from vinv.cli.render_deficits import diagnosis_text
    from vinv.operations import deficits as operations

    base = _base(base_agent, base_agent_command, base_model)
    options = _runner(runner, None, allow_host, agent_env, env, n_concurrent, harbor_arg)
    if not prove and (base or options != _runner("local")):
        raise VinvError("A base agent and a runner are for the proof.", "Add --prove.")
    found = operations.diagnose(
        manifest,
        workspace_of(repo) if episodes else None,
        out,
        _labelling(agent, agent_command, model, min_gap, min_support, jobs),
        (frontier_model, candidate_model),
        operations.Proving(options, base) if prove else None,
        _say,
    )
    _print(found, diagnosis_text(found, out), as_json)
    if found.verdict == "could-not-check" or (found.skipped and not found.deficit):
        finish(Exit.COULD_NOT_CHECK)
    finish(_EXITS[found.proof.valid] if found.proof else Exit.FINE)


@deficits.command()
def prove(
    task: option.Tasks,
    base_agent: option.BaseAgent = None,
    base_agent_command: option.BaseAgentCommand = None,
    base_model: option.BaseModel = None,
    runner: option.RunnerName = "local",
    python: option.Python = None,
    allow_host: option.AllowHost = None,
    agent_env: option.AgentEnv = None,
    env: option.HarborEnv = None,
    n_concurrent: option.Concurrent = None,
    harbor_arg: option.HarborArg = None,
    as_json: AsJson = False,
) -> None:
    """Show that a task's solution passes, and that doing nothing and the base agent fail."""
    from vinv.cli.render_deficits import proofs_text
    from vinv.deficits.proof import all_true
    from vinv.operations import deficits as operations

    json_output.blank = {"valid": None, "proofs": []}
    options = _runner(runner, python, allow_host, agent_env, env, n_concurrent, harbor_arg)
    base = _base(base_agent, base_agent_command, base_model)
    proofs = operations.prove(task, operations.Proving(options, base), _say)
    valid = all_true(proof.valid for proof in proofs)
    _print({"valid": valid, "proofs": proofs}, proofs_text(proofs), as_json)
    finish(_EXITS[valid])


@deficits.command()
def mine(
    out: option.Out,
    test_cmd: Annotated[
        str | None, typer.Option(metavar="CMD", help="{tests} is a commit's test modules.")
    ] = None,
    dockerfile: Annotated[str | None, typer.Option(metavar="FILE", help="The image.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the newest N commits.")] = None,
    rev: Annotated[str, typer.Option(metavar="REF", help="Go back from here.")] = "HEAD",
    timeout: Annotated[float, typer.Option(min=1, help="Seconds for one run of the tests.")] = 600,
    python: option.Python = None,
    episodes: Annotated[
        bool, typer.Option("--episodes", help="Take vinv's verified fixes, not commits.")
    ] = False,
    episode: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this one.")] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Write a task for each fix in the git history that came with a test."""
    from vinv.cli.render_deficits import candidate_line, mined_text
    from vinv.messages.deficits import MineOptions
    from vinv.operations import deficits as operations

    json_output.blank = {"outcomes": {}, "candidates": []}
    mined = operations.mine(
        workspace_of(repo),
        out,
        MineOptions(test_cmd, dockerfile, python, limit, rev, timeout),
        episode or ([] if episodes else None),
        _say,
        lambda candidate: console(stderr=as_json).print(printable(candidate_line(candidate))),
    )
    _print(mined, mined_text(mined, out), as_json)
    counts = mined.outcomes
    is_blind = not counts["emitted"] and (counts["could_not_run"] or counts["failed_audit"])
    finish(Exit.COULD_NOT_CHECK if is_blind else Exit.FINE)


@deficits.command()
def replay(
    tasks: option.Tasks,
    out: option.Out,
    frontier_model: option.FrontierModel = None,
    candidate_model: option.CandidateModel = None,
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    runner: option.RunnerName = "local",
    python: option.Python = None,
    allow_host: option.AllowHost = None,
    agent_env: option.AgentEnv = None,
    env: option.HarborEnv = None,
    n_concurrent: option.Concurrent = None,
    harbor_arg: option.HarborArg = None,
    as_json: AsJson = False,
) -> None:
    """Run two models over tasks with one agent, and write a manifest for `diagnose`."""
    from vinv.cli.render_deficits import replayed_text
    from vinv.messages.agent import AgentChoice
    from vinv.operations import deficits as operations

    options = _runner(runner, python, allow_host, agent_env, env, n_concurrent, harbor_arg)
    scaffold, models = AgentChoice(agent, agent_command), (frontier_model, candidate_model)
    replayed = operations.replay(tasks, out, scaffold, models, options, _say)
    _print(replayed, replayed_text(replayed), as_json)
    finish(Exit.COULD_NOT_CHECK if replayed.unjudged else Exit.FINE)


@deficits.command()
def check_env(
    reward_hack: Annotated[
        bool, typer.Option("--reward-hack", help="Also try to forge the reward.")
    ] = False,
    without: Annotated[
        list[str] | None, typer.Option(metavar="GUARD", help="Remove one, to see the check fail.")
    ] = None,
    runner: option.RunnerName = "local",
    forbidden_url: Annotated[str | None, typer.Option(metavar="URL", help="For Harbor.")] = None,
    allowed_url: Annotated[str | None, typer.Option(metavar="URL", help="For Harbor.")] = None,
    env: option.HarborEnv = None,
    harbor_arg: option.HarborArg = None,
    as_json: AsJson = False,
) -> None:
    """Show on a probe task that the fix cannot leak, and that work is graded apart."""
    from vinv.cli.render_deficits import guards_text
    from vinv.operations import deficits as operations

    json_output.blank = {"sound": None, "checks": []}
    report = operations.check_env(
        _runner(runner, env=env, arguments=harbor_arg),
        (forbidden_url, allowed_url),
        reward_hack=reward_hack,
        without=without or (),
    )
    _print(report, guards_text(report), as_json)
    finish(_EXITS[report.sound])


@deficits.command()
def selftest(
    ceiling_only: Annotated[bool, typer.Option("--ceiling-only", help="Call no model.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="One cell.")] = False,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Corpora in a cell.")] = 1,
    seed: Annotated[int, typer.Option(help="Fix the corpora.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the labels.")] = None,
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    min_gap: option.MinGap = MIN_GAP,
    min_support: option.MinSupport = MIN_SUPPORT,
    jobs: option.Jobs = JOBS,
    as_json: AsJson = False,
) -> None:
    """Plant a known deficit, and measure how often the diagnosis recovers it."""
    from vinv.cli.render_deficits import selftest_text
    from vinv.operations import deficits as operations

    labelling = _labelling(agent, agent_command, model, min_gap, min_support, jobs)
    result = operations.selftest(
        labelling, out, _say, ceiling_only=ceiling_only, quick=quick, repeats=repeats, seed=seed
    )
    _print(result, selftest_text(result), as_json)


def _labelling(
    name: str | None, command: str | None, model: str | None, gap: float, support: int, jobs: int
) -> "Labelling":
    from vinv.messages.agent import AgentChoice
    from vinv.messages.deficits import Thresholds
    from vinv.operations.deficits import Labelling

    if not 0 <= gap <= 1:
        raise VinvError("--min-gap is not a number.", "Give one from 0 to 1.")
    return Labelling(AgentChoice(name, command, model), Thresholds(gap, support), jobs)


def _base(name: str | None, command: str | None, model: str | None) -> "AgentChoice | None":
    from vinv.messages.agent import AgentChoice

    if name is None and command is None:
        if model:
            raise VinvError("--base-model needs an agent to run it.", "Give --base-agent.")
        return None
    return AgentChoice(name, command, model)


def _runner(
    name: str,
    python: str | None = None,
    hosts: list[str] | None = None,
    variables: list[str] | None = None,
    env: str | None = None,
    concurrency: int | None = None,
    arguments: list[str] | None = None,
) -> "RunnerOptions":
    from vinv.messages.deficits import RunnerOptions

    allowed, passed, extra = (tuple(words or ()) for words in (hosts, variables, arguments))
    return RunnerOptions(name.lower(), python, allowed, passed, env, concurrency, extra)


def _say(text: str) -> None:
    console(stderr=True).print(printable(text), style="dim")


def _print(document: object, text: str, as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        console().print(printable(text))
