"""PostgreSQL from the machine's own binaries.

A snapshot is of the cluster's files, so it covers roles, settings and every database.
"""

import contextlib
import glob
import hashlib
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.sandbox.jail import Inmate, Jail, Stream
from vinv.sandbox.snapshot import Snapshot
from vinv.sandbox.view import user_name
from vinv.services.output import describe_exit
from vinv.services.stores.server import READY_SECONDS, Server, Setting, find_program, installation

SUPERUSER = "postgres"
NOBODY = (65534, 65534)
USUAL_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/libexec/postgresql*",
    "/usr/local/pgsql/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
)
INITDB_OPTIONS = (
    *("--username", SUPERUSER, "--auth", "trust", "--encoding", "UTF8"),
    *("--locale", "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"),
    *("--no-sync", "--wal-segsize", "1"),
)
SETTINGS = (
    *("fsync=off", "synchronous_commit=off", "full_page_writes=off", "wal_level=minimal"),
    *("max_wal_senders=0", "autovacuum=off", "jit=off", "shared_buffers=32MB"),
    *("listen_addresses=127.0.0.1", "timezone=UTC", "log_min_messages=fatal"),
)
SOCKET_FOLDERS = ("/run/postgresql", "/tmp")


class Postgres(Server):
    title = "PostgreSQL"

    def __init__(self, setting: Setting, stack: contextlib.ExitStack) -> None:
        super().__init__(setting, stack)
        self._binaries = _find_binaries()
        # Without a user namespace, root has no way to look like anyone else.
        self._user = NOBODY if os.getuid() == 0 and not self.site.isolated else None
        scratch = self.site.scratch
        self._home = scratch.folder_for(*NOBODY) if self._user else scratch.folder("postgres")
        self._data = self._home / "data"
        self._snapshot = Snapshot(self._data, scratch.path / "postgres-snapshot")
        self.readable = (
            *installation(self._binaries / "postgres"),
            self._binaries.parent / "share",
        )
        self.writable = (self._home,)
        self.app_defaults = {"PGHOST": "127.0.0.1", "PGPORT": str(self.port)}
        if self.site.isolated:
            self.site.on_host(Path(SOCKET_FOLDERS[0])).mkdir(parents=True, exist_ok=True)

    @staticmethod
    def locate() -> Path:
        return _find_binaries()

    def start(self, jail: Jail) -> None:
        self._make_cluster(jail)
        with tempfile.TemporaryFile(dir=self.site.scratch.path) as script:
            script.write("".join(f"{line}\n" for line in self._statements()).encode())
            script.seek(0)
            options = ("--single", *self._options(), "-c", "exit_on_error=on", SUPERUSER)
            self._finish(self._spawn(jail, "postgres", *options, stdin=script))
        self.resume(jail)

    def pause(self) -> None:
        self.stop(signal.SIGINT)  # A clean shutdown, so that no start has to recover.
        self._snapshot.take()

    def halt(self) -> None:
        self.stop(signal.SIGQUIT)  # SIGKILL would leak its shared memory.
        self._snapshot.restore()

    def resume(self, jail: Jail) -> None:
        sockets = ",".join(SOCKET_FOLDERS) if self.site.isolated else ""
        self.output.clear()
        self.process = self._spawn(
            jail, "postgres", *self._options(), "-p", str(self.port), "-k", sockets
        )
        self.wait_until(self._is_ready)

    def _options(self) -> list[str]:
        return ["-D", str(self._data), *(word for pair in SETTINGS for word in ("-c", pair))]

    def _is_ready(self) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return (self._data / "postmaster.pid").read_bytes().split()[-1:] == [b"ready"]
        return False

    def _make_cluster(self, jail: Jail) -> None:
        """What `initdb` makes is the same every time, and holds nothing of the project's."""
        build = (self._binaries, (self._binaries / "postgres").stat().st_mtime_ns, INITDB_OPTIONS)
        name = f"postgres-{hashlib.sha256(repr(build).encode()).hexdigest()[:12]}"
        cached = self.site.workspace.cache / name
        if cached.is_dir():
            shutil.copytree(cached, self._data, copy_function=shutil.copy)
            for path in [self._data, *self._data.rglob("*")] if self._user else ():
                os.chown(path, *NOBODY)
            return
        self._finish(self._spawn(jail, "initdb", "-D", str(self._data), *INITDB_OPTIONS))
        with tempfile.TemporaryDirectory(dir=cached.parent) as draft:
            shutil.copytree(self._data, f"{draft}/data", copy_function=shutil.copy)
            with contextlib.suppress(OSError):  # Another service got there first.
                os.rename(f"{draft}/data", cached)

    def _statements(self) -> list[str]:
        """Any password is accepted, so none is ever written."""
        owners = {store.user or user_name(): None for store in self.stores}
        databases = {
            s.database or s.user or user_name(): s.user or user_name() for s in self.stores
        }
        roles = [f"CREATE ROLE {_name(n)} SUPERUSER LOGIN" for n in owners if n != SUPERUSER]
        return roles + [
            f"CREATE DATABASE {_name(database)} OWNER {_name(owner)}"
            for database, owner in databases.items()
            if database not in (SUPERUSER, "template1")
        ]

    def _spawn(self, jail: Jail, program: str, *words: str, stdin: Stream | None = None) -> Inmate:
        return jail.spawn(
            [str(self._binaries / program), *words],
            cwd=self._home,
            env=self.env,
            stdin=stdin,
            stdout=self.output.file,
            user=self._user,
            farewell=signal.SIGQUIT,
        )

    def _finish(self, process: Inmate) -> None:
        if (code := process.wait(READY_SECONDS)) != 0:
            raise self.failure("was not set up in time" if code is None else describe_exit(code))


def _name(text: str) -> str:
    """An identifier with every odd character escaped, since a line break ends a statement."""
    return 'U&"{}"'.format(re.sub(r"[^A-Za-z0-9_]", lambda odd: rf"\+{ord(odd[0]):06X}", text))


def _find_binaries() -> Path:
    folders = [folder for pattern in USUAL_FOLDERS for folder in glob.glob(pattern)]
    folders.sort(key=lambda folder: [int(n) for n in re.findall(r"\d+", folder)], reverse=True)
    if (server := find_program(["postgres"], list(map(Path, folders)))) is None:
        raise VinvError(
            "The app needs PostgreSQL, and its server is not installed here.",
            "Install the package `postgresql` (apt, Homebrew) or `postgresql-server` (dnf). "
            "It need not be running.",
        )
    return server.resolve().parent
