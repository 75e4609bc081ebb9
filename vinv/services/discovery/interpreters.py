"""Find a project's own interpreter. Environments are read, never run: `.pth` files are code."""

import base64
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from vinv.messages.errors import VinvError
from vinv.services.discovery.repo import Repo, upward
from vinv.services.discovery.requirements import read_requirements
from vinv.workspace.files import is_environment

OLDEST_PYTHON = (3, 10)


@dataclass(frozen=True)
class Interpreter:
    python: Path
    evidence: str
    promised: frozenset[str] = frozenset()  # what an environment will hold once it is built

    @property
    def prefix(self) -> Path:
        return self.python.parent.parent

    @cached_property
    def sites(self) -> list[Path]:
        """The folders that it imports third-party code from."""
        prefixes = [self.prefix]
        config = _read(self.prefix / "pyvenv.cfg")
        home = re.search(r"^home\s*=\s*(.+)", config, re.M)
        if home and re.search(r"include-system-site-packages\s*=\s*true", config):
            prefixes.append(Path(home[1]).parent)
        sites = [site for prefix in prefixes for site in prefix.glob("lib/python3*/*-packages")]
        return sites + [path for site in sites for path in _linked_folders(site)]

    @cached_property
    def version(self) -> tuple[int, ...] | None:
        folders = sorted(self.prefix.glob("lib/python3.*"))
        found = re.match(r"python3\.(\d+)", folders[-1].name) if folders else None
        return (3, int(found[1])) if found else None

    @cached_property
    def _names(self) -> frozenset[str]:
        entries = (entry for site in self.sites if site.is_dir() for entry in os.listdir(site))
        names = (re.sub(r"-.*|\.py$|\.egg-link$", "", entry) for entry in entries)
        return self.promised | {canonicalize_name(name) for name in names}

    def has(self, *packages: str) -> bool:
        """Whether any of these modules or distributions is installed."""
        return any(canonicalize_name(package) in self._names for package in packages)


def named_interpreter(repo: Repo, written: str) -> Interpreter:
    """The one in the settings: an interpreter, an environment's folder, or a name on PATH."""
    path = Path(os.path.abspath(repo.home / os.path.expanduser(written)))
    path = path / "bin/python" if path.is_dir() else path
    found = shutil.which(path) or ("/" not in written and shutil.which(written))
    if not found:
        raise VinvError(
            f"`python` is set to `{written}`, which is not an interpreter.",
            "Name one, such as `.venv/bin/python`, or remove the key.",
        )
    return Interpreter(Path(found), "set in vinv's settings")


def find_interpreter(repo: Repo, folder: Path, framework: str) -> Interpreter | None:
    """An environment tied to the project, if it has the framework; else one that has everything."""
    project = repo.project_of(folder)
    tied = []
    for candidate in _usable(_tied_environments(repo, folder, project)):
        if candidate.has(framework) or framework in ("", "asgi", "wsgi"):
            return candidate
        tied.append(candidate)  # the project may carry its own copy of the framework
    needed = read_requirements(repo, project).names
    for candidate in (*tied, *_usable(_ambient_environments(repo))):
        if needed and all(map(candidate.has, needed)):
            return candidate
    return None


def _usable(environments: Iterator[tuple[Path, str]]) -> Iterator[Interpreter]:
    for prefix, evidence in environments:
        pythons = (prefix / "bin" / name for name in ("python", "python3"))
        if python := next(filter(os.path.exists, pythons), None):
            found = Interpreter(python, evidence)
            if (found.version or OLDEST_PYTHON) >= OLDEST_PYTHON:
                yield found


def _tied_environments(repo: Repo, folder: Path, project: Path) -> Iterator[tuple[Path, str]]:
    home, place = Path.home(), repo.home / project
    if named := os.environ.get("UV_PROJECT_ENVIRONMENT"):
        yield place / named, "UV_PROJECT_ENVIRONMENT"
    for above in upward(folder):
        children = sorted((repo.home / above).glob("*"), key=_usual_names_first)
        for child in filter(is_environment, children):
            yield child, f"the environment {child.relative_to(repo.home)}"
    digest = hashlib.sha256(os.fsencode(place.resolve())).digest()
    tag = base64.urlsafe_b64encode(digest).decode()[:8]
    for store in _poetry_stores(home):
        for prefix in sorted(store.glob(f"*-{tag}-py*"), reverse=True):
            yield prefix, "Poetry's environment for this folder"
    stores = (
        os.environ.get("WORKON_HOME"),
        home / ".local/share/virtualenvs",
        home / ".virtualenvs",
    )
    for marker in (m for store in stores if store for m in Path(store).glob("*/.project")):
        if _read(marker).strip() == str(place):
            yield marker.parent, "the environment that Pipenv or virtualenvwrapper ties to it"
    for above in upward(folder):
        yield from _named_environments(repo, above, home)


def _named_environments(repo: Repo, folder: Path, home: Path) -> Iterator[tuple[Path, str]]:
    for file in (folder / "environment.yml", folder / "environment.yaml"):
        if name := re.search(r"""^name:\s*["']?([\w.-]+)""", repo.text(file), re.M):
            for prefix in map(Path, _read(home / ".conda/environments.txt").splitlines()):
                if prefix.name == name[1]:
                    yield prefix, f"the conda environment named in {file}"
    for version in repo.text(folder / ".python-version").split()[:1]:
        prefix = Path(os.environ.get("PYENV_ROOT", home / ".pyenv")) / "versions" / version
        if is_environment(prefix):
            yield prefix, f"the pyenv environment named in {folder / '.python-version'}"


def _poetry_stores(home: Path) -> Iterator[Path]:
    if named := os.environ.get("POETRY_VIRTUALENVS_PATH"):
        yield Path(named)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache") / "pypoetry"
    yield Path(os.environ.get("POETRY_CACHE_DIR") or cache) / "virtualenvs"
    yield home / "Library/Caches/pypoetry/virtualenvs"


def _ambient_environments(repo: Repo) -> Iterator[tuple[Path, str]]:
    """vinv's own environment counts only when the user has activated it."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := os.environ.get(variable):
            yield Path(prefix), f"the active environment ({variable}) has every dependency"
    nearby = [(repo.home.parent / name, f"../{name}") for name in (".venv", "venv", "env")]
    if python := shutil.which("python3"):
        nearby.append((Path(python).parent.parent, "python3 on PATH"))
    for path, label in nearby:
        if path.resolve() != Path(sys.prefix).resolve():
            yield path, f"{label} has every dependency"


def _usual_names_first(path: Path) -> tuple[bool, bool, str]:
    return path.name != ".venv", path.name != "venv", path.name


def _linked_folders(site: Path) -> Iterator[Path]:
    """Where editable installs and `.pth` files point."""
    for file in site.glob("*.pth"):
        for line in _read(file).splitlines():
            added = re.search(r"""addsitedir\(["'](.+?)["']""", line)
            if added or (line.strip() and not line.startswith(("#", "import"))):
                yield site / (added[1] if added else line.strip())
    for file in site.glob("__editable___*_finder.py"):
        for mapping in re.findall(r"^MAPPING\b.*", _read(file), re.M):
            yield from (Path(path).parent for path in re.findall(r": '(/[^']+)'", mapping))


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""
