"""Names for actors, and what is known of each across its restarts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import anyio
import msgspec

from vinv.supervision.errors import ActorDown, AskTimedOut
from vinv.supervision.mailbox import Mailbox

State = Literal["idle", "starting", "running", "restarting", "stopped", "degraded"]


class Status(msgspec.Struct, frozen=True):
    name: str
    pid: int | None
    state: State
    restarts: int
    supervisor: str | None = None
    last_exit: str | None = None
    mailbox: int = 0
    silent_s: float | None = None  # since its last pulse; None if it is not a process
    stalled_s: float = 0.0  # busy for this long without progress


@dataclass(eq=False)
class Cell:
    """One child's place in the tree."""

    name: str
    supervisor: str | None = None
    is_actor: bool = True
    state: State = "starting"
    restarts: int = 0
    last_exit: str | None = None
    pid: Callable[[], int | None] = lambda: None
    mailbox: Mailbox | None = None
    kill: Callable[[str], None] = lambda reason: None
    summon: Callable[[], None] = lambda: None
    renew: Callable[[], None] = lambda: None
    pulsed_at: float | None = None
    stalled_s: float = 0.0
    _changed: anyio.Event = field(default_factory=anyio.Event)

    def become(self, state: State) -> None:
        self.state = state
        self._changed.set()
        self._changed = anyio.Event()

    async def wait_while(self, *states: State) -> None:
        while self.state in states:
            await self._changed.wait()

    def status(self) -> Status:
        alive = self.state in ("starting", "running")
        heard = self.pulsed_at if alive else None
        return Status(
            name=self.name,
            pid=self.pid() if alive else None,
            state=self.state,
            restarts=self.restarts,
            supervisor=self.supervisor,
            last_exit=self.last_exit,
            mailbox=self.mailbox.depth if self.mailbox and alive else 0,
            silent_s=None if heard is None else anyio.current_time() - heard,
            stalled_s=self.stalled_s if alive else 0.0,
        )


class Router:
    def __init__(self) -> None:
        self.cells: dict[str, Cell] = {}

    def statuses(self, *, supervisors: bool = False) -> tuple[Status, ...]:
        """Siblings come in the order in which they start."""
        return tuple(cell.status() for cell in self.cells.values() if cell.is_actor or supervisors)

    async def deliver(self, to: str, body: bytes, within_s: float) -> bytes:
        """An actor that is about to start or restart is waited for, inside the deadline."""
        cell = self.cells.get(to)
        if cell is None:
            raise ActorDown(f"there is no actor named {to}")
        if cell.state == "idle":
            cell.summon()
        with anyio.move_on_after(within_s):
            await cell.wait_while("starting", "restarting")
            if cell.state != "running" or cell.mailbox is None:
                raise ActorDown(f"{to} is {cell.state} ({cell.last_exit})")
            return await cell.mailbox.ask(body)
        raise AskTimedOut(f"{to} did not answer within {within_s:g} seconds")
