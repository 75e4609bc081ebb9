"""One environment of a task: a jail, and the means to move files in and out of it.

Files go through the jail's own processes, so no link that an agent plants is followed outside.
"""

import contextlib
import io
import os
import shutil
import socket
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vinv.deficits.running.gate import Gate
from vinv.deficits.running.project import ProjectEnvironment
from vinv.deficits.tasks.scripts import WORKDIR
from vinv.messages.errors import VinvError
from vinv.sandbox.jail import Jail, loader_settings
from vinv.sandbox.scratch import Scratch
from vinv.sandbox.tiers import Tier
from vinv.sandbox.view import HOME, TMPDIR, View, is_system, mirrored, user_name
from vinv.services.dial import borrow_sockets

BARE_PYTHON = Path("/vinv/python")
LARGEST_OUTPUT = 256 << 20
_FOLDERS = (HOME, TMPDIR, *(Path("/logs", name) for name in ("agent", "artifacts", "verifier")))


@dataclass(frozen=True)
class Ran:
    code: int | None  # None if its time ran out
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")


@dataclass(frozen=True)
class Furnishing:
    project: ProjectEnvironment | None
    hidden: Sequence[Path] = ()  # even if they lie in a folder that it can read
    readable: Sequence[Path] = ()
    ports: Sequence[int] = ()  # of this machine's loopback, to be reached through the gate


class Box:
    def __init__(self, jail: Jail, gate: Gate, root: str, env: dict[str, str]) -> None:
        self._jail, self.gate, self.env = jail, gate, env
        self.root = root  # what an absolute path of the task's is prefixed with
        self.workdir = "/"

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout_s: float = 300.0,
    ) -> Ran:
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            given.write(stdin)
            given.seek(0)
            cwd = self.root + self.workdir
            code = self._jail.spawn(
                argv,
                cwd=Path(cwd),
                env={**self.env, "PWD": cwd, **(env or {})},
                stdin=given,
                stdout=stdout,
                stderr=stderr,
            ).wait(timeout_s)
            if code is None:
                self._jail.sweep()
            stdout.seek(0)
            stderr.seek(0)
            return Ran(code, stdout.read(LARGEST_OUTPUT), stderr.read(LARGEST_OUTPUT))

    def shell(self, script: str, *arguments: str, stdin: bytes = b"") -> Ran:
        return self.run(["/bin/sh", "-c", script, "sh", *arguments], stdin=stdin)

    def upload(self, files: Mapping[str, Path], target: str) -> None:
        """Put each file or folder in `target`, under the name given."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for name, path in files.items():
                tar.add(path, name)
        self.unpack(archive.getvalue(), target)

    def unpack(self, archive: bytes, target: str) -> None:
        ran = self.shell('mkdir -p "$1" && tar -xof - -C "$1"', self.root + target, stdin=archive)
        if ran.code != 0:
            raise VinvError(f"Cannot fill {target} in the sandbox: {ran.text.strip()[-300:]}")

    def pack(self, folder: str) -> bytes:
        return self.shell('tar -cf - -C "$1" .', self.root + folder).stdout

    def read(self, file: str) -> bytes | None:
        ran = self.run(["cat", self.root + file])
        return ran.stdout if ran.code == 0 else None

    def end_processes(self) -> None:
        self._jail.sweep()


@contextlib.contextmanager
def open_box(tier: Tier, furnishing: Furnishing) -> Iterator[Box]:
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(contextlib.closing(Scratch()))
        gate = stack.enter_context(contextlib.closing(Gate()))
        mirror, project = scratch.folder("fs"), furnishing.project
        for folder in _FOLDERS:
            mirrored(mirror, folder).mkdir(parents=True)
        _make_bare_python(mirrored(mirror, BARE_PYTHON), project)
        proxy = None if tier.namespaces else socket.create_server(("127.0.0.1", 0))
        view = View(
            mirror,
            copies=tuple(_masks(mirror, furnishing)) if tier.namespaces else (),
            readable=(*furnishing.readable, *(project.readable() if project else ())),
            writable=(scratch.folder("run"),),
            ports=(proxy.getsockname()[1], *furnishing.ports) if proxy else (),
        )
        jail = stack.enter_context(contextlib.closing(Jail(tier, view, scratch)))
        if proxy is None:
            for port in furnishing.ports:
                gate.forward(_listener_in(jail, port), "127.0.0.1")
            proxy = _listener_in(jail, 0)
        gate.proxy(proxy)
        root = "" if tier.namespaces else str(mirror)
        yield Box(jail, gate, root, _variables(root, project, proxy.getsockname()[1]))


def _listener_in(jail: Jail, port: int) -> socket.socket:
    assert jail.dial_socket
    listener, *spare = borrow_sockets(jail.dial_socket)
    for each in spare:
        each.close()
    listener.bind(("127.0.0.1", port))
    return listener


def _make_bare_python(prefix: Path, project: ProjectEnvironment | None) -> None:
    """An empty environment, writable as an image's is. It serves a task that has no project."""
    real = (project.python if project else Path(sys.executable)).resolve()
    (prefix / "bin").mkdir(parents=True)
    if project is None:
        (prefix / "pyvenv.cfg").write_text(f"home = {real.parent}\n")
    for name in ("python", "python3"):
        (prefix / "bin" / name).symlink_to(real)


def _masks(mirror: Path, furnishing: Furnishing) -> Iterator[Path]:
    """Paths where the jail sees the mirror's stand-in, and not the real thing."""
    project = furnishing.project
    stand_ins = dict.fromkeys(furnishing.hidden, b"")
    if project:
        stand_ins |= dict.fromkeys([*project.checkouts, *project.installed_copies()], b"")
        stand_ins |= project.repointed(WORKDIR)
    for path, content in stand_ins.items():
        if path.is_dir():
            mirrored(mirror, path).mkdir(parents=True, exist_ok=True)
        elif path.is_file():
            mirrored(mirror, path).parent.mkdir(parents=True, exist_ok=True)
            mirrored(mirror, path).write_bytes(content)
    return filter(Path.exists, stand_ins)


def _variables(root: str, project: ProjectEnvironment | None, proxy_port: int) -> dict[str, str]:
    git = shutil.which("git")
    folders = [
        *([str(project.python.parent)] if project else []),
        f"{root}{BARE_PYTHON}/bin",
        *(folder for folder in os.get_exec_path() if is_system(Path(folder))),
        *([os.path.dirname(git)] if git else []),
        *os.defpath.split(os.pathsep),
    ]
    proxy = f"http://127.0.0.1:{proxy_port}"
    return {
        **loader_settings(),
        **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), "localhost,127.0.0.1,::1"),
        "PATH": os.pathsep.join(dict.fromkeys(folders)),
        "HOME": f"{root}{HOME}",
        "TMPDIR": f"{root}{TMPDIR}",
        "USER": user_name(),
        "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
        "TASK_ROOT": root,
    }
