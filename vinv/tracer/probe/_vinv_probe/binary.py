"""Finds the C recorder, for the probe and for vinv to say which recorder is in use."""

import importlib
from types import ModuleType

INTERFACE = 3  # as `vinv/tracer/native/module.c` has it


def load() -> ModuleType | None:
    try:
        native = importlib.import_module("._native", __package__)
    except ImportError:
        return None
    # An editable install keeps its old binary until it is built again.
    return native if getattr(native, "INTERFACE", None) == INTERFACE else None
