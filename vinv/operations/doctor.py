"""What `vinv run` would do here, and what would stop it. Starts and installs nothing."""

from collections.abc import Iterator

from msgspec.structs import replace

from vinv.messages.doctor import Diagnosis, Obstacle, ServiceDiagnosis
from vinv.messages.errors import VinvError
from vinv.messages.plan import ServicePlan
from vinv.sandbox.ladder import choose_containment
from vinv.services.discovery import preview
from vinv.services.stores.backing import SERVERS
from vinv.tracer.launch import recorder_in_use
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings, settings_file


def diagnose(workspace: Workspace, service: str | None = None) -> Diagnosis:
    diagnosis = _machine()
    try:
        file = settings_file(workspace)
        plans = [found.plan for found in preview(workspace, load_settings(workspace), service)]
    except VinvError as error:
        return replace(diagnosis, obstacles=(*diagnosis.obstacles, _obstacle(error)))
    return replace(
        diagnosis,
        settings_file=file.name if file else None,
        services=tuple(
            ServiceDiagnosis(plan.name, plan.kind, plan.framework, plan.directory, plan.decisions)
            for plan in plans
        ),
        obstacles=(*diagnosis.obstacles, *(each for plan in plans for each in _obstacles(plan))),
    )


def _machine() -> Diagnosis:
    diagnosis = Diagnosis(recorder=recorder_in_use())
    try:
        containment = choose_containment()
    except VinvError as error:
        return replace(diagnosis, obstacles=(_obstacle(error),))
    return replace(
        diagnosis,
        isolation=containment.tier.name,
        isolation_limits=containment.limits,
        tiers_passed_over=containment.passed_over,
    )


def _obstacles(plan: ServicePlan) -> Iterator[Obstacle]:
    if plan.refusal:
        problem, _, next_step = plan.refusal.partition("\n")
        yield Obstacle(problem, next_step, plan.name)
    for kind in dict.fromkeys(store.kind for store in plan.stores):
        try:
            SERVERS[kind].locate()
        except VinvError as error:
            yield _obstacle(error, plan.name)


def _obstacle(error: VinvError, service: str | None = None) -> Obstacle:
    return Obstacle(error.problem, error.next_step, service)
