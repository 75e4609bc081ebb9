"""First words that show what a service speaks."""

import contextlib
import json
import socket
from collections.abc import Callable

import vinv
from vinv.services.dial import Dialer

# A path that no app serves, so that none of its handlers runs.
HTTP_GREETING = b"HEAD /.well-known/vinv HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n"
MCP_GREETING = {
    "jsonrpc": "2.0",
    "id": "vinv",
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "vinv", "version": vinv.__version__},
    },
}
LONGEST_MCP_ANSWER = 4 << 20
Patience = Callable[[], object]  # called while waiting; raises to give up


def speaks_http(dialer: Dialer, host: str, patience: Patience) -> bool:
    with contextlib.suppress(OSError), dialer.connect(timeout=1) as connection:
        connection.sendall(HTTP_GREETING % host.encode())
        answer = b""
        while b"\n" not in answer and (more := _receive(connection, patience)):
            answer += more
        return answer.startswith(b"HTTP/")
    return False


def greet_mcp(connection: socket.socket, patience: Patience) -> str | None:
    """Returns what was wrong with the answer, if anything was."""
    connection.sendall(json.dumps(MCP_GREETING).encode() + b"\n")
    pending = b""
    while len(pending) < LONGEST_MCP_ANSWER and (more := _receive(connection, patience)):
        *lines, pending = (pending + more).split(b"\n")
        for line in lines:
            with contextlib.suppress(ValueError, RecursionError):  # Stray prints are common.
                match json.loads(line):
                    case {"id": "vinv", "result": {"protocolVersion": _}}:
                        connection.sendall(
                            b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n'
                        )
                        return None
                    case {"id": "vinv"}:
                        return "refused the MCP handshake"
    return "did not answer the MCP handshake"


def _receive(connection: socket.socket, patience: Patience) -> bytes:
    connection.settimeout(0.05)
    while True:
        try:
            return connection.recv(1 << 16)
        except TimeoutError:
            patience()
