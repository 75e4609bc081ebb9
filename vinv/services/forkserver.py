"""Restarts a Python app by forking a process that has done the slow part of starting.

The first process takes that role if it can stop with the whole app loaded and nothing open.
Otherwise a second one loads libraries alone: those that the first was seen to import, and that
depend neither on the app's settings nor on import order.
"""

import contextlib
import json
import os
import re
import shutil
import socket
import sys
from collections.abc import Mapping, Sequence

from vinv.sandbox.guest._vinv_guest import FIRST_PROCESS_VARIABLE, FORK_SERVER_VARIABLE
from vinv.sandbox.guest._vinv_guest.forking import OFFER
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
DJANGO = re.compile(
    r"django\.(db\.(models|migrations)|forms|http|urls|template|views\.generic|utils\.html"
    r"|core\.(management|servers\.basehttp|mail|serializers)|contrib\.admin|test)"
)
# These patch other libraries, and must come before them.
PATCHERS = ("gevent.", "eventlet.", "ddtrace.", "newrelic.")
ANSWER_SECONDS = 30.0


class ForkServer:
    def __init__(
        self, site: Site, stage: Stage, jail: Jail, env: Mapping[str, str], output: Stream
    ) -> None:
        self.process: Inmate | None = None
        self._site, self._stage, self._jail = site, stage, jail
        self._env, self._output = env, output
        self._import_log = site.run / "imports"
        self._line: socket.socket | None = None
        # macOS's system libraries do not survive a fork.
        self.usable = sys.platform == "linux" and _is_python(stage.command, env["PATH"])

    def spawn_first(self) -> Inmate:
        order = {"import_log": str(self._import_log), "shared": list(map(str, self._stage.shared))}
        return self._spawn(FIRST_PROCESS_VARIABLE, json.dumps(order))

    def is_offered(self) -> bool:
        """Whether the first process has just stopped to be the server."""
        with contextlib.suppress(OSError):
            return self._line is not None and self._line.recv(1, socket.MSG_DONTWAIT) == OFFER
        return False

    def spawn_with_libraries(self) -> None:
        """It loads them while the first process serves."""
        self.close()
        if modules := self._modules():
            order = json.dumps({"modules": modules, "copy": str(self._site.copy)})
            self.process = self._spawn(FORK_SERVER_VARIABLE, order)

    def fork(self) -> Inmate | None:
        """None when the app has to be started afresh."""
        if self._line is not None:
            with contextlib.suppress(OSError, ValueError):
                self._line.settimeout(ANSWER_SECONDS)
                self._line.sendall(b".")
                return Inmate(self._jail, int(self._line.recv(32)))
        self.close()
        return None

    def close(self) -> None:
        """The next sweep ends its process."""
        if self._line is not None:
            self._line.close()
        self.process = self._line = None

    def _spawn(self, variable: str, order: str) -> Inmate:
        self._line, theirs = socket.socketpair()
        with theirs:
            return self._jail.spawn(
                self._stage.command,
                cwd=self._stage.cwd,
                env={**self._env, variable: order},
                stdin=theirs,
                stdout=self._output,
            )

    def _modules(self) -> list[str]:
        if not self._import_log.is_file():
            return []
        names = dict.fromkeys(self._import_log.read_text(errors="replace").split())
        # A bare name may be a failed attempt; a submodule shows that the package is there.
        if any(name.startswith(PATCHERS) for name in names):
            return []
        return [
            name
            for name in names
            if (name.partition(".")[0] in LIBRARIES or DJANGO.fullmatch(name))
            and not name.endswith("__main__")
        ]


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
