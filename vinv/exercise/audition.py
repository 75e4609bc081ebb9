"""Tries scenarios, each from a reset world, to see whether they get into their endpoints."""

import re
from collections.abc import Callable, Sequence

from vinv.exercise.catalog import Catalog, Operation
from vinv.exercise.catalog.model import outline
from vinv.exercise.judge.rules import is_entered
from vinv.exercise.login.discover import log_in
from vinv.exercise.runner import Runner
from vinv.exercise.survey import survey, without_ignored
from vinv.exercise.target import Target
from vinv.messages.case import Step
from vinv.messages.scenarios import Scenario
from vinv.messages.settings import IgnoreSettings
from vinv.tracer.probe._vinv_probe.redact import is_sensitive

TIMEOUT_S = 10.0

_NAMED_TEXT = re.compile(r'"([\w.-]+)": \[?"|[?&]([\w.-]+)=')


def audition(
    target: Target, scenarios: Sequence[Scenario], ignore: IgnoreSettings, pulse: Callable[[], None]
) -> list[str]:
    """For each scenario, what is wrong with it; empty if nothing is."""
    with Runner(target, pulse=pulse) as runner:
        runner.reset()
        catalog, _ = survey(runner, target.access, ignore)
        allowed = without_ignored(catalog, ignore)
        log_in(runner, allowed)
        return [runner.redact(_flaw(each, runner, allowed)) for each in scenarios]


def _flaw(scenario: Scenario, runner: Runner, catalog: Catalog) -> str:
    steps = scenario.case.steps
    if any(_holds_credential(step, runner) for step in steps):
        return "it holds a credential, which vinv does not store"
    operations = [_operation(step, catalog) for step in steps]
    for step, operation in zip(steps, operations, strict=True):
        if operation is None:
            return f"{step.unit} is not one of the routes that vinv exercises"
    wanted = catalog.operations.get(scenario.unit)
    if wanted is None or operations[-1] is not wanted:
        return f"its last step is not {scenario.unit}"
    runner.reset()
    replies = runner.run(scenario.case, TIMEOUT_S)
    last = replies[-1]
    # A handler that breaks was entered too, and the next pass will report that.
    if is_entered(wanted, last) and (last.normal or last.status >= 500):
        return ""
    number = next((n for n, reply in enumerate(replies) if not reply.normal), len(replies) - 1)
    reply = replies[number]
    if reply.normal:
        return f"the handler of {scenario.unit} did not run"
    return f"step {number}, {steps[number].unit}, got {reply.status or reply.detail}"


def _operation(step: Step, catalog: Catalog) -> Operation | None:
    """By its template only: a concrete path could belong to an ignored route as well."""
    shape = outline(step.path.partition("?")[0])
    alike = (o for o in catalog.operations.values() if outline(o.path) == shape)
    return next((operation for operation in alike if operation.method == step.method), None)


def _holds_credential(step: Step, runner: Runner) -> bool:
    """One that vinv knows, or any text under a name such as `password` or `X-Api-Key`."""
    text = step.path + step.inputs.to_text()
    names = (quoted or queried for quoted, queried in _NAMED_TEXT.findall(text))
    return runner.redact(text) != text or any(map(is_sensitive, names))
