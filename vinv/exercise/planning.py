"""What a pass would start from, for `run --plan`."""

import json
import random

from vinv.exercise.catalog import Operation
from vinv.exercise.catalog.shape import Shape
from vinv.exercise.explore.sweeping import declared_addresses
from vinv.exercise.inputs.draft import Address, name_of
from vinv.exercise.inputs.values import valid_value
from vinv.exercise.login.discover import log_in
from vinv.exercise.runner import Runner
from vinv.exercise.survey import scenarios_of, survey, without_ignored
from vinv.exercise.target import Target
from vinv.messages.exploration import PassOrder, PassPlan, PlannedInput, PlannedUnit
from vinv.messages.report import IGNORED

_MAX_EXAMPLE_CHARACTERS = 60


def plan_pass(target: Target, order: PassOrder) -> PassPlan:
    """Reads routes and schemas, and tries logging in where that leaves no trace."""
    with Runner(target) as runner:
        catalog, _ = survey(runner, target.access, order.ignore)
        wanted = without_ignored(catalog, order.ignore)
        identities = log_in(runner, wanted).identities if runner.resettable else ()
    scenarios = tuple(written.name for written in scenarios_of(target.access, order))
    rng = random.Random(order.seed)
    units = tuple(
        PlannedUnit(
            unit,
            operation.handler_name,
            tuple(_input(operation, address, rng) for address in declared_addresses(operation)),
            None if unit in wanted.operations else IGNORED,
        )
        for unit, operation in catalog.operations.items()
    )
    return PassPlan(
        target.access.name, catalog.framework, units, identities, scenarios, tuple(catalog.limits)
    )


def _input(operation: Operation, address: Address, rng: random.Random) -> PlannedInput:
    shape: Shape = operation.shape_at(address)
    return PlannedInput(
        str(address[0]),
        ".".join("*" if isinstance(key, int) else key for key in address[1:]),
        shape.format or shape.kind,
        address[-1] in operation.shape_at(address[:-1]).required,
        json.dumps(valid_value(shape, name_of(address), rng))[:_MAX_EXAMPLE_CHARACTERS],
    )
