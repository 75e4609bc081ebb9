"""Turns the probe on. A part that fails is left out; the others carry on."""

import contextlib
import importlib

_PARTS = ("loader", "follow", "network", "crashes", "spans", "logs", "tests", "web", "script")


def install() -> None:
    for part in _PARTS:
        with contextlib.suppress(Exception):
            importlib.import_module(f".{part}", __package__).install()
