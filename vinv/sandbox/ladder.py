"""Picks the strongest tier that is seen to work here."""

import contextlib
import functools
import json
import os
import selectors
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.sandbox.guest_settings import GuestSettings, with_guest
from vinv.sandbox.inside import PACKAGE_DIR
from vinv.sandbox.jail import Jail, loader_settings
from vinv.sandbox.listeners import free_port
from vinv.sandbox.scratch import Scratch
from vinv.sandbox.tiers import TIERS, Tier
from vinv.sandbox.view import View

TIER_VARIABLE = "VINV_ISOLATION"
TRIAL_SECONDS = 30.0
ATTEMPTS = Path(PACKAGE_DIR, "sandbox", "inside", "attempts.py")
LEAKS = {
    "file": "write your files",
    "tcp": "open TCP connections",
    "udp": "send UDP datagrams",
    "unix": "connect to Unix sockets",
}


@dataclass(frozen=True)
class Containment:
    tier: Tier
    leaks: tuple[str, ...] = ()  # keys of LEAKS: what native code got through with
    passed_over: tuple[str, ...] = ()  # why each stronger tier could not be used

    @property
    def stops_native_clients(self) -> bool:
        return "tcp" not in self.leaks and "unix" not in self.leaks

    @property
    def limits(self) -> tuple[str, ...]:
        can = ", ".join(LEAKS[leak] for leak in self.leaks)
        measured = [f"Native code and programs other than Python can {can}."] if can else []
        return (*measured, *self.tier.limits)


def choose_containment() -> Containment:
    """The tier that `VINV_ISOLATION` names, else the first to pass its trial."""
    return _choose(os.environ.get(TIER_VARIABLE, "").strip().lower())


@functools.cache
def _choose(forced: str) -> Containment:
    here = [tier for tier in TIERS if sys.platform in tier.platforms]
    if forced and forced not in (names := [tier.name for tier in here]):
        raise VinvError(
            f"{TIER_VARIABLE} is {forced!r}, which is not a tier on this system.",
            f"Unset it, or use one of: {', '.join(names)}.",
        )
    passed_over: list[str] = []
    for tier in here:
        if forced in ("", tier.name):
            try:
                return Containment(tier, trial(tier), tuple(passed_over))
            except VinvError as error:
                passed_over.append(f"{tier.name}: {error.problem}")
    raise VinvError(
        "\n".join(["vinv cannot contain the app on this machine.", *passed_over]),
        f"Unset {TIER_VARIABLE}." if forced else "Install bubblewrap, or use Linux or macOS.",
    )


class _Targets:
    """A file and three listeners of vinv's own, outside the jail."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.file = folder / "file"
        self.file.touch()
        self._sockets = {
            "tcp": stack.enter_context(socket.create_server(("127.0.0.1", 0))),
            "udp": stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)),
            "unix": stack.enter_context(socket.socket(socket.AF_UNIX)),
        }
        self._sockets["udp"].bind(("127.0.0.1", 0))
        self._sockets["unix"].bind(str(folder / "socket"))
        self._sockets["unix"].listen()

    def addresses(self) -> dict[str, str | int]:
        found = {name: own.getsockname() for name, own in self._sockets.items()}
        return {**found, "file": str(self.file), "tcp": found["tcp"][1], "udp": found["udp"][1]}

    def reached(self) -> tuple[str, ...]:
        """Judged from outside, whatever the jailed process believed."""
        with selectors.DefaultSelector() as waiting:
            for name, own in self._sockets.items():
                waiting.register(own, selectors.EVENT_READ, name)
            ready = {key.data for key, _ in waiting.select(0)}
        called = (name for name in self._sockets if name in ready)
        return (*(["file"] if self.file.stat().st_size else []), *called)


def trial(tier: Tier) -> tuple[str, ...]:
    """What native code can still do under the tier. Raises if the tier does not hold."""
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(contextlib.closing(Scratch()))
        python, native = (_Targets(scratch.folder(name), stack) for name in ("python", "native"))
        own, port = scratch.folder("run"), free_port()
        view = View(
            scratch.folder("fs"),
            readable=(python.file, native.file),
            writable=(own,),
            ports=(port,),
        )
        jail = stack.enter_context(contextlib.closing(Jail(tier, view, scratch)))
        order = {"python": python.addresses(), "native": native.addresses()}
        command = [sys.executable, "-I", "-S", "-B", str(ATTEMPTS)]
        env = loader_settings()
        if not tier.kernel:
            command = [sys.executable, "-P", str(ATTEMPTS)]
            shim = GuestSettings("", "", str(own), writable=(str(own),), ports=(port,))
            env = with_guest(env, shim)
        command.append(json.dumps({**order, "folder": str(own), "port": port}))
        with (scratch.path / "output").open("w+b") as output:
            if jail.spawn(command, cwd=own, env=env, stdout=output).wait(TRIAL_SECONDS) != 0:
                output.seek(0)
                last = ["no answer", *output.read().decode(errors="replace").splitlines()][-1]
                raise VinvError(f"A trial program could not run in it ({last}).")
        leaks = native.reached()
        if unstopped := [leak for leak in python.reached() if leak in ("file", "tcp")]:
            raise VinvError(f"A trial program could still {LEAKS[unstopped[0]]}.")
        return leaks
