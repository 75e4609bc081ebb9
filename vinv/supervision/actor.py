"""What an actor sees, whether it is a task in the root or a process of its own."""

import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

import anyio
import msgspec
from typing_extensions import TypeForm

from vinv.supervision.errors import Refused
from vinv.supervision.mailbox import Mailbox
from vinv.supervision.router import Cell, Router

R = TypeVar("R")
Deliver = Callable[[str, bytes, float], Awaitable[bytes]]
DEFAULT_DEADLINE_S = 30.0


@dataclass(frozen=True)
class Dialect:
    """What a domain adds to msgpack: its own types, and the exception that means "no"."""

    refusal: type[Exception] = Refused
    encode_hook: Callable[[Any], Any] | None = None
    decode_hook: Callable[[type, Any], Any] | None = None

    def encode(self, value: object) -> bytes:
        return msgspec.msgpack.encode(value, enc_hook=self.encode_hook)

    def decode(self, body: bytes, kind: TypeForm[R]) -> R:
        value: R = msgspec.msgpack.decode(body, type=kind, dec_hook=self.decode_hook)
        return value


class Asker:
    def __init__(self, deliver: Deliver, dialect: Dialect) -> None:
        self._deliver = deliver
        self._dialect = dialect

    async def ask(
        self, to: str, message: object, reply: TypeForm[R], within_s: float = DEFAULT_DEADLINE_S
    ) -> R:
        """Raises `AskFailed`, or the dialect's refusal."""
        try:
            body = await self._deliver(to, self._dialect.encode(message), within_s)
        except Refused as refusal:
            raise self._dialect.refusal(*refusal.args) from None
        return self._dialect.decode(body, reply)

    async def tell(self, to: str, message: object, within_s: float = DEFAULT_DEADLINE_S) -> None:
        """Returns once the message has been handled, so that a sender cannot outrun its reader."""
        await self.ask(to, message, Any, within_s)


class Context(Asker):
    def __init__(
        self, deliver: Deliver, dialect: Dialect, mailbox: Mailbox, ready: Callable[[], None]
    ) -> None:
        super().__init__(deliver, dialect)
        self._mailbox = mailbox
        self._ready = ready
        self._working = 0
        self._asking = 0
        self._steps = 0
        self._last_step = (0, anyio.current_time())
        self.pid: Callable[[], int | None] = os.getpid

    async def serve(
        self, messages: TypeForm[R], handle: Callable[[R], Awaitable[object]]
    ) -> NoReturn:
        """Report ready, then answer one message of the union `messages` at a time."""
        self._ready()
        while True:
            body, answer = await self._mailbox.receive()
            try:
                message = self._dialect.decode(body, messages)
            except msgspec.DecodeError as error:
                answer.give(Refused(f"Not a message that this actor takes: {error}."))
                continue
            try:
                with self.working():
                    answer.give(self._dialect.encode(await handle(message)))
            except self._dialect.refusal as refusal:
                answer.give(Refused(*refusal.args))

    async def ask(
        self, to: str, message: object, reply: TypeForm[R], within_s: float = DEFAULT_DEADLINE_S
    ) -> R:
        self._asking += 1
        try:
            return await super().ask(to, message, reply, within_s)
        finally:
            self._asking -= 1
            self.advanced()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Inside, going long without `advanced` counts as a stall."""
        self._working += 1
        self.advanced()
        try:
            yield
        finally:
            self._working -= 1

    def advanced(self) -> None:
        """Safe to call from any thread."""
        self._steps += 1

    def stalled_s(self) -> float:
        now = anyio.current_time()
        # Waiting for an answer is no stall: the ask has a deadline of its own.
        if not self._working or self._asking or self._steps != self._last_step[0]:
            self._last_step = (self._steps, now)
        return now - self._last_step[1]


Actor = Callable[[Context], Awaitable[None]]


def in_task(actor: Actor, router: Router, dialect: Dialect) -> Callable[[Cell], Awaitable[None]]:
    """Run `actor` in the supervisor's own process."""

    async def run(cell: Cell) -> None:
        assert cell.mailbox
        context = Context(router.deliver, dialect, cell.mailbox, lambda: cell.become("running"))
        cell.pid = lambda: context.pid()
        await actor(context)

    return run
