"""Listeners in the jail's network that this process serves, on a thread of their own."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Awaitable, Callable

from vinv.sandbox.guest_settings import Move
from vinv.sandbox.jail import Jail
from vinv.services.dial import borrow_sockets

Opener = Callable[[socket.socket], Awaitable[asyncio.AbstractServer]]


class Doorway:
    def __init__(self, jail: Jail, port: int, opener: Opener) -> None:
        self._listener = _listen(jail, port)
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda loop, context: None)  # A client's fault, not ours.
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=[opener], daemon=True)
        self._thread.start()

    def _run(self, opener: Opener) -> None:
        async def serve() -> None:
            server = await opener(self._listener)
            await self._closing.wait()
            server.close()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(serve())

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()


def _listen(jail: Jail, port: int) -> socket.socket:
    listener, *unused = borrow_sockets(jail.dial_socket) if jail.dial_socket else [socket.socket()]
    for spare in unused:
        spare.close()
    listener.bind(("127.0.0.1", port))
    listener.listen()
    return listener


def relay_to(server: Move) -> Opener:
    """The one way out of a jail: to a server that the user has declared disposable."""

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection(server.host, server.port)
            with contextlib.closing(far_writer):
                await asyncio.gather(_pour(reader, far_writer), _pour(far_reader, writer))

    return lambda listener: asyncio.start_server(relay, sock=listener)


async def _pour(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 16):
        sink.write(data)
        await sink.drain()
    sink.write_eof()
