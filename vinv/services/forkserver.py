"""Restarts a Python app by forking a process that has done the slow part of starting.

That is a copy of the first process, from the last point at which it had nothing open. It also loads
the libraries that the app imported later, if they depend neither on settings nor on import order.
"""

import contextlib
import json
import os
import select
import shutil
import signal
import socket
import sys
from collections.abc import Callable, Mapping, Sequence

from vinv.sandbox.guest._vinv_guest import FIRST_PROCESS_VARIABLE
from vinv.sandbox.guest._vinv_guest.forking import FORK, OFFER, PRELOAD
from vinv.sandbox.jail import Inmate, Jail, Stream
from vinv.services.site import Site
from vinv.services.stage import Stage

# Whole packages.
LIBRARIES = frozenset(
    {"aiohttp", "anyio", "asgiref", "attr", "attrs", "babel", "boto3", "botocore", "bs4", "click"}
    | {"cryptography", "dateutil", "dns", "email_validator", "fastapi", "flask", "flask_sqlalchemy"}
    | {"h11", "httpcore", "httptools", "httpx", "idna", "itsdangerous", "jinja2", "jsonschema"}
    | {"jwt", "mako", "alembic", "markupsafe", "marshmallow", "openpyxl", "PIL", "psycopg"}
    | {"psycopg2", "asyncpg", "pydantic", "pydantic_core", "pydantic_settings", "pygments", "redis"}
    | {"requests", "rich", "sqlalchemy", "sqlmodel", "sqlparse", "starlette", "urllib3", "uvicorn"}
    | {"websockets", "werkzeug", "wtforms", "yaml", "webob", "pyramid"}
    | {"asyncio", "email", "http", "logging", "sqlite3", "ssl", "unittest", "urllib", "xml"}
)
# The parts of Django that can be imported before it has settings.
DJANGO = (
    r"django\.(db\.(models|migrations)|forms|http|urls|template|views\.generic|utils\.html"
    r"|core\.(management|servers\.basehttp|mail|serializers)|contrib\.admin|test)"
)
PRELOADED = rf"({'|'.join(sorted(LIBRARIES))})(\.(?!__main__)\w+)*|{DJANGO}"
ANSWER_SECONDS = 30.0


class ForkServer:
    def __init__(
        self, site: Site, stage: Stage, jail: Jail, env: Mapping[str, str], output: Stream
    ) -> None:
        self.process: Inmate | None = None
        self._site, self._stage, self._jail = site, stage, jail
        self._env, self._output = env, output
        self._line: socket.socket | None = None
        # macOS's system libraries do not survive a fork.
        self.usable = sys.platform == "linux" and _is_python(stage.command, env["PATH"])

    def spawn_first(self) -> Inmate:
        order = {
            "import_log": str(self._site.run / "imports"),
            "libraries": PRELOADED,
            "shared": list(map(str, self._stage.shared)),
            "copy": str(self._site.copy),
        }
        self._line, theirs = socket.socketpair()
        with theirs:
            return self._jail.spawn(
                self._stage.command,
                cwd=self._stage.cwd,
                env={**self._env, FIRST_PROCESS_VARIABLE: json.dumps(order)},
                stdin=theirs,
                stdout=self._output,
            )

    def accept_offer(self, save_data: Callable[[], None]) -> None:
        """If the first process has stopped to leave a copy of itself, that becomes the server."""
        if self._line is None or not select.select([self._line], [], [], 0)[0]:
            return
        if self._line.recv(1) != OFFER:
            self.close()
            return
        if self.process is not None:  # The first offer comes before any of the app has run.
            self.process.send_signal(signal.SIGKILL)
            self.process.wait(ANSWER_SECONDS)
            save_data()  # Forks must find what starting the app has written so far.
        self.process = self._ask_for_process()

    def preload(self) -> None:
        """It does so while the first process serves."""
        if self._line is not None and self.process is not None:
            with contextlib.suppress(OSError):
                self._line.sendall(PRELOAD)

    def fork(self) -> Inmate | None:
        """None when the app has to be started afresh."""
        is_ready = self.process is not None and self.process.poll() is None
        return self._ask_for_process() if is_ready else None

    def close(self) -> None:
        """The next sweep ends its process."""
        if self._line is not None:
            self._line.close()
        self.process = self._line = None

    def _ask_for_process(self) -> Inmate | None:
        if self._line is not None:
            with contextlib.suppress(OSError, ValueError):
                self._line.settimeout(ANSWER_SECONDS)
                self._line.sendall(FORK)
                return Inmate(self._jail, int(self._line.recv(32)))
        self.close()
        return None


def _is_python(command: Sequence[str], path: str) -> bool:
    """Under a shell script, a fork would skip the lines that come before Python's."""
    program = shutil.which(command[0], path=path)
    if program is None or not os.path.isabs(program):
        return False
    if os.path.basename(program).startswith("python"):
        return True
    with open(program, "rb") as script:
        first, second = script.readline(512), script.readline(512)
    # The second form is how installers write a launcher whose path is long or has spaces.
    return first.startswith(b"#!") and (b"python" in first or second.startswith(b"'''exec'"))
