"""Asks an agent for the requests that would get into endpoints, given their handlers' source."""

from collections.abc import Iterator, Mapping
from typing import Any

from vinv.agents.gateway import Agent, fenced
from vinv.exercise.bank.written import read_steps
from vinv.index.codebase import Codebase
from vinv.index.excerpts import MASKING, Excerpts
from vinv.messages.base import Record
from vinv.messages.errors import VinvError
from vinv.messages.exploration import PassPlan, PlannedUnit
from vinv.messages.scenarios import Attempt, Scenario

ROUTES_SHOWN = 300
INPUTS_SHOWN = 15
CALLEES_SHOWN = 4
LINES_SHOWN = 50

_TASK = f"""\
A tester of this repo's HTTP service got no normal answer from the endpoints under "Wanted". For
each, write a scenario: the fewest requests that, from a newly set up database, end with a normal
answer from that endpoint. Leave out one that nothing could get into, such as one that needs the
internet. Read the repo as you need to, and change nothing. {MASKING}
A step is an object with these keys, of which only the first is required:
  "request": a route exactly as listed under "Routes", such as "PATCH /orders/{{id}}"
  "as": "anonymous" or one of "Identities", which the tester logs in for you
  "path", "query", "headers": objects of values, with one under "path" for each {{name}}
  "json" or "form": the body, as an object
Any value can be {{"$from": "0 body /id"}} (a JSON pointer into the answer to step 0),
{{"$from": "0 location -1"}} (a segment of its Location), {{"$from": "0 header etag"}}, or
{{"$identity": "user email"}} (or username, password, id).
A scenario that spells out a password, key or token is refused: use those references."""


class _Written(Record):
    endpoint: str
    steps: list[dict[str, Any]]


class _Reply(Record):
    scenarios: list[_Written]


def commission(
    agent: Agent, code: Codebase, plan: PassPlan, wanted: Mapping[str, str]
) -> Iterator[Scenario | Attempt]:
    """`wanted` says why each unit failed. Each gets a well-formed scenario, or why it has none."""
    excerpts = Excerpts(code.root)
    reply = agent.ask_for(_Reply, _prompt(code, excerpts, plan, wanted), code.root)
    written = {each.endpoint.strip(): each.steps for each in reply.scenarios}
    for unit in wanted:
        if unit not in written:
            yield Attempt(plan.service, unit, "not-written")
            continue
        try:
            yield Scenario(unit, read_steps(written[unit]))
        except VinvError as error:
            yield Attempt(plan.service, unit, "rejected", excerpts.redact(error.problem))


def _prompt(code: Codebase, excerpts: Excerpts, plan: PassPlan, wanted: Mapping[str, str]) -> str:
    units = sorted((u for u in plan.units if not u.skipped), key=lambda u: u.id not in wanted)
    identities = ", ".join(each.name for each in plan.identities if each.logged_in) or "none"
    stuck = (
        "\n".join([f"{unit.id}: {wanted[unit.id]}", *_sources(code, excerpts, unit.handler)])
        for unit in units
        if unit.id in wanted
    )
    routes = "\n".join(map(_route, units[:ROUTES_SHOWN]))
    parts = [fenced("Routes", routes), fenced("Wanted", "\n\n".join(stuck))]
    return "\n\n".join([_TASK, f"Identities: {identities}", *map(excerpts.redact, parts)])


def _route(unit: PlannedUnit) -> str:
    inputs = (f"{i.location} {i.name}: {i.kind}" for i in unit.inputs[:INPUTS_SHOWN])
    return f"{unit.id}  ({', '.join(inputs)})" if unit.inputs else unit.id


def _sources(code: Codebase, excerpts: Excerpts, handler: str) -> Iterator[str]:
    for symbol in code.ending_in(handler)[:1]:
        used = (code.symbols[edge.target] for edge in code.edges if edge.source == symbol.id)
        callees = [each for each in dict.fromkeys(used) if each.kind != "module"]
        for each in [symbol, *callees[:CALLEES_SHOWN]]:
            yield each.file
            yield excerpts.numbered(each.file, each.first_line, each.last_line, LINES_SHOWN)
