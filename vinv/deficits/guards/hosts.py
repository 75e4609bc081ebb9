"""A forbidden and an allowed host of vinv's own, on this machine's loopback."""

import contextlib
import socketserver
import threading
from collections.abc import Iterator


class _Answer(socketserver.StreamRequestHandler):
    timeout = 10

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            while self.rfile.readline(4096).strip():
                pass
            self.wfile.write(b"HTTP/1.0 204 No Content\r\n\r\n")


@contextlib.contextmanager
def own_host() -> Iterator[str]:
    """Its `host:port`."""
    with socketserver.TCPServer(("127.0.0.1", 0), _Answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
