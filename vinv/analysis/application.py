"""The application's own code, including what no traced process ever loaded."""

import contextlib
import re
from collections.abc import Container
from pathlib import PurePosixPath

import msgspec

from vinv import __version__
from vinv.messages.tracing import SourceFile
from vinv.tracer.source import executable
from vinv.workspace.files import project_files
from vinv.workspace.layout import Workspace

_TEST = re.compile(r"(^|/)(tests?/|(conftest|tests?|test_[^/]*|[^/]*_tests?)\.py$)")
_MIGRATION = re.compile(r"(^|/)(migrations|alembic)/")
_ACCESSORY_FOLDERS = frozenset(
    {"bench", "benchmarks", "build", "doc", "docs", "example", "examples", "scripts"}
)
_ACCESSORY_FILES = frozenset({"setup.py", "noxfile.py", "manage.py"})


class _Outline(msgspec.Struct, array_like=True):
    stamp: tuple[str, int, int]
    file: SourceFile | None  # None if it does not parse


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_application(path: str) -> bool:
    return not is_test(path) and not _MIGRATION.search(path)


def unloaded_files(workspace: Workspace, loaded: Container[str]) -> list[SourceFile]:
    """Parsing a large repo takes seconds, so each file's outline is cached."""
    cache = workspace.cache / "outlines.msgpack"
    try:
        outlines = msgspec.msgpack.decode(cache.read_bytes(), type=dict[bytes, _Outline])
    except (OSError, msgspec.DecodeError):
        outlines = {}
    files, parsed = [], False
    for path in project_files(workspace.root):
        relative = str(path)[len(str(workspace.root)) + 1 :]
        if relative in loaded or not _would_count(relative):
            continue
        with contextlib.suppress(OSError):
            status = path.stat()
            key, stamp = bytes(path), (__version__, status.st_mtime_ns, status.st_size)
            if key not in outlines or outlines[key].stamp != stamp:
                outlines[key], parsed = _Outline(stamp, executable(workspace.root, path)), True
            if file := outlines[key].file:
                files.append(file)
    if parsed and workspace.state.is_dir():
        with contextlib.suppress(OSError):  # a torn or missing cache only costs time
            workspace.cache.mkdir(exist_ok=True)
            cache.write_bytes(msgspec.msgpack.encode(outlines))
    return files


def _would_count(relative: str) -> bool:
    """Build scripts, docs and examples count as the application only once they have run."""
    if not relative.endswith(".py") or not relative.isprintable() or not is_application(relative):
        return False
    return not is_accessory(relative)


def is_accessory(relative: str) -> bool:
    path = PurePosixPath(relative)
    top = path.parts[0]
    return top in _ACCESSORY_FOLDERS or top.startswith(".") or path.name in _ACCESSORY_FILES
