"""Builds the same jail as bubblewrap does, for machines that allow namespaces but lack it."""

import contextlib
import fcntl
import os
import socket
import struct
from collections.abc import Sequence
from pathlib import Path

from vinv.sandbox.inside.libc import call, forbid_new_privileges

NEW_NAMESPACES = {
    "mount": 0x00020000,
    "ipc": 0x08000000,
    "user": 0x10000000,
    "pid": 0x20000000,
    "network": 0x40000000,
}
MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC = 1, 2, 4, 8
MS_BIND, MS_REC, MS_PRIVATE = 1 << 12, 1 << 14, 1 << 18
MNT_DETACH = 2
MOUNT_SETATTR, AT_RECURSIVE = 442, 0x8000  # Linux 5.12
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
CAPABILITY_VERSION = 0x20080522
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")


def enter(mounts: Sequence[Sequence[str]], uid: int, gid: int) -> None:
    """Returns in a child, which is the jail's first process. The parent only waits for it."""
    own_uid, own_gid = os.getuid(), os.getgid()
    call("unshare", sum(NEW_NAMESPACES.values()))
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{uid} {own_uid} 1")
    Path("/proc/self/gid_map").write_text(f"{gid} {own_gid} 1")
    if child := os.fork():
        os.close(0)
        os.waitpid(child, 0)
        os._exit(0)
    _build_root(mounts)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    forbid_new_privileges()
    call("capset", struct.pack("=Ii", CAPABILITY_VERSION, 0), bytes(24))


def _build_root(mounts: Sequence[Sequence[str]]) -> None:
    (_, root, _), *others = mounts
    _mount(None, "/", None, MS_REC | MS_PRIVATE)
    # Held open first: once the root is bound onto itself, its folders show the new mounts.
    sources = [os.open(source, os.O_PATH) for _, source, _ in others]
    _bind(root, root)
    _make_devices(f"{root}/dev")
    os.makedirs(f"{root}/proc", exist_ok=True)
    _mount("proc", f"{root}/proc", "proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC)
    for source, (kind, _, target) in zip(sources, others, strict=True):
        _bind(f"/proc/self/fd/{source}", root + target)
        os.close(source)
        if kind == "read":
            read_only = struct.pack("=QQQQ", MS_RDONLY | MS_NOSUID | MS_NODEV, 0, 0, 0)
            place = os.fsencode(root + target)
            call("syscall", MOUNT_SETATTR, 0, place, AT_RECURSIVE, read_only, len(read_only))
    os.chdir(root)
    call("syscall", _pivot_root_number(), b".", b".")
    call("umount2", b".", MNT_DETACH)
    os.chdir("/")


def _make_devices(folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    _mount("tmpfs", folder, "tmpfs", MS_NOSUID)
    os.mkdir(f"{folder}/shm")
    for name in DEVICES:
        if os.path.exists(f"/dev/{name}"):
            _bind(f"/dev/{name}", f"{folder}/{name}")
    for name, target in {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}.items():
        os.symlink(f"/proc/self/fd{target}", f"{folder}/{name}")


def _bind(source: str, target: str) -> None:
    if not os.path.exists(target):
        os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
        with contextlib.suppress(FileExistsError):
            open(target, "x").close()
    _mount(source, target, None, MS_BIND | MS_REC)


def _mount(source: str | None, target: str, kind: str | None, flags: int) -> None:
    names = (os.fsencode(name) if name else None for name in (source, target, kind))
    call("mount", *names, flags, None)


def _pivot_root_number() -> int:
    """The C library has no wrapper for it."""
    return {"x86_64": 155, "aarch64": 41, "riscv64": 41}[os.uname().machine]
