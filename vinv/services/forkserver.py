"""Restarts a Python app from a process that has its frameworks loaded already.

Only libraries that do not depend on the app's settings or on import order are loaded early, and
only those that the app's first process was seen to import.
"""

import contextlib
import json
import re
import socket
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from vinv.sandbox.guest._vinv_guest import FORK_SERVER_VARIABLE, IMPORT_LOG_VARIABLE
from vinv.sandbox.jail import Inmate, Jail, Stream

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
PATCHERS = frozenset({"gevent", "eventlet", "ddtrace", "newrelic"})
ANSWER_SECONDS = 30.0


class ForkServer:
    def __init__(self, jail: Jail, import_log: Path) -> None:
        self.process: Inmate | None = None
        self._jail, self._import_log = jail, import_log
        self._line: socket.socket | None = None
        self._usable = sys.platform == "linux"  # macOS's system libraries do not survive a fork.

    def observing(self, env: Mapping[str, str]) -> dict[str, str]:
        """The environment for the app's first process."""
        return {**env, IMPORT_LOG_VARIABLE: str(self._import_log)}

    def fork(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], output: Stream, copy: Path
    ) -> Inmate | None:
        """None when the app has to be started afresh."""
        if self._usable and self._line is None and (modules := self._modules()):
            order = json.dumps({"modules": modules, "copy": str(copy)})
            self._line, theirs = socket.socketpair()
            with theirs:
                env = {**env, FORK_SERVER_VARIABLE: order}
                self.process = self._jail.spawn(
                    command, cwd=cwd, env=env, stdin=theirs, stdout=output
                )
        if self._line is not None:
            with contextlib.suppress(OSError, ValueError):
                self._line.settimeout(ANSWER_SECONDS)
                self._line.sendall(b".")
                return Inmate(self._jail, int(self._line.recv(32)))
        self.close()
        return None

    def _modules(self) -> list[str]:
        if not self._import_log.is_file():
            return []
        names = dict.fromkeys(self._import_log.read_text(errors="replace").split())
        if not PATCHERS.isdisjoint(names):
            return []
        return [
            name
            for name in names
            if (name.partition(".")[0] in LIBRARIES or DJANGO.fullmatch(name))
            and not name.endswith("__main__")
        ]

    def close(self) -> None:
        """For good. The next sweep ends its process."""
        self._usable, self.process = False, None
        if self._line is not None:
            self._line.close()
            self._line = None
