"""The exerciser actor: every job that sends requests to a service."""

from vinv.actors import checking, exploring, scenarios
from vinv.actors.assignment import Assignment
from vinv.actors.jobs import take_jobs
from vinv.actors.names import EXERCISER
from vinv.messages import orders
from vinv.messages.codec import from_json
from vinv.supervision.actor import Context
from vinv.workspace.layout import Workspace


async def exerciser(workspace: Workspace, context: Context) -> None:
    await take_jobs(EXERCISER, _carry_out, workspace, context)


def _carry_out(assignment: Assignment) -> object:
    order = from_json(assignment.job.order, orders.Order)
    match order:
        case orders.Explore():
            return exploring.explore(assignment, order)
        case orders.Plan():
            return checking.plan(assignment, order)
        case orders.Replay():
            return checking.replay(assignment, order)
        case orders.Regress():
            return checking.regress(assignment, order)
        case orders.Audition():
            return scenarios.admit(assignment, order)
        case orders.Profile():
            from vinv.actors.profiling import profile  # it loads scipy

            return profile(assignment, order)
        case orders.Observe():
            return checking.observe(assignment, order)
