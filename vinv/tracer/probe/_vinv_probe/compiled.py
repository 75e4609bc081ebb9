"""Rewrites and compiles a source file, through a cache kept apart from `__pycache__`."""

import contextlib
import functools
import marshal
import os
import sys
from hashlib import sha256, shake_128
from importlib.util import MAGIC_NUMBER
from io import FileIO
from types import CodeType
from typing import Any, NamedTuple

from . import config, layout

_SHAPING_MODULES = ("compiled", "expressions", "layout", "nodes", "redact", "rewrite")


class Compiled(NamedTuple):
    code: CodeType  # still with placeholders
    lines: list[int]
    symbols: list[list[Any]]
    openings: dict[int, int]


def source_hash(source: bytes) -> str:
    return sha256(source).hexdigest()[:32]


def file_id(path: str, source: bytes) -> int:
    digest = sha256(os.fsencode(path) + b"\0" + source).digest()
    return int.from_bytes(digest[:8], "big") >> layout.FILE_SHIFT + 1


def compile_traced(source: bytes, filename: str, path: str, native: bool) -> Compiled:
    """`native` says that the code is for the C recorder."""
    feedback = config.feedback_socket is not None
    unplaced = "coverage" in sys.modules or sys.gettrace() is not None
    variant = repr((path, feedback, unplaced, native, sys.flags.optimize, MAGIC_NUMBER)).encode()
    entry = _CacheEntry(variant, source) if config.cache_dir else None
    compiled = entry.load() if entry else None
    if compiled is None:
        import ast

        from .rewrite import Rewriter

        tree = ast.parse(source, filename)
        rewriter = Rewriter(
            file_id(path, source), feedback=feedback, unplaced=unplaced, native=native
        )
        rewriter.module(tree)
        code = compile(tree, filename, "exec", dont_inherit=True)
        compiled = Compiled(code, sorted(rewriter.lines), rewriter.symbols, rewriter.openings)
        if entry:
            entry.store(compiled)
    return compiled


class _CacheEntry:
    """One file per module and variant, so an edit replaces the old bytecode.

    Bytecode holds any password that is written in the source. So the entry is encrypted with a
    key made from that source, and tells nothing to a reader who does not have it already.
    """

    def __init__(self, variant: bytes, source: bytes) -> None:
        self._path = f"{config.cache_dir}/{sha256(variant).hexdigest()[:32]}.bytecode"
        self._key = sha256(_rewriter_version() + variant + source).digest()

    def load(self) -> Compiled | None:
        try:
            with FileIO(self._path) as file:
                stored = file.readall()
        except OSError:
            return None
        check, data = stored[:32], stored[32:]
        if check != sha256(self._key + data).digest():
            return None
        return Compiled(*marshal.loads(self._cipher(data)))

    def store(self, compiled: Compiled) -> None:
        data = self._cipher(marshal.dumps(tuple(compiled)))
        unfinished = f"{self._path}.{os.getpid()}"
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
            with FileIO(unfinished, "w") as file:
                file.write(sha256(self._key + data).digest() + data)
            os.replace(unfinished, self._path)

    def _cipher(self, data: bytes) -> bytes:
        stream = shake_128(self._key).digest(len(data))
        mixed = int.from_bytes(data, "little") ^ int.from_bytes(stream, "little")
        return mixed.to_bytes(len(data), "little")


@functools.cache
def _rewriter_version() -> bytes:
    digest = sha256()
    for name in _SHAPING_MODULES:
        with FileIO(f"{os.path.dirname(__file__)}/{name}.py") as file:
            digest.update(file.readall())
    return digest.digest()
