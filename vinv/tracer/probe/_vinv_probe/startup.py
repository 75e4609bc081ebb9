"""Turns the probe on. A part that fails is left out; the others carry on."""

import atexit
import contextlib
import importlib
import sys

_PARTS = ("loader", "follow", "network", "crashes", "spans", "logs", "tests", "web", "script")


def install() -> None:
    atexit.register(_outlive_shutdown)
    for part in _PARTS:
        with contextlib.suppress(Exception):
            importlib.import_module(f".{part}", __package__).install()


def _outlive_shutdown() -> None:
    """Python empties the modules in `sys.modules`, while the app's finalizers still call us."""
    for name in [name for name in list(sys.modules) if name.startswith(f"{__package__}.")]:
        del sys.modules[name]
