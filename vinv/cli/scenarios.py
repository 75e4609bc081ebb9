from vinv.cli.agent_options import AgentCommand, AgentName, Model
from vinv.cli.common import (
    AsJson,
    Exit,
    Repo,
    Service,
    console,
    finish,
    print_json,
    printable,
    until_interrupted,
    workspace_of,
)


def scenarios(
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    service: Service = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Have your agent write requests for the endpoints that `vinv run` could not get into."""
    from vinv.cli.live import LiveView
    from vinv.messages.agent import AgentChoice
    from vinv.operations.scenarios import write_scenarios

    workspace, choice = workspace_of(repo), AgentChoice(agent, agent_command, model)
    with LiveView() as live:
        result = until_interrupted(
            lambda: write_scenarios(workspace, choice, service, live.show, live.say)
        )
    kept = sum(attempt.outcome == "kept" for attempt in result.attempts)
    if as_json:
        print_json(result)
    else:
        lines = [f"{a.outcome:12} {a.unit}  {a.detail}".rstrip() for a in result.attempts]
        lines += ["`vinv run` now explores from those that were kept."] * (kept > 0)
        console().print(printable("\n".join([*lines, *result.notes])))
    finish(Exit.FINE if kept or not result.attempts else Exit.COULD_NOT_CHECK)
