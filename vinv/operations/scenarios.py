"""Has an agent write scenarios for the endpoints that the latest pass could not get into."""

from collections.abc import Callable
from functools import partial

from anyio import to_thread

from vinv.actors.remote import REMOTE_SERVICE
from vinv.agents.gateway import Agent, choose_agent
from vinv.index.codebase import Codebase
from vinv.index.scenarios import commission
from vinv.messages.agent import AgentChoice
from vinv.messages.codec import to_json
from vinv.messages.errors import VinvError
from vinv.messages.orders import Audition, Plan
from vinv.messages.report import UnitReport
from vinv.messages.scenarios import Attempt, Scenario, Scenarios
from vinv.operations import exercise
from vinv.operations.client import Observer, any_host, run_job
from vinv.operations.findings import current_report
from vinv.operations.index import freshen
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

MAX_ENDPOINTS = 20  # of one service, in one prompt


async def write_scenarios(
    workspace: Workspace,
    choice: AgentChoice,
    service: str | None,
    observer: Observer,
    say: Callable[[str], None],
) -> Scenarios:
    stuck = _stuck(workspace, service)
    if not stuck:
        return Scenarios(notes=("Every endpoint succeeded in the latest pass.",))
    agent = choose_agent(choice)
    await freshen(workspace)
    attempts, notes = list[Attempt](), []
    for name in dict.fromkeys(unit.service for unit in stuck):
        units = [unit for unit in stuck if unit.service == name]
        if len(units) > MAX_ENDPOINTS:
            notes.append(
                f"Only {MAX_ENDPOINTS} of {len(units)} endpoints of {name} were asked for."
            )
        wanted = {unit.id: unit.reason or "" for unit in units[:MAX_ENDPOINTS]}
        attempts += await _for_service(workspace, agent, name, wanted, observer, say)
    return Scenarios(agent.name, tuple(attempts), tuple(notes))


def _stuck(workspace: Workspace, service: str | None) -> list[UnitReport]:
    units = [u for u in current_report(workspace, service).units if u.service != REMOTE_SERVICE]
    if not units:
        raise VinvError("vinv has not exercised any endpoint here.", "Run `vinv run --once` first.")
    ignore = load_settings(workspace).ignore
    return [unit for unit in units if not unit.succeeded and not ignore.covers_route(unit.id)]


async def _for_service(
    workspace: Workspace,
    agent: Agent,
    service: str,
    wanted: dict[str, str],
    observer: Observer,
    say: Callable[[str], None],
) -> list[Attempt]:
    planned = await exercise.plan(workspace, Plan(service=service), observer=observer)
    if not planned.plans:
        reason = " ".join(each.reason or "" for each in planned.services)
        raise VinvError(f"{service} did not start. {reason}", "See `vinv doctor`.")
    say(f"Asking {agent.name} about {', '.join(wanted)}.")
    writing = commission(agent, Codebase(workspace), planned.plans[0], wanted)
    written: list[Scenario | Attempt] = await to_thread.run_sync(
        partial(list, writing), abandon_on_cancel=True
    )
    attempts = [each for each in written if isinstance(each, Attempt)]
    if scenarios := [each for each in written if isinstance(each, Scenario)]:
        # Not in the order, which is stored: nobody has looked for credentials in them yet.
        unstored = to_json(scenarios).decode()
        async with any_host(workspace, "scenarios") as host:
            order, result = Audition(service), tuple[Attempt, ...]
            attempts += await run_job(workspace, host, order, result, observer, unstored)
    return attempts
