"""What the throwaway servers have in common."""

import contextlib
import shutil
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from vinv.messages.plan import BackingStore
from vinv.sandbox.jail import Inmate, Jail, loader_settings
from vinv.services.output import Output, describe_exit
from vinv.services.site import Site

READY_SECONDS = 60.0


@dataclass(frozen=True)
class Setting:
    """What a server is asked to be."""

    site: Site
    port: int
    stores: Sequence[BackingStore]
    secrets: Sequence[str]


class Server:
    """Made before the jail, so that it can say what it needs to see. Keeps no data by default."""

    title = ""

    def __init__(self, setting: Setting, stack: contextlib.ExitStack) -> None:
        self.site, self.port, self.stores = setting.site, setting.port, setting.stores
        self.readable: tuple[Path, ...] = ()
        self.writable: tuple[Path, ...] = ()
        self.app_defaults: dict[str, str] = {}  # variables that lead the usual clients to it
        self.process: Inmate | None = None
        self.env = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", **loader_settings()}
        self.output = Output(self.site, setting.secrets)
        stack.callback(self.output.close)

    @staticmethod
    def locate() -> Path | None:
        """Where its software is, if it needs any. Raises, naming the package, if absent."""
        return None

    def start(self, jail: Jail) -> None:
        raise NotImplementedError

    def pause(self) -> None:
        """Before the mirror's snapshot is taken."""

    def halt(self) -> None:
        """Before the mirror's snapshot is restored."""

    def resume(self, jail: Jail) -> None:
        """After either: serve the data as it was at `pause`."""

    def wait_until(self, ready: Callable[[], bool]) -> None:
        assert self.process is not None
        deadline = time.monotonic() + READY_SECONDS
        while not ready():
            if (code := self.process.wait(0.002)) is not None:
                raise self.failure(describe_exit(code))
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready in {READY_SECONDS:.0f} s")

    def stop(self, signal_number: int) -> None:
        if self.process is not None:
            self.process.send_signal(signal_number)
            self.process.send_signal(signal.SIGCONT)  # a frozen one would not hear it
            if self.process.wait(READY_SECONDS) is None:
                raise self.failure("did not stop")
            self.process = None

    def failure(self, what_happened: str) -> Exception:
        return self.output.failure(
            f"The throwaway {self.title} {what_happened}",
            f"Check that {self.title} runs on this machine.",
        )


def find_program(names: Sequence[str], also: Sequence[Path] = ()) -> Path | None:
    """Links are kept, since some programs go by the name that they were called with."""
    found = [*map(shutil.which, names), *(shutil.which(n, path=f) for f in also for n in names)]
    return next((Path(path).absolute() for path in found if path), None)


def installation(program: Path) -> tuple[Path, ...]:
    """The folders that a program needs, without the rest of a prefix such as `~/.local`."""
    prefix = program.parent.parent
    return (program.parent, *(prefix / name for name in ("lib", "lib64", "libexec")))
