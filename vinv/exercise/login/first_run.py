"""An app that sends everyone to a set-up page until its first administrator has been made."""

from collections.abc import Iterator
from dataclasses import dataclass

from vinv.exercise.catalog.model import Catalog
from vinv.exercise.login import words
from vinv.exercise.login.courier import Courier
from vinv.exercise.login.door import Door
from vinv.exercise.login.keeper import Keeper
from vinv.exercise.login.session import Session
from vinv.exercise.login.survey import MAX_DOORS, Survey, password_forms
from vinv.exercise.login.trial import MAX_LESSONS
from vinv.exercise.wire.references import url_path
from vinv.messages.case import ADMIN, Step

_MAX_STARTS = 3


@dataclass(frozen=True)
class Gate:
    start: str  # a page that leads to it
    page: str


def find_gate(courier: Courier, found: Survey) -> Gate | None:
    for start in [step.path for step in found.closed[:_MAX_STARTS]]:
        if page := _set_up_page(courier, start):
            return Gate(start, page)
    return None


def pass_gate(gate: Gate, courier: Courier, keeper: Keeper, catalog: Catalog) -> Step | str:
    """The request after which the gate was gone, else what stood in the way."""
    if courier.guard is not None:
        return "vinv does not set up a service that is already running"
    problems: dict[str, None] = {}
    sent: set[Step] = set()
    for door in _doors(gate, courier, catalog):
        for encoding in door.encodings:
            for thorough in (False, True):
                for _ in range(MAX_LESSONS):
                    if (step := door.step(ADMIN, encoding, thorough=thorough)) in sent:
                        break
                    sent.add(step)
                    reply = keeper.set_up(step)
                    if not _set_up_page(courier, gate.start):
                        return step
                    problems[keeper.explain(step, reply)] = None
                    door.learn(reply)
    return ", ".join(list(problems)[:2]) or "no form or route for that was found"


def _set_up_page(courier: Courier, start: str) -> str:
    page = url_path(courier.browse(start, Session())[0])
    return page if words.SET_UP.search(page) and not words.SET_UP.search(start) else ""


def _doors(gate: Gate, courier: Courier, catalog: Catalog) -> Iterator[Door]:
    yield from password_forms(courier, gate.page, courier.get(gate.page, Session()))
    routes = [
        operation
        for operation in catalog.operations.values()
        if operation.method in ("POST", "PUT")
        and not operation.parameters
        and words.SET_UP.search(operation.path)
    ]
    routes.sort(key=lambda operation: not operation.path.endswith(gate.page))
    yield from map(Door.from_operation, routes[:MAX_DOORS])
