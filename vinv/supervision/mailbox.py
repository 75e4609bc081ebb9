"""A bounded queue of questions, for one life of one actor."""

from dataclasses import dataclass, field

import anyio

from vinv.supervision.errors import ActorDown


@dataclass(eq=False)
class Answer:
    """A result that arrives later. The first one given stands."""

    _outcome: bytes | Exception = b""
    _given: anyio.Event = field(default_factory=anyio.Event)

    def give(self, outcome: bytes | Exception) -> None:
        if not self._given.is_set():
            self._outcome = outcome
            self._given.set()

    async def wait(self) -> bytes:
        await self._given.wait()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


class Mailbox:
    def __init__(self, capacity: int) -> None:
        self._in, self._out = anyio.create_memory_object_stream[tuple[bytes, Answer]](capacity)
        self._awaited: set[Answer] = set()
        self._closed_because = ""

    @property
    def depth(self) -> int:
        return self._in.statistics().current_buffer_used

    async def ask(self, body: bytes) -> bytes:
        """Waits while the mailbox is full. If cancelled while still queued, it is not delivered."""
        answer = Answer()
        self._awaited.add(answer)
        try:
            await self._in.send((body, answer))
            return await answer.wait()
        except (anyio.BrokenResourceError, anyio.ClosedResourceError):
            raise ActorDown(self._closed_because) from None
        finally:
            self._awaited.discard(answer)

    async def receive(self) -> tuple[bytes, Answer]:
        while True:
            body, answer = await self._out.receive()
            if answer in self._awaited:
                return body, answer

    def close(self, because: str) -> None:
        """Fail every pending ask, so that nobody waits on a dead actor."""
        self._closed_because = because
        self._out.close()
        self._in.close()
        for answer in self._awaited:
            answer.give(ActorDown(because))
