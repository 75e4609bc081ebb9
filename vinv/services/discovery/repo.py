"""The project's files as discovery reads them. Paths here are relative to the repo."""

import ast
import configparser
import os
import re
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from vinv.workspace.files import project_files
from vinv.workspace.settings import read_toml

TOP = Path()
MAX_SOURCE_BYTES = 1_000_000
MAX_SYNTAX_REPAIRS = 20
PROJECT_MARKERS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "requirements",
    "Pipfile",
    "environment.yml",
)
_TEST_FOLDER = re.compile(r"tests?|testing|e2e|fixtures|.*[_-]tests|tests?[_-].*", re.I)
_TEST_FILE = re.compile(r"test_.*|.*_tests?|tests|conftest")
_SAMPLE_FOLDER = re.compile(
    r"docs?(_src)?|examples?|samples?|demos?|bench(marks?)?|scripts|tools|vendor|third_party"
    r"|build|\..+|\{\{.*",
    re.I,
)
# The project's Python may be newer than vinv's. None of these forms matters to discovery.
_NEWER_SYNTAX = (
    (re.compile(r"^(\s*except\*? )([\w.]+(?:, *[\w.]+)+):", re.M), r"\1(\2):"),
    (re.compile(r"^(\s*(?:async def|def|class) \w+)\[.*?\](?=[(:])", re.M), r"\1"),
    (re.compile(r"^(\s*)type (\w+)(?:\[.*?\])? =", re.M), r"\1\2 ="),
)


class Repo:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = [file.relative_to(root) for file in project_files(root)]
        self._texts: dict[Path, str] = {}
        self._trees: dict[Path, ast.Module] = {}
        self._documents: dict[Path, dict[str, Any]] = {}
        self._modules: dict[tuple[Path, str], Path | None] = {}

    @cached_property
    def sources(self) -> list[Path]:
        return [file for file in self.files if file.suffix == ".py"]

    def has(self, path: Path) -> bool:
        """Looks at the disk, because settings such as `.env` are usually git-ignored."""
        return os.path.exists(self.root / path)

    def has_file(self, path: Path) -> bool:
        return os.path.isfile(self.root / path)

    def inside(self, folder: Path, written: str) -> Path | None:
        """Where a path written in `folder` leads, unless that is out of the repo."""
        path = Path(os.path.normpath(self.root / folder / written))
        return path.relative_to(self.root) if path.is_relative_to(self.root) else None

    def text(self, file: Path) -> str:
        """Empty for a file that is missing, unreadable or too large to be written by hand."""
        if file not in self._texts:
            self._texts[file] = _read_source(self.root / file)
        return self._texts[file]

    def tree(self, file: Path) -> ast.Module:
        if file not in self._trees:
            self._trees[file] = parse_leniently(self.text(file))
        return self._trees[file]

    def toml(self, file: Path, *keys: str) -> dict[str, Any]:
        """The table at `keys`, or an empty one."""
        if file not in self._documents:
            self._documents[file] = read_toml(self.root / file) if self.has_file(file) else {}
        table: Any = self._documents[file]
        for key in keys:
            table = table.get(key) if isinstance(table, dict) else None
        return table if isinstance(table, dict) else {}

    def ini(self, file: Path, section: str) -> dict[str, str]:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(self.text(file))
        except configparser.Error:
            return {}
        return dict(parser[section]) if parser.has_section(section) else {}

    def project_of(self, folder: Path) -> Path:
        """The nearest folder, from this one up, that declares dependencies."""
        for candidate in upward(folder):
            if any(self.has(candidate / marker) for marker in PROJECT_MARKERS):
                return candidate
        return TOP

    def module_file(self, module: str, near: Path) -> Path | None:
        """The project's file for a dotted name, as imported by code in the folder `near`."""
        if (near, module) not in self._modules:
            self._modules[near, module] = self._find_module(module, near)
        return self._modules[near, module]

    def _find_module(self, module: str, near: Path) -> Path | None:
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", module):
            return None
        # A package's own folder is rarely on the path, so it is tried last.
        folders = sorted(upward(near), key=lambda folder: self.has(folder / "__init__.py"))
        for folder in folders:
            for base in (folder, folder / "src"):
                if found := self.module_at(base.joinpath(*module.split("."))):
                    return found
        return None

    def module_at(self, stem: Path) -> Path | None:
        files = (stem / "__init__.py", stem.parent / f"{stem.name}.py")
        return next((file for file in files if self.has_file(file)), None)


def upward(folder: Path) -> Iterator[Path]:
    yield folder
    yield from folder.parents


def remoteness(file: Path) -> int:
    """0 for the product's code, 1 for its examples, docs and tools, 2 for its tests."""
    folders = file.parts[:-1]
    if _TEST_FILE.fullmatch(file.stem) or any(map(_TEST_FOLDER.fullmatch, folders)):
        return 2
    return int(any(map(_SAMPLE_FOLDER.fullmatch, folders)))


def parse_leniently(source: str) -> ast.Module:
    """As much of a module as vinv's own Python can parse, on the same line numbers."""
    for attempt in range(MAX_SYNTAX_REPAIRS):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(source)
        except SyntaxError as error:
            source = _drop_line(source, error.lineno or 1) if attempt else _as_older_syntax(source)
        except (ValueError, RecursionError, MemoryError):
            break
    return ast.Module(body=[], type_ignores=[])


def _as_older_syntax(source: str) -> str:
    for pattern, replacement in _NEWER_SYNTAX:
        source = pattern.sub(replacement, source)
    return source


def _drop_line(source: str, number: int) -> str:
    lines = source.split("\n")
    index = min(number, len(lines)) - 1
    code = lines[index].strip()
    indent = lines[index][: len(lines[index]) - len(lines[index].lstrip())]
    stand_in = "if _:" if code.endswith(":") else "_," if code.endswith(",") else "_"
    lines[index] = "" if code == stand_in else indent + stand_in
    return "\n".join(lines)


def _read_source(file: Path) -> str:
    try:
        if not file.is_file() or file.stat().st_size > MAX_SOURCE_BYTES:
            return ""
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
