"""Notices that a dependency's parameters have changed since an earlier campaign."""

import contextlib
import threading
from collections.abc import Mapping, MutableMapping

import msgspec

from vinv.messages.base import Record

_NOTE = "environment"
_MOST_SIGNATURES = 2000


class _Known(Record):
    signatures: dict[str, str] = {}
    version: int = 1


class Drift:
    def __init__(self, notes: MutableMapping[str, str]) -> None:
        self._notes, self._lock = notes, threading.Lock()
        self._known: dict[str, str] = {}
        with contextlib.suppress(msgspec.DecodeError):  # none yet
            self._known = msgspec.json.decode(notes.get(_NOTE, ""), type=_Known).signatures

    def advice(self, caller: str, signatures: Mapping[str, str]) -> list[str]:
        """Each change is told once: today's signature becomes the known one."""
        with self._lock:
            known = self._known
            told = [
                f"signature-drift: {caller} calls {name}, which took ({known[name]})"
                f" and now takes ({today})."
                for name, today in signatures.items()
                if known.get(name, today) != today
            ]
            if any(known.get(name) != today for name, today in signatures.items()):
                self._known = dict(list({**known, **signatures}.items())[-_MOST_SIGNATURES:])
                self._notes[_NOTE] = msgspec.json.encode(_Known(self._known)).decode()
            return told
