"""The launcher actor: discovers services and gives each a world and a place in the tree.

Plans hold secrets, so they stay here in memory.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import anyio
from anyio import from_thread, to_thread

from vinv.actors.names import DIALECT, LEDGER, SERVICE_START_S, TRACER, service_actor
from vinv.actors.service import ServiceActor
from vinv.messages.control import Discover, Drain, Serve, Served
from vinv.messages.errors import NO_SERVICE, VinvError
from vinv.messages.jobs import Say
from vinv.messages.plan import ServicePlan
from vinv.messages.service import ServiceReport
from vinv.services.discovery import discover
from vinv.services.world import World
from vinv.supervision.actor import Context, in_task
from vinv.supervision.errors import AskFailed
from vinv.supervision.policy import Backoff, Intensity, Policy, Restart
from vinv.supervision.router import Router
from vinv.supervision.supervisor import ChildSpec, Supervisor
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

# Generous, because an input that kills the app is sent again while it is being shrunk.
SERVICE_POLICY = Policy(intensity=Intensity(60, 30.0), backoff=Backoff(0.01, 0.2))
NOT_EXERCISED = {
    "port": "It opened its port. It is not a Python web app, so it was not exercised.",
    "mcp": "It completed the MCP handshake. Its tools were not exercised.",
    "cli": "It runs to completion, so there is no service to exercise. Try `vinv trace`.",
}


async def launcher(
    workspace: Workspace, services: Supervisor, router: Router, context: Context
) -> None:
    desk = _Launcher(workspace, services, router, context)
    try:
        await context.serve(Discover | Serve, desk.handle)
    finally:
        with anyio.CancelScope(shield=True):
            await desk.stop_all()


class _Launcher:
    def __init__(
        self, workspace: Workspace, services: Supervisor, router: Router, context: Context
    ) -> None:
        self._workspace = workspace
        self._services = services
        self._router = router
        self._context = context
        self._plans: dict[str, ServicePlan] = {}
        self._worlds: dict[str, World] = {}
        self._capture: str | None = None

    async def handle(self, message: Discover | Serve) -> tuple[str, ...] | Served:
        if isinstance(message, Discover):
            return await self._discover(message)
        if message.service not in self._plans:
            raise VinvError("vinv's launcher was restarted during the run.", "Run it again.")
        return await self._serve(self._plans[message.service], message.job)

    async def stop_all(self, keep_capture: str | None = None) -> None:
        for name in list(self._worlds):
            await self._stop(name)
        finished, self._capture = self._capture, keep_capture
        if finished and finished != keep_capture:
            with suppress(AskFailed, VinvError):  # the spool stays, for the next tracer
                await self._context.tell(TRACER, Drain(finished))

    async def _discover(self, order: Discover) -> tuple[str, ...]:
        await self.stop_all(keep_capture=order.capture)
        settings = load_settings(self._workspace)
        note = self._noting(order.job)
        search = partial(discover, self._workspace, settings, progress=note, only=order.service)
        plans = await to_thread.run_sync(search, abandon_on_cancel=True)
        if not order.service and all(plan.kind == "cli" for plan in plans):
            raise VinvError(
                f"{NO_SERVICE}: the repo has only commands that run to completion.",
                "Try `vinv campaign` or `vinv trace`, or name your service in vinv.toml.",
            )
        self._plans = {plan.name: plan for plan in plans}
        return tuple(self._plans)

    async def _serve(self, plan: ServicePlan, job: int) -> Served:
        if plan.refusal:
            return Served(ServiceReport(plan.name, "skipped", plan.refusal))
        await self._stop(plan.name)
        spool_dir = self._workspace.spools / self._capture if self._capture else None
        world = self._worlds[plan.name] = World(
            self._workspace, plan, spool_dir, quick_passwords=True
        )
        try:
            note = self._noting(job, f"{plan.name}: ")
            access = await to_thread.run_sync(world.start, note, abandon_on_cancel=True)
        except VinvError as error:
            await self._stop(plan.name)
            return Served(ServiceReport(plan.name, "failed", str(error)))
        if plan.kind in ("http", "port"):
            self._supervise(plan.name, world)
        report = ServiceReport(
            name=plan.name,
            state="skipped" if plan.kind == "cli" else "served",
            reason=NOT_EXERCISED.get(plan.kind),
            isolation=access.isolation,
            limits=tuple(world.limits),
        )
        return Served(report, access if plan.kind == "http" else None)

    def _supervise(self, name: str, world: World) -> None:
        """Under a supervisor of its own, so that one failing service degrades alone."""
        actor = in_task(ServiceActor(world).run, self._router, DIALECT)
        child = ChildSpec(service_actor(name), actor, start_s=SERVICE_START_S)
        subtree = Supervisor(_subtree(name), self._router, SERVICE_POLICY, [child])
        self._services.add(subtree.as_child(Restart.TRANSIENT))

    async def _stop(self, name: str) -> None:
        await self._services.remove(_subtree(name))
        if world := self._worlds.pop(name, None):
            with anyio.CancelScope(shield=True):
                await to_thread.run_sync(world.close)

    def _noting(self, job: int, prefix: str = "") -> Callable[[str], None]:
        def note(text: str) -> None:
            from_thread.run(self._context.tell, LEDGER, Say(job, note=prefix + text))

        return note


def _subtree(service: str) -> str:
    return f"/services/{service}"
