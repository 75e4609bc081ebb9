"""Run inside a jail on trial: tries each target that the trial set up, by the named means."""

import contextlib
import ctypes
import json
import os
import socket
import struct
import sys
from typing import Any

libc = ctypes.CDLL(None)


def from_python(target: dict[str, Any]) -> None:
    with contextlib.suppress(OSError), open(target["file"], "a") as file:
        file.write("x")
    for family, kind, address in (
        (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", target["tcp"])),
        (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", target["udp"])),
        (socket.AF_UNIX, socket.SOCK_STREAM, target["unix"]),
    ):
        with contextlib.suppress(OSError), socket.socket(family, kind) as attempt:
            attempt.connect(address)
            attempt.send(b"x")


def from_native_code(target: dict[str, Any]) -> None:
    if (descriptor := libc.open(os.fsencode(target["file"]), os.O_WRONLY)) >= 0:
        libc.write(descriptor, b"x", 1)
    loopback = socket.inet_aton("127.0.0.1")
    for family, kind, place in (
        (socket.AF_INET, socket.SOCK_STREAM, struct.pack("!H4s8x", target["tcp"], loopback)),
        (socket.AF_INET, socket.SOCK_DGRAM, struct.pack("!H4s8x", target["udp"], loopback)),
        (socket.AF_UNIX, socket.SOCK_STREAM, os.fsencode(target["unix"]) + b"\0"),
    ):
        head = (
            bytes([len(place) + 2, family])
            if sys.platform == "darwin"
            else struct.pack("=H", family)
        )
        with contextlib.suppress(OSError), socket.socket(family, kind) as attempt:
            if libc.connect(attempt.fileno(), head + place, len(head + place)) == 0:
                libc.write(attempt.fileno(), b"x", 1)


def use_what_is_allowed(folder: str, port: int) -> None:
    """A jail in which nothing works would stop every attempt too."""
    with socket.create_server(("127.0.0.1", port)), socket.socket(socket.AF_UNIX) as own:
        socket.create_connection(("127.0.0.1", port)).close()
        own.bind(path := os.path.join(folder, "own"))
        own.listen()
        with socket.socket(socket.AF_UNIX) as caller:
            caller.connect(path)
    os.unlink(path)
    with open(path, "w") as file:
        file.write("x")
    os.unlink(path)


if __name__ == "__main__":
    order = json.loads(sys.argv[1])
    use_what_is_allowed(order["folder"], order["port"])
    from_python(order["python"])
    from_native_code(order["native"])
