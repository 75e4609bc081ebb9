"""Loads into the fork server the well-known libraries that the app was seen to import after it."""

from __future__ import annotations

import contextlib
import re
import sys
from typing import Any

from .paths import LIBRARIES

# These patch other libraries, and must come before them. Some patch `fork` too.
PATCHERS = ("gevent.", "eventlet.", "ddtrace.", "newrelic.")


class Libraries:
    def __init__(self, log: str, pattern: str, copy: str) -> None:
        """Each process notes in `log` what it imports, of the modules that `pattern` matches."""
        self._log, self._is_known, self._copy = log, re.compile(pattern).fullmatch, copy
        self._tried: set[str] = set()
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name not in self._tried and (self._is_known(name) or name.startswith(PATCHERS)):
            with contextlib.suppress(OSError, ValueError), open(self._log, "a") as log:
                log.write(name + "\n")

    def are_settled(self) -> bool:
        """None is patched, or halfway through its own import where another could see it so."""
        return not any(
            name.startswith(PATCHERS) or (self._is_known(name) and _is_being_imported(module))
            for name, module in sys.modules.copy().items()
        )

    def preload(self) -> bool:
        """False if that failed, or ran the project's code: this process is then of no use."""
        names = self._logged()
        # A bare name may be a failed attempt; a submodule shows that the package is there.
        if any(name.startswith(PATCHERS) for name in names):
            return True
        before = set(sys.modules)
        for name in names:
            if name not in before and name not in self._tried:
                self._tried.add(name)
                try:
                    __import__(name)
                except ImportError:  # The app's own attempt was optional too.
                    continue
                except Exception:
                    return False
        return not any(self._is_the_projects(sys.modules[n]) for n in set(sys.modules) - before)

    def _logged(self) -> list[str]:
        with contextlib.suppress(OSError), open(self._log, errors="replace") as log:
            return log.read().split()
        return []

    def _is_the_projects(self, module: object) -> bool:
        file = str(_attribute(module, "__file__"))
        return file.startswith(self._copy + "/") and not file.startswith(LIBRARIES)


def _is_being_imported(module: object) -> bool:
    return getattr(_attribute(module, "__spec__"), "_initializing", False)


def _attribute(module: object, name: str) -> Any:
    """Without waking a lazy module."""
    with contextlib.suppress(AttributeError):
        return object.__getattribute__(module, "__dict__").get(name)
    return None
