"""The project's files as discovery reads them. Paths here are relative to the repo."""

import ast
import configparser
import os
import re
import warnings
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from vinv.workspace.files import project_files
from vinv.workspace.settings import read_toml

TOP = Path()
MAX_SOURCE_BYTES = 1_000_000
MAX_LOCK_BYTES = 50_000_000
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
_EXAMPLE = re.compile(
    r"(alembic|config|secrets|settings)"
    r"(?:[._-](?:example|sample)(\.\w+)|(\.\w+)\.(?:dist|example|sample))"
)
# The project's Python may be newer than vinv's. None of these forms matters to discovery.
_NEWER_SYNTAX = (
    (re.compile(r"^(\s*except\*? )([\w.]+(?:, *[\w.]+)+):", re.M), r"\1(\2):"),
    (re.compile(r"^(\s*(?:async def|def|class) \w+)\[.*?\](?=[(:])", re.M), r"\1"),
    (re.compile(r"^(\s*)type (\w+)(?:\[.*?\])? =", re.M), r"\1\2 ="),
)


class Repo:
    def __init__(self, root: Path, home: Path | None = None) -> None:
        """`root` may hold another version of the repo at `home`, where its environments are."""
        self.root, self.home = root, home or root
        self.files = [file.relative_to(root) for file in project_files(root)]
        # Large repos ask these tens of thousands of times.
        self._listing = cache(self._list)
        self.project_of = cache(self._project_of)
        self.module_file = cache(self._module_file)
        self.module_at = cache(self._module_at)
        self._search_path = cache(self._import_folders)
        self.stand_ins = self._find_stand_ins()
        self._texts: dict[Path, str] = {}
        self._trees: dict[Path, ast.Module] = {}
        self._documents: dict[Path, dict[str, Any]] = {}

    def _find_stand_ins(self) -> dict[Path, Path]:
        """`config.example.py` for a `config.py` that the README would have you make from it."""
        named = ((_EXAMPLE.fullmatch(file.name), file) for file in self.files)
        pairs = {file.with_name(n[1] + (n[2] or n[3])): file for n, file in named if n}
        return {real: example for real, example in pairs.items() if not self.has(real)}

    @cached_property
    def sources(self) -> list[Path]:
        return [file for file in self.files if file.suffixes == [".py"]]

    def has(self, path: Path) -> bool:
        """Looks at the disk, because settings such as `.env` are usually git-ignored."""
        return os.path.exists(self.root / path)

    def has_file(self, path: Path) -> bool:
        return path in self.stand_ins or os.path.isfile(self.root / path)

    def inside(self, folder: Path, written: str) -> Path | None:
        """Where a path written in `folder` leads, unless that is out of the repo."""
        path = Path(os.path.normpath(self.root / folder / written))
        return path.relative_to(self.root) if path.is_relative_to(self.root) else None

    def text(self, file: Path) -> str:
        """Empty for a file that is missing, unreadable or too large to be written by hand."""
        if file not in self._texts:
            self._texts[file] = _read_source(self.root / self.stand_ins.get(file, file))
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

    def _project_of(self, folder: Path) -> Path:
        """The nearest folder, from this one up, that declares dependencies."""
        for candidate in upward(folder):
            if not self._listing(candidate).isdisjoint(PROJECT_MARKERS):
                return candidate
        return TOP

    def _module_file(self, module: str, near: Path) -> Path | None:
        """The project's file for a dotted name, as imported by code in the folder `near`."""
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", module):
            return None
        parts = module.split(".")
        for folder, names in self._search_path(near):
            if parts[0] in names and (found := self.module_at(folder.joinpath(*parts))):
                return found
        return None

    def _import_folders(self, near: Path) -> list[tuple[Path, set[str]]]:
        """With the names in each. A package's own folder is rarely on the path: it comes last."""
        above = sorted(upward(near), key=lambda folder: "__init__.py" in self._listing(folder))
        folders = (base for folder in above for base in (folder, folder / "src"))
        return [(f, {name.removesuffix(".py") for name in self._listing(f)}) for f in folders]

    def _module_at(self, stem: Path) -> Path | None:
        beside = self._listing(stem.parent)
        if (stem.name in beside or stem == TOP) and "__init__.py" in self._listing(stem):
            return stem / "__init__.py"
        return stem.parent / f"{stem.name}.py" if f"{stem.name}.py" in beside else None

    def _list(self, folder: Path) -> frozenset[str]:
        made = (real.name for real in self.stand_ins if real.parent == folder)
        try:
            return frozenset((*os.listdir(self.root / folder), *made))
        except OSError:
            return frozenset()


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
        limit = MAX_LOCK_BYTES if file.suffix == ".lock" else MAX_SOURCE_BYTES
        if not file.is_file() or file.stat().st_size > limit:
            return ""
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
