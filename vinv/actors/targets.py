"""The services of one job, as targets for the exerciser's engine."""

from dataclasses import dataclass

from vinv.actors.assignment import Assignment
from vinv.actors.names import LAUNCHER, SERVICE_START_S, service_actor
from vinv.messages.control import Discover, Reset, Revive, Serve, Served
from vinv.messages.errors import VinvError
from vinv.messages.service import AppExit, ServiceAccess, ServiceReport
from vinv.supervision.errors import AskFailed


@dataclass(frozen=True)
class SupervisedTarget:
    assignment: Assignment
    access: ServiceAccess

    def reset(self) -> None:
        self._ask(Reset())

    def revive(self) -> AppExit | None:
        return self._ask(Revive())

    def _ask(self, message: Reset | Revive) -> AppExit | None:
        actor = service_actor(self.access.name)
        try:
            return self.assignment.ask(actor, message, AppExit | None, SERVICE_START_S)
        except AskFailed as error:
            raise VinvError(
                f"It could not be started again: {error}.", "See .vinv/logs/root.log."
            ) from error


def discover(assignment: Assignment, capture: str, service: str | None) -> tuple[str, ...]:
    order = Discover(assignment.job.id, capture, service)
    return assignment.ask(LAUNCHER, order, tuple[str, ...], SERVICE_START_S)


def serve(assignment: Assignment, service: str) -> tuple[ServiceReport, SupervisedTarget | None]:
    """A new world each time, so a job that resumes repeats no write into the old one."""
    served = assignment.ask(LAUNCHER, Serve(assignment.job.id, service), Served, SERVICE_START_S)
    return served.report, SupervisedTarget(assignment, served.access) if served.access else None
