import os
from contextlib import suppress
from pathlib import Path

import structlog

from vinv.workspace.layout import Workspace

MAX_LOG_BYTES = 5_000_000


def log_file(workspace: Workspace, name: str) -> Path:
    return workspace.logs / f"{name}.log"


def log_to_file(workspace: Workspace, name: str) -> None:
    """Send this process's logs to `.vinv/logs/NAME.log`, one JSON object a line."""
    logger = _FileLogger(log_file(workspace, name))
    structlog.configure(
        processors=[
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.add_log_level,
            structlog.processors.format_exc_info,  # no local variables: they may hold credentials
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda *names: logger,
    )


class _FileLogger:
    """Drops a line that the disk has no room for: a supervisor must outlive that."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def info(self, line: str) -> None:
        with suppress(OSError), self._path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
            if file.tell() > MAX_LOG_BYTES:
                os.replace(self._path, self._path.with_suffix(".log.1"))

    debug = warning = error = exception = critical = info
