"""Gives the import system rewritten code for the user's own modules.

It takes over `SourceFileLoader.get_code` rather than adding a finder, so editable installs,
`python -m` and modules loaded by path are all covered, and `__loader__` stays what it was.
"""

import sys
from importlib.machinery import SourceFileLoader
from io import FileIO
from types import CodeType, ModuleType
from typing import Any

from . import compiled, frames, imports, layout, paths, recorder
from .observer import OBSERVER

_announced: set[tuple[int, str]] = set()


def install() -> None:
    plain_code, plain_compile = SourceFileLoader.get_code, SourceFileLoader.source_to_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        # A subclass that compiles in its own way, such as a type checker's, is left to it.
        if type(self).source_to_code is plain_compile and fullname == self.name:
            code = traced_code(self.path, fullname)
            if code is not None:
                return code
        return plain_code(self, fullname)

    SourceFileLoader.get_code = imports.as_import_machinery(get_code)  # type: ignore[method-assign,assignment]
    imports.when_imported("runpy", _trace_run_path)


def traced_code(filename: str, imported_as: str | None = None) -> CodeType | None:
    """None means: use the original. That also leaves syntax errors for Python to report."""
    try:
        path = paths.user_path(filename)
        if path is None:
            return None
        with FileIO(filename) as file:
            source = file.readall()
        # Pony turns the bytecode of the user's lambdas and generator expressions into SQL.
        if b"pony.orm" in source or "pony.orm" in sys.modules:
            return None
        unit = compiled.compile_traced(source, filename, path, recorder.NATIVE)
        _announce(unit, path, paths.module_name(path, imported_as), source)
        return bind(unit.code, filename, _objects(unit))
    except Exception:
        return None


def bind(code: CodeType, filename: str, objects: dict[bytes, object]) -> CodeType:
    def bound(constant: Any) -> object:
        if type(constant) is CodeType:
            return bind(constant, filename, objects)
        if type(constant) is not bytes:
            return constant
        if constant.startswith(layout.HIT):
            return recorder.core.Line(int(constant[len(layout.HIT) :]))
        return objects.get(constant, constant)

    return code.replace(co_consts=tuple(map(bound, code.co_consts)), co_filename=filename)


def _objects(unit: compiled.Compiled) -> dict[bytes, object]:
    objects: dict[bytes, object] = {layout.NOW: recorder.now, layout.OBSERVER: OBSERVER}
    for index, (symbol, *_, kind) in enumerate(unit.symbols):
        site = recorder.core.Site(symbol, kind != "function", unit.openings.get(symbol, 0))
        objects[layout.site_placeholder(index)] = site
    return objects


def _announce(unit: compiled.Compiled, path: str, module: str, source: bytes) -> None:
    file_id = compiled.file_id(path, source)
    if (file_id, module) in _announced:
        return
    _announced.add((file_id, module))
    for symbol, name, line, *_ in unit.symbols:
        frames.symbol_names[symbol] = f"{module}.{name}"
        frames.definition_lines[symbol] = line
    digest = compiled.source_hash(source)
    recorder.announce(["SourceFile", file_id, path, module, digest, unit.lines, unit.symbols])


def _trace_run_path(runpy: ModuleType) -> None:
    """`multiprocessing` loads the main script into spawned children this way."""
    plain = runpy._get_code_from_file

    def get_code_from_file(*arguments: Any) -> Any:
        found = plain(*arguments)
        if type(found) is tuple:  # with the file's name, in older releases
            return traced_code(found[0].co_filename) or found[0], found[1]
        return traced_code(found.co_filename) or found

    runpy._get_code_from_file = get_code_from_file  # type: ignore[attr-defined]
