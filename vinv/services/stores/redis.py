"""Redis from the machine's own binary. Its dump lies in the mirror, whose snapshot covers it."""

import contextlib
import hashlib
import signal
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.sandbox.jail import Jail
from vinv.services.stores.server import Server, Setting, find_program, installation

DATA = Path("/vinv/redis")


class Redis(Server):
    title = "Redis"

    def __init__(self, setting: Setting, stack: contextlib.ExitStack) -> None:
        super().__init__(setting, stack)
        program = self.locate()
        self._program = program
        self.readable = (program, *installation(program.resolve()))

    @staticmethod
    def locate() -> Path:
        program = find_program(["redis-server", "valkey-server"])
        if program is None:
            raise VinvError(
                "The app needs Redis, and its server is not installed here.",
                "Install the package `redis-server` (apt) or `redis` (dnf, Homebrew). "
                "It need not be running.",
            )
        return program

    def start(self, jail: Jail) -> None:
        folder = self.site.on_host(DATA)
        folder.mkdir(parents=True)
        # With a save point, however distant, Redis writes its dump when asked to stop.
        lines = [f"port {self.port}", "bind 127.0.0.1", "save 31536000 1", "databases 256"]
        (folder / "redis.conf").write_text("\n".join([*lines, *self._accounts(), ""]))
        self.resume(jail)

    def pause(self) -> None:
        self.stop(signal.SIGTERM)

    def halt(self) -> None:
        self.stop(signal.SIGKILL)

    def resume(self, jail: Jail) -> None:
        self.output.clear()
        self.process = jail.spawn(
            [str(self._program), "./redis.conf"],
            cwd=self.site.inside(DATA),
            env=self.env,
            stdout=self.output.file,
        )
        self.wait_until(lambda: "eady to accept connections" in self.output.text())

    def _accounts(self) -> list[str]:
        passwords: dict[str, list[str]] = {}
        for store in self.stores:
            if store.password:
                digest = hashlib.sha256(store.password.encode()).hexdigest()
                passwords.setdefault(store.user or "default", []).append(f'"#{digest}"')
        return [
            f"user {_quoted(user)} on {' '.join(digests)} ~* &* +@all"
            for user, digests in passwords.items()
        ]


def _quoted(text: str) -> str:
    return '"{}"'.format("".join(rf"\x{byte:02x}" for byte in text.encode()))
