"""Calls back when the app imports a module, so that the probe never imports one for it."""

import contextlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_waiting: dict[str, list[Callable[[Any], None]]] = {}


def when_imported(module_name: str, callback: Callable[[Any], None]) -> None:
    """Call `callback(module)` once the module has run, or now if it has. Errors are swallowed."""
    if module_name in sys.modules:
        with contextlib.suppress(Exception):
            callback(sys.modules[module_name])
        return
    _waiting.setdefault(module_name, []).append(callback)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def as_import_machinery(function: F) -> F:
    """Tracebacks and warnings skip the import system's frames, which they know by file name."""
    name = "<frozen importlib._bootstrap_external>"
    function.__code__ = function.__code__.replace(co_filename=name)
    return function


class _Finder:
    def __init__(self) -> None:
        self._searching: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        # Other tools' finders also ask every finder in turn, this one included.
        if name not in _waiting or name in self._searching:
            return None
        self._searching.add(name)
        try:
            for finder in sys.meta_path:
                spec = (
                    finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                )
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = _NotifyingLoader(spec)  # type: ignore[assignment]
                    return spec
        finally:
            self._searching.discard(name)
        return None


class _NotifyingLoader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    @as_import_machinery
    def exec_module(self, module: ModuleType) -> None:
        if self._spec.loader is self:  # type: ignore[comparison-overlap]
            self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        for callback in _waiting.pop(self._spec.name, ()):
            with contextlib.suppress(Exception):
                callback(sys.modules.get(self._spec.name, module))


_FINDER = _Finder()
