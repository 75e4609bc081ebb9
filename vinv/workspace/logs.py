from pathlib import Path

import structlog

from vinv.workspace.layout import Workspace

MAX_LOG_BYTES = 5_000_000


def log_file(workspace: Workspace, name: str) -> Path:
    return workspace.logs / f"{name}.log"


def log_to_file(workspace: Workspace, name: str) -> None:
    """Send this process's logs to `.vinv/logs/NAME.log`, one JSON object a line."""
    path = log_file(workspace, name)
    if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
        path.replace(path.with_suffix(".log.1"))
    structlog.configure(
        processors=[
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.add_log_level,
            structlog.processors.format_exc_info,  # no local variables: they may hold credentials
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=structlog.WriteLoggerFactory(path.open("a", encoding="utf-8")),
    )
