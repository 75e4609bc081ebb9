"""Asks and answers in both directions over one byte stream, as length-prefixed msgpack."""

import itertools
import struct
from collections.abc import Callable
from contextlib import suppress

import anyio
import msgspec
from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteReceiveStream

from vinv.supervision.actor import Deliver
from vinv.supervision.errors import ActorDown, AskTimedOut, Refused
from vinv.supervision.mailbox import Answer

MAX_FRAME_BYTES = 64 * 1024 * 1024
MAX_OPEN_ASKS = 256
LENGTH = struct.Struct(">I")
_FAILURES = {kind.__name__: kind for kind in (ActorDown, AskTimedOut, Refused)}
_STREAM_ENDED = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead)


class Question(msgspec.Struct, frozen=True, tag=True):
    id: int
    to: str
    body: bytes
    within_s: float


class Reply(msgspec.Struct, frozen=True, tag=True):
    id: int
    body: bytes = b""
    failure: str | None = None
    reasons: tuple[str, ...] = ()


class Pulse(msgspec.Struct, frozen=True, tag=True):
    ready: bool
    stalled_s: float
    last_words: str = ""  # why it is about to exit


Frame = Question | Reply | Pulse
_decoder = msgspec.msgpack.Decoder(Frame)


class Link:
    def __init__(
        self,
        stream: ByteStream,
        deliver: Deliver,
        on_pulse: Callable[[Pulse], None] = lambda pulse: None,
    ) -> None:
        self._stream = stream
        self._deliver_here = deliver
        self._on_pulse = on_pulse
        self._ids = itertools.count()
        self._awaited: dict[int, Answer] = {}
        self._outgoing = anyio.create_memory_object_stream[bytes](MAX_OPEN_ASKS)

    async def run(self) -> None:
        """Returns when the other side closes or breaks the protocol; pending asks then fail."""
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._write)
                open_asks = anyio.Semaphore(MAX_OPEN_ASKS)
                reader = BufferedByteReceiveStream(self._stream)
                while frame := await _read_frame(reader):
                    if isinstance(frame, Question):
                        await open_asks.acquire()
                        tasks.start_soon(self._answer, frame, open_asks)
                    elif isinstance(frame, Reply):
                        self._settle(frame)
                    else:
                        self._on_pulse(frame)
                tasks.cancel_scope.cancel()
        finally:
            for end in self._outgoing:
                end.close()
            for answer in self._awaited.values():
                answer.give(ActorDown("the connection closed"))

    async def deliver(self, to: str, body: bytes, within_s: float) -> bytes:
        question = Question(next(self._ids), to, body, within_s)
        answer = self._awaited[question.id] = Answer()
        try:
            with anyio.move_on_after(within_s):
                await self.send(question)
                return await answer.wait()
        finally:
            del self._awaited[question.id]
        raise AskTimedOut(f"{to} did not answer within {within_s:g} seconds")

    async def send(self, frame: Frame) -> None:
        try:
            await self._outgoing[0].send(pack(frame))
        except _STREAM_ENDED:
            raise ActorDown("the connection closed") from None

    async def _write(self) -> None:
        # One writer, so that a cancelled sender cannot leave half a frame on the stream.
        with suppress(*_STREAM_ENDED):
            async for data in self._outgoing[1]:
                await self._stream.send(data)

    async def _answer(self, question: Question, open_asks: anyio.Semaphore) -> None:
        try:
            body = await self._deliver_here(question.to, question.body, question.within_s)
            await self.send(Reply(question.id, body))
        except (ActorDown, AskTimedOut, Refused) as error:
            reasons = tuple(str(reason) for reason in error.args)
            await self.send(Reply(question.id, failure=type(error).__name__, reasons=reasons))
        finally:
            open_asks.release()

    def _settle(self, reply: Reply) -> None:
        if answer := self._awaited.get(reply.id):
            failure = _FAILURES.get(reply.failure or "")
            answer.give(failure(*reply.reasons) if failure else reply.body)


def pack(frame: Frame) -> bytes:
    data = msgspec.msgpack.encode(frame)
    if len(data) > MAX_FRAME_BYTES:
        raise Refused(f"A message of {len(data)} bytes is over the limit, {MAX_FRAME_BYTES}.")
    return LENGTH.pack(len(data)) + data


async def _read_frame(reader: BufferedByteReceiveStream) -> Frame | None:
    with suppress(*_STREAM_ENDED, msgspec.DecodeError, UnicodeDecodeError):
        (length,) = LENGTH.unpack(await reader.receive_exactly(LENGTH.size))
        if length <= MAX_FRAME_BYTES:
            frame: Frame = _decoder.decode(await reader.receive_exactly(length))
            return frame
    return None
