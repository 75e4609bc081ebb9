"""What a jail may see and change.

Everything that an app may write lies in a mirror of the file system: the copy of `/srv/shop` is
`MIRROR/srv/shop`. A tier with mounts shows the mirror as `/`, so the copy has the original's path.
"""

import os
import pwd
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from vinv.sandbox.inside import PACKAGE_DIR

SYSTEM_FOLDERS = tuple(
    Path("/", name)
    for name in (
        *("usr", "bin", "sbin", "lib", "lib32", "lib64", "sys"),
        *("nix/store", "gnu/store", "home/linuxbrew/.linuxbrew", "run/current-system"),
    )
)
ETC = Path("/etc")
REAL_ETC = "/.etc"  # at the same depth, so that relative links in it still hold
HOME = Path("/vinv/home")
TMPDIR = Path("/vinv/tmp")
MOST_LINKS = 40  # as in the kernel


class Mount(NamedTuple):
    kind: Literal["read", "write"]
    source: str
    target: str


@dataclass(frozen=True)
class View:
    mirror: Path
    copies: tuple[Path, ...] = ()  # real folders whose mirror must show even under a readable one
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()  # real folders, at their own paths
    hosts: tuple[str, ...] = ()  # names for loopback, on a tier with its own network
    ports: tuple[int, ...] = ()  # what may be connected to, on a tier that shares the network


def mirrored(mirror: Path, path: Path) -> Path:
    return mirror / path.relative_to("/")


def is_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in (ETC, *SYSTEM_FOLDERS))


def jail_user() -> tuple[int, int]:
    """Root appears as an ordinary user, since PostgreSQL and others refuse to run as root."""
    return (os.getuid(), os.getgid()) if os.getuid() else (1000, 1000)


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # a container run under a bare number
        return "vinv"


def lay_out(view: View) -> list[Mount]:
    """Prepare the mirror to be a root, and list the mounts that complete it, parents first."""
    own_python = (sys.executable, sys.prefix, sys.base_prefix, PACKAGE_DIR)
    readable = [*SYSTEM_FOLDERS, *map(Path, own_python), *view.readable]
    readable = [path for path in readable if os.path.exists(path)]
    _fill_etc(view)
    for folder in ("tmp", "run", "var/tmp", "var/log"):
        (view.mirror / folder).mkdir(parents=True, exist_ok=True)
    for path in (*readable, *view.writable, Path("/var/run")):
        _repeat_links(path, view.mirror)
    wanted = [Mount("write", str(mirrored(view.mirror, path)), str(path)) for path in view.copies]
    wanted += [Mount("write", real, real) for real in map(os.path.realpath, view.writable)]
    taken = {"/", *(mount.target for mount in wanted)}
    shown = {*map(os.path.realpath, readable)} - taken
    wanted += [Mount("read", real, real) for real in shown if not Path(real).is_relative_to(ETC)]
    wanted.append(Mount("read", str(ETC), REAL_ETC))
    return [Mount("write", str(view.mirror), "/"), *_without_repeats(wanted)]


def _without_repeats(mounts: Iterable[Mount]) -> list[Mount]:
    """Parents first, less each read-only mount that the one around it shows already."""
    kept: list[Mount] = []
    for mount in sorted(mounts, key=lambda mount: Path(mount.target).parts):
        around = [outer for outer in kept if mount.target.startswith(outer.target + "/")]
        if not (around and around[-1].kind == mount.kind == "read"):
            kept.append(mount)
    return kept


def _repeat_links(path: Path, mirror: Path) -> None:
    """Make `path` lead, in the jail, where it leads outside."""
    for link in _links_on_the_way(path):
        twin = mirrored(mirror, link)
        if not link.is_relative_to(ETC) and not os.path.lexists(twin):
            twin.parent.mkdir(parents=True, exist_ok=True)
            twin.symlink_to(os.path.relpath(os.path.realpath(link), link.parent))


def _links_on_the_way(path: Path, depth: int = 0) -> Iterator[Path]:
    reached = Path("/")
    for part in path.parts[1:]:
        step = reached / part
        if os.path.islink(step) and depth < MOST_LINKS:
            yield step
            yield from _links_on_the_way(reached / os.readlink(step), depth + 1)
        reached = Path(os.path.realpath(step))


def _fill_etc(view: View) -> None:
    """Links to the real settings, in a folder that an app may add to.

    Host and user names are the jail's own, so that no lookup waits for an unreachable server.
    """
    uid, gid = jail_user()
    names = " ".join(dict.fromkeys(("localhost", os.uname().nodename, *view.hosts)))
    contents = {
        "hosts": f"127.0.0.1 {names}\n::1 ip6-localhost\n",
        "passwd": f"{user_name()}:x:{uid}:{gid}::{HOME}:/bin/sh\n",
        "group": f"{user_name()}:x:{gid}:\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }
    folder = mirrored(view.mirror, ETC)
    folder.mkdir(exist_ok=True)
    for name, text in contents.items():
        (folder / name).write_text(text)
    for name in set(os.listdir(ETC)) - set(os.listdir(folder)):
        (folder / name).symlink_to(f"{REAL_ETC}/{name}")
