"""The ways to contain a process, strongest first, and the command that starts each."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from vinv.sandbox.inside import program
from vinv.sandbox.view import View, jail_user, lay_out

Launcher = Callable[[View, str], list[str]]  # given the path of the dial socket


@dataclass(frozen=True)
class Tier:
    name: str
    platforms: tuple[str, ...]
    command: Launcher
    namespaces: bool = False  # it has its own root, network and process table
    kernel: bool = True  # it holds for native code too
    limits: tuple[str, ...] = ()  # true wherever it runs; a trial finds the rest


def _keeper(dial_socket: str, **entry: object) -> list[str]:
    return program("vinv.sandbox.inside.keeper", json.dumps({"dial_socket": dial_socket, **entry}))


def _bubblewrap(view: View, dial_socket: str) -> list[str]:
    uid, gid = jail_user()
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user", "--as-pid-1"]
    command += ["--uid", str(uid), "--gid", str(gid), "--cap-drop", "ALL", "--chdir", "/"]
    root, *mounts = lay_out(view)
    command += ["--bind", root.source, "/", "--dev", "/dev", "--proc", "/proc"]
    for kind, source, target in mounts:
        command += ["--bind" if kind == "write" else "--ro-bind", source, target]
    return [*command, "--", *_keeper(dial_socket)]


def _unshare(view: View, dial_socket: str) -> list[str]:
    return _keeper(dial_socket, mounts=lay_out(view), user=jail_user())


def _landlock(view: View, dial_socket: str) -> list[str]:
    writable = [str(folder) for folder in (view.mirror, *view.writable)]
    return _keeper(dial_socket, writable=writable, ports=view.ports)


def _seatbelt(view: View, dial_socket: str) -> list[str]:
    """Paths go in as parameters, so that none is ever read as profile text."""
    folders = [folder.resolve() for folder in (view.mirror, *view.writable)]
    own = " ".join(f'(subpath (param "W{index}"))' for index in range(len(folders)))
    rules = [
        "(version 1)",
        "(allow default)",
        "(deny file-write*)",
        f"(allow file-write* {own})",
        '(allow file-write* (regex #"^/dev/(null|zero|tty|stdout|stderr|dtracehelper|fd/.*)$"))',
        "(deny network-outbound)",
        f"(allow network-outbound {own})",
        *(f'(allow network-outbound (remote tcp "localhost:{port}"))' for port in view.ports),
    ]
    parameters = [word for n, folder in enumerate(folders) for word in ("-D", f"W{n}={folder}")]
    return ["/usr/bin/sandbox-exec", *parameters, "-p", "\n".join(rules), *_keeper(dial_socket)]


def _shim(view: View, dial_socket: str) -> list[str]:
    return _keeper(dial_socket)


_SHARED = (
    "The app can read your files.",
    "The app listens on this machine's own network while it runs.",
)
TIERS = (
    Tier("bwrap", ("linux",), _bubblewrap, namespaces=True),
    Tier("unshare", ("linux",), _unshare, namespaces=True),
    Tier(
        "landlock",
        ("linux",),
        _landlock,
        limits=(
            *_SHARED,
            "Native code can change the modes and times of your files.",
            "Native code can reach other hosts on the port numbers that vinv picked for the run.",
        ),
    ),
    Tier(
        "sandbox-exec",
        ("darwin",),
        _seatbelt,
        limits=(*_SHARED, "Native code can ask macOS services to act for it."),
    ),
    Tier("shim", ("linux", "darwin"), _shim, kernel=False, limits=_SHARED),
)
