"""What the probe could report about a file, whether or not anything has imported it."""

import ast
import warnings
from pathlib import Path

import msgspec

from vinv.messages.tracing import SourceFile, Symbol
from vinv.tracer.probe._vinv_probe import compiled, paths
from vinv.tracer.probe._vinv_probe.compiled import source_hash
from vinv.tracer.probe._vinv_probe.rewrite import Rewriter

__all__ = ["executable", "source_hash"]

MAX_BYTES = 1_000_000  # a syntax tree takes a few hundred times the memory of its source


def executable(root: Path, path: Path) -> SourceFile | None:
    """The event that loading `path` would write, with the module named after the path.

    None if it is not the user's own source, is too large, or this Python cannot parse it.
    """
    relative = paths.relative_source(str(root.resolve()), str(root / path))
    if relative is None:
        return None
    try:
        if (root / path).stat().st_size > MAX_BYTES:
            return None
        source = (root / path).read_bytes()
        file_id = compiled.file_id(relative, source)
        rewriter = Rewriter(file_id, feedback=False)
        with warnings.catch_warnings(action="ignore"):
            rewriter.module(ast.parse(source))
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
        return None
    return SourceFile(
        id=file_id,
        path=relative,
        module=paths.module_name(relative),
        source_hash=source_hash(source),
        lines=tuple(sorted(rewriter.lines)),
        symbols=msgspec.convert(rewriter.symbols, tuple[Symbol, ...]),
    )
