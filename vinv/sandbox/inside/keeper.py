"""The first process of a jail. It starts the others, and lends out the jail's network.

Standard input is a socket to the owner. An order is one byte, which may carry file descriptors,
and a line of JSON; so is its answer, without the byte. When the socket closes, everything ends.
"""

import contextlib
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import time
from typing import Any

SOCKETS_PER_BATCH = 32
FAREWELL_SECONDS = 2.0
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


class Children:
    def __init__(self) -> None:
        self.running: dict[int, tuple[subprocess.Popen[bytes], int]] = {}
        self.exits: dict[int, int] = {}

    def spawn(self, order: dict[str, Any], streams: list[int]) -> dict[str, Any]:
        farewell, (uid, gid) = order["farewell"], order["user"] or (None, None)
        try:
            child = subprocess.Popen(
                order["argv"],
                cwd=order["cwd"],
                env=order["env"],
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                start_new_session=True,
                user=uid,
                group=gid,
                extra_groups=None if uid is None else [],
                preexec_fn=lambda: _prctl(PR_SET_PDEATHSIG, farewell),
            )
        except (OSError, ValueError) as error:
            return {"error": str(error)}
        self.running[child.pid] = (child, farewell)
        self.exits.pop(child.pid, None)
        return {"pid": child.pid}

    def reap(self) -> None:
        """Collects adopted orphans too: a forked app is one."""
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, code = ended[0], os.waitstatus_to_exitcode(ended[1])
                self.exits[pid] = code
                if pid in self.running:
                    self.running.pop(pid)[0].returncode = code

    def end_all(self) -> None:
        for pid, (_, farewell) in self.running.items():
            with contextlib.suppress(OSError):
                os.killpg(pid, farewell)
        deadline = time.monotonic() + FAREWELL_SECONDS
        while self.running and time.monotonic() < deadline:
            time.sleep(0.002)
            self.reap()


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        from vinv.sandbox.inside.libc import prctl

        prctl(option, value)


def obey(control: socket.socket, children: Children) -> bool:
    """Carry out one order. False once the owner is gone."""
    _, streams, _, _ = socket.recv_fds(control, 1, 3)
    line = b""
    while not line.endswith(b"\n"):
        if not (more := control.recv(1 << 16)):
            return False
        line += more
    order = json.loads(line)
    children.reap()
    if order["type"] == "Spawn":
        answer = children.spawn(order, streams)
    else:
        answer = {"code": children.exits.pop(order["pid"], None)}
    for stream in streams:
        os.close(stream)
    control.sendall(json.dumps(answer).encode() + b"\n")
    return True


def lend_sockets(listener: socket.socket) -> None:
    """A socket stays in the network that it was made in, whoever holds it."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as opened:
        caller = opened.enter_context(listener.accept()[0])
        caller.settimeout(2)
        family = socket.AF_INET6 if caller.recv(1) == b"6" else socket.AF_INET
        batch = [opened.enter_context(socket.socket(family)) for _ in range(SOCKETS_PER_BATCH)]
        socket.send_fds(caller, [b"."], [made.fileno() for made in batch])


def serve(dial_socket: str) -> None:
    _prctl(PR_SET_CHILD_SUBREAPER, 1)
    control, children = socket.socket(fileno=0), Children()
    selector = selectors.DefaultSelector()
    selector.register(control, selectors.EVENT_READ)
    listener = socket.socket(socket.AF_UNIX)
    if dial_socket:
        listener.bind(dial_socket)
        listener.listen()
        selector.register(listener, selectors.EVENT_READ)
    try:
        control.sendall(b"{}\n")
        while True:
            for ready, _ in selector.select(timeout=1):
                if ready.fileobj is listener:
                    lend_sockets(listener)
                elif not obey(control, children):
                    return
            children.reap()
    finally:
        children.end_all()


def main() -> None:
    # An ignored signal stays ignored across exec, and servers are stopped with these.
    for inherited in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(inherited, signal.SIG_DFL)
    entry = json.loads(sys.argv[1])
    if "mounts" in entry:
        from vinv.sandbox.inside import namespaces

        namespaces.enter(entry["mounts"], *entry["user"])
    if "writable" in entry:
        from vinv.sandbox.inside import landlock

        landlock.restrict(entry["writable"], entry["ports"])
    if sys.platform == "linux":
        from vinv.sandbox.inside.nosync import skip_syncs

        with contextlib.suppress(OSError):  # A kernel without seccomp is only slower.
            skip_syncs()
    serve(entry["dial_socket"])
