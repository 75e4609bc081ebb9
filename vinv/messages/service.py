"""A running service."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.plan import Credential


class ServiceAccess(Record):
    """How to reach a service. Stays valid across resets. Holds secrets: never store or log it."""

    name: str
    port: int
    host: str = "127.0.0.1"
    tls: bool = False
    base_path: str = ""
    source_root: str | None = None  # the copy that runs
    dial_socket: str | None = None  # hands out sockets that belong to the jail's network
    feedback_socket: str | None = None  # the exerciser listens here; None when untraced
    isolation: str = "none"
    credentials: tuple[Credential, ...] = ()
    openapi: str | None = None
    secrets: tuple[str, ...] = ()  # exact values that must never be stored or shown
    prepared: bool = True  # False if vinv ran no step to set up its data, or one failed


class AppExit(Record):
    """How the app's process ended when nobody in vinv had asked it to."""

    code: int  # negative for a signal
    output: str = ""  # its last lines, redacted
    server: str = ""  # the throwaway server that ended, if it was not the app itself


class ServiceReport(Record):
    name: str
    state: Literal["served", "failed", "skipped"]
    reason: str | None = None
    isolation: str = "none"
    limits: tuple[str, ...] = ()  # what the tier cannot stop, and what the run could not reach
