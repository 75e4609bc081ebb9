"""Starts children in order, restarts them by policy, stops them in reverse, gives up upward."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import anyio
import structlog
from anyio.abc import TaskGroup

from vinv.supervision.errors import Crashed, GaveUp, first_leaf
from vinv.supervision.mailbox import Mailbox
from vinv.supervision.policy import Policy, Restart, Strategy
from vinv.supervision.router import Cell, Router, State

log = structlog.get_logger()
ON_REQUEST = "restarted on request"


@dataclass(frozen=True)
class ChildSpec:
    """`run` makes its cell "running" once it is ready, and cleans up when cancelled."""

    name: str
    run: Callable[[Cell], Awaitable[None]]
    restart: Restart = Restart.PERMANENT
    mailbox: int = 64
    start_s: float = 60.0
    is_actor: bool = True
    on_demand: bool = False  # idle until its first message


@dataclass(eq=False)
class _Child:
    spec: ChildSpec
    cell: Cell
    wanted: bool = True
    summoned: bool = False
    failed_starts: int = 0  # in a row
    life: "_Life | None" = None


@dataclass(eq=False)
class _Life:
    # Shielded, so that cancelling a supervisor stops its children one by one and not all at once.
    scope: anyio.CancelScope = field(default_factory=lambda: anyio.CancelScope(shield=True))
    over: anyio.Event = field(default_factory=anyio.Event)
    error: BaseException | None = None
    is_renewed: bool = False

    def kill(self, reason: str) -> None:
        self.error = Crashed(reason)
        self.scope.cancel()


class Supervisor:
    def __init__(
        self, name: str, router: Router, policy: Policy, children: Sequence[ChildSpec] = ()
    ) -> None:
        self.name = name
        self._router = router
        self._policy = policy
        self._children = [self._adopt(spec) for spec in children]
        self._restarted_at: list[float] = []
        self._wake = anyio.Event()
        self._after_exit: State = "restarting"

    def as_child(self, restart: Restart = Restart.PERMANENT) -> ChildSpec:
        """Giving up is no crash, so a transient subtree stays down, shown as degraded."""
        return ChildSpec(self.name, self.run, restart, start_s=math.inf, is_actor=False)

    def add(self, spec: ChildSpec) -> None:
        self._children.append(self._adopt(spec))
        self._wake.set()

    async def remove(self, name: str) -> None:
        for child in [child for child in self._children if child.spec.name == name]:
            self._children.remove(child)
            child.wanted = False
            await self._stop(child, "stopped")
            self._forget(name)

    async def run(self, cell: Cell) -> None:
        """Raises `GaveUp`. However it ends, every child has ended first."""
        self._restarted_at, self._after_exit = [], "restarting"
        for child in self._children:
            child.failed_starts = 0
            self._await_start(child)
        async with anyio.create_task_group() as tasks:
            final: State = "stopped"
            try:
                gave_up = await self._supervise(cell, tasks)
                final = "degraded"
            finally:
                await self._stop_all(final)
        raise gave_up

    async def _stop_all(self, final: State) -> None:
        # A child that is stopping may still ask a sibling, and must not wait for its restart.
        self._after_exit = final
        for child in self._children:
            if child.cell.state != "running":
                child.cell.become(final)
        for child in reversed(list(self._children)):
            await self._stop(child, final)

    async def _supervise(self, cell: Cell, tasks: TaskGroup) -> GaveUp:
        while True:
            self._wake = anyio.Event()
            if ended := next((c for c in self._children if c.life and c.life.over.is_set()), None):
                if not await self._handle_exit(ended):
                    return GaveUp(f"{ended.spec.name} kept ending: {ended.cell.last_exit}")
            elif due := next((c for c in self._children if c.wanted and not c.life), None):
                await self._start(due, tasks)
            else:
                cell.become("running")
                await self._wake.wait()

    async def _start(self, child: _Child, tasks: TaskGroup) -> None:
        life = child.life = _Life()
        child.cell.kill = life.kill
        child.cell.become("starting")
        tasks.start_soon(self._live, child, life)
        with anyio.move_on_after(child.spec.start_s) as waiting:
            await child.cell.wait_while("starting")
        if waiting.cancelled_caught:
            child.cell.kill(f"not ready within {child.spec.start_s:g} seconds")
            await life.over.wait()
        is_running = child.cell.state == "running"
        child.failed_starts = 0 if is_running or life.is_renewed else child.failed_starts + 1
        if is_running and child.spec.is_actor:
            log.info("child started", child=child.cell.name, pid=child.cell.pid())

    async def _live(self, child: _Child, life: _Life) -> None:
        cell = child.cell
        mailbox = cell.mailbox = Mailbox(child.spec.mailbox)
        with life.scope:
            try:
                await child.spec.run(cell)
            except Exception as error:
                life.error = first_leaf(error)
        cell.last_exit = _describe(life)
        if life.error:
            expected = isinstance(life.error, Crashed | GaveUp)
            trace = None if expected else life.error
            log.warning("child ended", child=cell.name, reason=cell.last_exit, exc_info=trace)
        mailbox.close(f"{cell.name} ended ({cell.last_exit})")
        cell.become(self._after_exit)
        life.over.set()
        self._wake.set()

    async def _handle_exit(self, child: _Child) -> bool:
        """Returns False when the restart that is due would be one too many."""
        assert child.life
        error, is_renewed, child.life = child.life.error, child.life.is_renewed, None
        crashed = error is not None and not isinstance(error, GaveUp)
        if not (is_renewed or child.spec.restart.applies(crashed=crashed)):
            child.wanted = False
            child.cell.become("degraded" if error else "stopped")
            return True

        now, intensity = anyio.current_time(), self._policy.intensity
        self._restarted_at = intensity.recent(self._restarted_at, now)
        if not is_renewed:
            self._restarted_at.append(now)
        cannot_start = child.failed_starts > intensity.failed_starts
        if cannot_start or intensity.exceeded(self._restarted_at, now):
            return False
        child.cell.restarts += 1
        if self._policy.strategy is Strategy.REST_FOR_ONE:
            await self._stop_those_after(child)
        await anyio.sleep(self._policy.backoff.delay(len(self._restarted_at)))
        return True

    async def _stop_those_after(self, child: _Child) -> None:
        for later in reversed(self._children[self._children.index(child) + 1 :]):
            if later.life:
                later.wanted = later.spec.restart is not Restart.TEMPORARY
                later.cell.restarts += later.wanted
                await self._stop(later, "restarting" if later.wanted else "stopped")

    async def _stop(self, child: _Child, state: State) -> None:
        life, child.life = child.life, None
        if life:
            life.scope.cancel()
            with anyio.CancelScope(shield=True):
                await life.over.wait()
        child.cell.become(state)

    def _adopt(self, spec: ChildSpec) -> _Child:
        if spec.name in self._router.cells:
            raise ValueError(f"two children are named {spec.name}")
        cell = self._router.cells[spec.name] = Cell(spec.name, self.name, spec.is_actor)
        child = _Child(spec, cell)
        cell.summon = partial(self._summon, child)
        cell.renew = partial(self._renew, child)
        self._await_start(child)
        return child

    def _await_start(self, child: _Child) -> None:
        child.wanted = child.summoned or not child.spec.on_demand
        child.cell.become("starting" if child.wanted else "idle")

    def _summon(self, child: _Child) -> None:
        child.summoned = True
        self._await_start(child)
        self._wake.set()

    def _renew(self, child: _Child) -> None:
        """A restart on request: it is no sign of trouble, and revives what had been given up."""
        own = self._router.cells.get(self.name)
        if child.life:
            child.life.is_renewed = True
            child.cell.kill(ON_REQUEST)
        else:
            self._summon(child)
            if own and own.state == "degraded":
                own.renew()

    def _forget(self, name: str) -> None:
        del self._router.cells[name]
        for cell in [cell for cell in self._router.cells.values() if cell.supervisor == name]:
            cell.become("stopped")
            self._forget(cell.name)


def _describe(life: _Life) -> str:
    if life.error is None:
        return "stopped" if life.scope.cancel_called else "finished"
    if isinstance(life.error, Crashed | GaveUp):
        return str(life.error)
    return f"{type(life.error).__name__}: {life.error}"
