"""Makes any Python in a jail load `_vinv_guest`."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from vinv.messages.base import Record
from vinv.sandbox.guest._vinv_guest import SETTINGS_VARIABLE

GUEST_DIR = Path(__file__).resolve().parent / "guest"


class Move(Record, array_like=True):
    """A server expected at `host:port` that is really on loopback, at `to`."""

    host: str
    port: int
    to: int


class GuestSettings(Record):
    original: str  # the repo
    copy: str  # as the jail sees it
    bytecode: str
    moves: tuple[Move, ...] = ()
    disposable: tuple[Move, ...] = ()  # the user's own throwaway servers
    postgres: int | None = None  # the port that every other libpq connection is sent to
    guard_drivers: bool = False  # the tier cannot stop native code from connecting
    writable: tuple[str, ...] = ()  # given only when the guest must do the containing itself
    ports: tuple[int, ...] = ()
    quick_passwords: bool = False  # new password hashes get the least work factor
    discreet: bool = False  # once loaded, the guest removes every sign of vinv that it can


def with_guest(env: Mapping[str, str], settings: GuestSettings) -> dict[str, str]:
    return {
        **env,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(GUEST_DIR), env.get("PYTHONPATH")])),
        # Until the guest has said where bytecode goes, none may land in the user's environment.
        "PYTHONDONTWRITEBYTECODE": "1",
        SETTINGS_VARIABLE: json.dumps(msgspec.to_builtins(settings)),
    }
