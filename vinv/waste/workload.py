"""Finds a valid request for each unit, by letting the exerciser work briefly."""

import random
import re
from collections.abc import Callable, Sequence
from time import monotonic
from typing import NamedTuple

from msgspec.structs import replace

from vinv.exercise.bank.build import Collector
from vinv.exercise.explore.explorer import Explorer
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.sightings import Sightings
from vinv.exercise.explore.unit import Unit, reported
from vinv.exercise.login import words
from vinv.exercise.login.discover import log_in
from vinv.exercise.runner import Runner
from vinv.exercise.scorecard import IGNORED, unchecked_work, unit_reports
from vinv.exercise.survey import scenarios_of, survey, without_ignored
from vinv.exercise.target import Target
from vinv.exercise.wire import Reply
from vinv.exercise.wire.request import SAFE_METHODS
from vinv.messages.bank import Bank
from vinv.messages.case import FROM_IDENTITY, Case, Step
from vinv.messages.exploration import PassOrder, PassResult
from vinv.messages.profile import Recipe, Workload
from vinv.waste.driver import Driver, Pulse, is_read
from vinv.waste.variation import SPREAD, has_numbers, variables

MAX_OTHERS = 60
MAX_VARIABLES = 12
AUTHENTICATION = "it logs in or out, or handles a password, which is slow by design"
DESTRUCTIVE = "its method or its name says that it takes data away"
_FURTHER_REQUESTS = 25  # for each unit, once all have succeeded, to reach other branches
_DESTROYS = re.compile(r"delet|remov|destroy|reset|clear|flush|purge|shutdown|cancel", re.I)


class Found(NamedTuple):
    workload: Workload
    result: PassResult


class _FirstCases(Collector):
    """A unit's first success is its plainest request."""

    def __init__(self) -> None:
        super().__init__()
        self.first: dict[str, Case] = {}

    def offer(self, case: Case, replies: Sequence[Reply]) -> None:
        super().offer(case, replies)
        blocked = any(reply.feedback and reply.feedback.blocked for reply in replies)
        if not blocked and all(reply.normal and not reply.truncated for reply in replies):
            self.first.setdefault(case.steps[-1].unit, case)


def find_workload(target: Target, order: PassOrder, pulse: Pulse) -> Found:
    """Needs a traced world, which it leaves dirty. Defects that it runs into are not kept."""
    deadline = monotonic() + order.budget_s
    with Runner(target, pulse=pulse) as runner:
        catalog, bench = survey(runner, target.access, order.ignore)
        login = log_in(runner, without_ignored(catalog, order.ignore))
        sightings = Sightings(bench, (), lambda sighting: None)
        session = Session(bench, catalog, sightings, random.Random(order.seed))
        session.corpus.collector = cases = _FirstCases()
        session.deadline = max(deadline, monotonic() + order.budget_s / 2)
        Explorer(
            session, order.evidence, lambda unit: IGNORED * order.ignore.covers_route(unit), ()
        ).explore(_stopping_early(session), scenarios_of(target.access, order))
        units = reported(session.units.values())
        # The project's own handlers first: the budget may not reach those of its libraries.
        units.sort(key=lambda unit: unit.operation.handler is None)
        known = _banked(order.bank) | cases.first
        plain = [known.get(u.id) or _slow_read(u) for u in units if u.skipped != IGNORED]
        recipes = [_recipe(case) for case in plain if case and not _authenticates(case.steps[-1])]
        others = [case for case in cases.cover(set(), False) if _can_follow(case, runner.redact)]
        workload = Workload(
            target.access.name,
            runner.login,
            tuple(recipe for recipe in recipes if _can_be_stored(recipe.case, runner.redact)),
            tuple(case for case in others if case not in plain)[:MAX_OTHERS],
        )
        unused: dict[str, str | None]
        unused = {case.steps[-1].unit: AUTHENTICATION for case in plain if case}
        unused |= {r.unit: DESTRUCTIVE if r.destructive else None for r in recipes}
        reports = tuple(
            replace(each, reason=unused.get(each.id, each.reason))
            for each in unit_reports(session.units.values(), target.access.name, ())
        )
        unreached = unchecked_work(units, reports)
        result = PassResult(
            reports,
            runner.requests,
            login.identities,
            tuple(catalog.limits),
            (*login.unchecked, *unreached),
        )
    return Found(workload, result)


