"""S3 through moto, which runs in the jail on vinv's own interpreter."""

import contextlib
import importlib.util
import socket
import sys
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.sandbox.jail import Jail
from vinv.sandbox.view import HOME
from vinv.services.stores.server import Server, Setting

SERVER = Path(__file__).resolve().with_name("s3_server.py")


class S3(Server):
    title = "S3 server"

    def __init__(self, setting: Setting, stack: contextlib.ExitStack) -> None:
        super().__init__(setting, stack)
        libraries = self.locate()
        self.readable = (libraries,)
        self.env |= {
            "PYTHONPATH": str(libraries),
            "HOME": str(self.site.inside(HOME)),
            "TMPDIR": str(self.site.run),
        }
        self.app_defaults = {
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "throwaway",
            "AWS_SECRET_ACCESS_KEY": "throwaway",
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        self._orders, self._their_end = map(stack.enter_context, socket.socketpair())

    @staticmethod
    def locate() -> Path:
        moto = importlib.util.find_spec("moto")
        if moto is None or moto.origin is None:
            raise VinvError(
                "The app needs S3, and vinv was installed without its stand-in.",
                "Install vinv again with the `s3` extra: `pip install '.[s3]'` in its clone.",
            )
        return Path(moto.origin).parent.parent

    def start(self, jail: Jail) -> None:
        buckets = {store.database for store in self.stores if store.database}
        self.process = jail.spawn(
            [sys.executable, "-P", "-B", str(SERVER), str(self.port), *buckets],
            cwd=self.site.run,
            env=self.env,
            stdin=self._their_end,
            stdout=self.output.file,
        )
        self._order(b"r")

    def pause(self) -> None:
        self._order(b"s")

    def halt(self) -> None:
        self._order(b"r")

    def _order(self, order: bytes) -> None:
        self.output.trim()
        self._orders.sendall(order)
        self.wait_until(self._has_answered)

    def _has_answered(self) -> bool:
        with contextlib.suppress(BlockingIOError):
            return bool(self._orders.recv(1, socket.MSG_DONTWAIT))
        return False
