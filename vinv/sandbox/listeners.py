"""Which TCP addresses some processes listen on."""

import contextlib
import ipaddress
import os
import socket
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

LISTENING = "0A"


class Address(NamedTuple):
    host: str
    port: int


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def listeners(processes: Sequence[psutil.Process]) -> list[Address]:
    """Where to connect to reach each, by port, IPv4 first."""
    found: set[Address] = set()
    for process in processes:
        with contextlib.suppress(OSError, psutil.Error):
            found.update(_from_proc(process) if sys.platform == "linux" else _from_psutil(process))
    wildcards = {"0.0.0.0": "127.0.0.1", "::": "::1"}
    reachable = {Address(wildcards.get(host, host), port) for host, port in found}
    return sorted(reachable, key=lambda address: (address.port, ":" in address.host))


def is_answered_by(address: Address, processes: Sequence[psutil.Process]) -> bool:
    """Whether they accept a connection to it on this machine's own network. Sends nothing.

    A listener on every address loses its callers to another program's on a single one.
    """
    with (
        contextlib.suppress(OSError, psutil.Error),
        socket.create_connection(address, timeout=1) as caller,
    ):
        own_port = caller.getsockname()[1]
        for _ in range(10):
            time.sleep(0.02)
            peers = (c.raddr for process in processes for c in process.net_connections("tcp"))
            if any(peer and peer.port == own_port for peer in peers):
                return True
    return False


def _from_psutil(process: psutil.Process) -> Iterator[Address]:
    for connection in process.net_connections("tcp"):
        if connection.status == psutil.CONN_LISTEN:
            yield Address(*connection.laddr)


def _from_proc(process: psutil.Process) -> Iterator[Address]:
    """psutil reads only the tables of its own network namespace."""
    folder = Path(f"/proc/{process.pid}")
    held = set()
    for descriptor in (folder / "fd").iterdir():
        with contextlib.suppress(OSError):
            held.add(os.readlink(descriptor))
    if not any(target.startswith("socket:") for target in held):
        return
    for table in ("tcp", "tcp6"):
        for row in map(str.split, (folder / "net" / table).read_text().splitlines()[1:]):
            if row[3] == LISTENING and f"socket:[{row[9]}]" in held:
                host, port = row[1].split(":")
                words = [int(host[at : at + 8], 16) for at in range(0, len(host), 8)]
                packed = struct.pack(f"={len(words)}I", *words)
                yield Address(str(ipaddress.ip_address(packed)), int(port, 16))