def learn_variation(driver: Driver) -> None:
    """Find which inputs of each recipe can vary, starting with those that others build on."""
    for recipe in sorted(driver.workload.recipes, key=lambda recipe: len(recipe.case.steps)):
        if not recipe.destructive and (names := variables(recipe.case.steps[-1])):
            learned = replace(recipe, varying=_accepted(driver, recipe, names[:MAX_VARIABLES]))
            recipes = (learned if each is recipe else each for each in driver.workload.recipes)
            driver.workload = replace(driver.workload, recipes=tuple(recipes))


def _accepted(driver: Driver, recipe: Recipe, names: list[str]) -> tuple[str, ...]:
    plain = driver.attempt(recipe)

    def accepts(*varying: str) -> bool:
        trial = replace(recipe, varying=varying)
        times = SPREAD if has_numbers(recipe.case.steps[-1], varying) else 1
        replies = (driver.attempt(trial, vary=True) for _ in range(times))
        # A form that is refused comes back with 200, where one that is taken redirects.
        return all(r.normal and (r.status == plain.status or not plain.normal) for r in replies)

    if accepts(*names):
        return tuple(names)
    kept: list[str] = []
    # A write gets a second pass: until its unique field varies, every attempt is a duplicate.
    for name in names * (1 if is_read(recipe) else 2):
        if name not in kept and accepts(*kept, name):
            kept.append(name)
    return tuple(kept)


def _stopping_early(session: Session) -> Callable[[Unit], None]:
    enough: int | None = None

    def turn(_: Unit) -> None:
        nonlocal enough
        requests = session.bench.runner.requests
        if enough is None:
            units = [unit for unit in reported(session.units.values()) if unit.active]
            if all(unit.succeeded for unit in units):
                enough = requests + _FURTHER_REQUESTS * len(units)
        elif requests > enough:
            session.deadline = 0.0

    return turn


def _banked(bank: Bank) -> dict[str, Case]:
    """An earlier `vinv run` may have had the time to get further. The shortest case wins."""
    ways = [
        Case(banked.case.steps[: index + 1])
        for banked in bank.cases
        for index, baseline in enumerate(banked.baselines)
        if baseline.earned
    ]
    ways.sort(key=lambda case: len(case.steps))
    return {case.steps[-1].unit: case for case in reversed(ways)}


def _slow_read(unit: Unit) -> Case | None:
    """The exerciser offers no case that took a second under its probes, and those matter most."""
    operation = unit.operation
    if operation.method != "GET" or operation.parameters or not unit.succeeded or unit.latency < 1:
        return None
    return Case((Step("GET", operation.path, identity=min(unit.admitted, default="anonymous")),))


def _recipe(case: Case) -> Recipe:
    last = case.steps[-1]
    return Recipe(case, destructive=last.method == "DELETE" or bool(_DESTROYS.search(last.path)))


def _authenticates(step: Step) -> bool:
    if words.LOGOUT.search(step.path):
        return True
    sent = step.inputs.to_text()
    if step.method in SAFE_METHODS:
        return bool(words.PASSWORD.search(sent))
    changes_own_account = step.method != "POST" and (
        FROM_IDENTITY in sent or re.search(r"/(me|self|account|profile|user)/?$", step.path)
    )
    entrance = words.LOGIN.search(step.path) or words.SIGN_UP.search(step.path)
    return bool(entrance or changes_own_account or words.PASSWORD.search(sent))


def _can_follow(case: Case, redact: Callable[[str], str]) -> bool:
    return not any(map(_authenticates, case.steps)) and _can_be_stored(case, redact)


def _can_be_stored(case: Case, redact: Callable[[str], str]) -> bool:
    return all(redact(text := step.inputs.to_text()) == text for step in case.steps)
