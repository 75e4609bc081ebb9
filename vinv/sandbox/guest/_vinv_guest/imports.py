"""Adjusts a library as soon as it has been imported, before anything can take a name from it."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Mapping
from typing import Any

Adjust = Callable[[Any], None]  # given the module


def after_import(adjustments: Mapping[str, Adjust]) -> None:
    sys.meta_path.insert(0, _Finder(adjustments))
    for name in adjustments.keys() & sys.modules.keys():
        adjustments[name](sys.modules[name])


class _Finder:
    def __init__(self, adjustments: Mapping[str, Adjust]) -> None:
        self._adjustments = adjustments
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name not in self._adjustments or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._finding.discard(name)
        if spec is not None and spec.origin is not None:
            execute = spec.loader.exec_module

            def execute_and_adjust(module: Any) -> None:
                execute(module)
                self._adjustments[name](module)

            spec.loader.exec_module = execute_and_adjust
        return spec
