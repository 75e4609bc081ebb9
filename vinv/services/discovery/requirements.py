"""What a project depends on, from whichever file says so. The project itself is never built."""

import ast
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from vinv.messages.errors import VinvError
from vinv.services.discovery import syntax
from vinv.services.discovery.repo import Repo, remoteness
from vinv.workspace.settings import read_text

_MAIN_FILES = ("requirements.txt", "requirements/base.txt", "requirements/common.txt")
_DEVELOPMENT_FILES = (
    "requirements/local.txt",
    "requirements/dev.txt",
    "requirements/development.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
)
# For a project that lists nothing. Guessing any other name could install a stranger's package.
_NAMED_AS_IMPORTED = re.compile(
    r"aiohttp|aiosqlite|alembic|asyncpg|bcrypt|bottle|django|falcon|fastapi|httpx|jinja2|litestar"
    r"|flask(_cors|_login|_migrate|_sqlalchemy|_wtf)?|mcp|pydantic(_settings)?|quart|redis"
    r"|requests|sqlalchemy|sqlmodel|starlette|tornado|uvicorn"
)
_NAMED_OTHERWISE = {
    "dotenv": "python-dotenv",
    "jwt": "pyjwt",
    "psycopg2": "psycopg2-binary",
    "rest_framework": "djangorestframework",
    "yaml": "pyyaml",
}


@dataclass
class Requirements:
    source: str = ""
    lines: list[str] = field(default_factory=list)  # in pip's format
    development: list[str] = field(default_factory=list)
    pins: list[str] = field(default_factory=list)
    local: list[Path] = field(default_factory=list)  # imported from the copy, not installed

    @property
    def names(self) -> set[str]:
        """The distributions needed on every platform."""
        parsed = filter(None, map(parse_requirement, self.lines))
        return {canonicalize_name(each.name) for each in parsed if not each.marker}


def parse_requirement(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except InvalidRequirement:
        return None


def read_requirements(repo: Repo, project: Path) -> Requirements:
    readers = (_from_pyproject, _from_pipfile, _from_text_files, _from_setup, _from_imports)
    found = (reader(repo, project) for reader in readers)
    return next((each for each in found if each.lines), Requirements())


def local_packages(repo: Repo, project: Path) -> list[Path]:
    """The repo's other projects that this one depends on."""
    try:
        return read_requirements(repo, project).local
    except VinvError:  # matters only where an environment is built from them, and is said there
        return []


def _from_pyproject(repo: Repo, project: Path, seen: tuple[Path, ...] = ()) -> Requirements:
    file = project / "pyproject.toml"
    found = Requirements(str(file))
    sources = {canonicalize_name(k): v for k, v in repo.toml(file, "tool", "uv", "sources").items()}

    def from_sources(lines: object) -> list[str]:
        table: dict[str, object] = {}
        for line in _strings(lines):
            parsed = parse_requirement(line)
            source = parsed and sources.get(canonicalize_name(parsed.name))
            if parsed and isinstance(source, dict) and "index" not in source:
                table[parsed.name] = source
            else:
                table[line] = None
        return _from_table(repo, project, table, found)

    extras = repo.toml(file, "project", "optional-dependencies")
    found.lines = from_sources(repo.toml(file, "project").get("dependencies"))
    found.development = from_sources(repo.toml(file, "dependency-groups").get("dev"))
    found.development += from_sources(extras.get("dev"))
    poetry = ("tool", "poetry")
    found.lines += _from_table(repo, project, repo.toml(file, *poetry, "dependencies"), found)
    for keys in (("dev-dependencies",), ("group", "dev", "dependencies")):
        found.development += _from_table(repo, project, repo.toml(file, *poetry, *keys), found)
    for lock in (project / "poetry.lock", project / "pdm.lock"):
        if repo.has_file(lock):
            pattern = r'^\[\[package\]\]\nname = "(.+)"\nversion = "(.+)"'
            found.pins = _unambiguous(re.findall(pattern, repo.text(lock), re.M))
            found.source = str(lock)
    for folder in [folder for folder in found.local if folder not in (project, *seen)]:
        inner = _from_pyproject(repo, folder, (project, *seen))
        found.lines += inner.lines
        found.local += inner.local
    return found


def _from_pipfile(repo: Repo, project: Path) -> Requirements:
    file = project / "Pipfile"
    found = Requirements(str(file))
    found.lines = _from_table(repo, project, repo.toml(file, "packages"), found)
    found.development = _from_table(repo, project, repo.toml(file, "dev-packages"), found)
    try:
        locked = json.loads(repo.text(project / "Pipfile.lock"))["default"]
        found.pins = [name + pin["version"] for name, pin in locked.items() if "version" in pin]
    except (ValueError, KeyError):
        return found
    found.source += ".lock"
    return found


def _from_table(repo: Repo, project: Path, table: dict[str, Any], found: Requirements) -> list[str]:
    """Poetry's, Pipenv's and uv's tables. A package from a path is never asked of an index."""
    lines = []
    for name, entry in table.items():
        entry = entry[0] if isinstance(entry, list) and entry else entry
        entry = entry if isinstance(entry, dict) else {"version": entry or ""}
        named = name + (f"[{','.join(entry['extras'])}]" if entry.get("extras") else "")
        if "path" in entry or "workspace" in entry:
            folder = repo.inside(project, entry["path"]) if "path" in entry else _member(repo, name)
            found.local += [folder] if folder else []
        elif "git" in entry:
            at = "".join(f"@{entry[k]}" for k in ("rev", "tag", "branch", "ref") if k in entry)
            lines.append(f"{named} @ git+{entry['git'].removeprefix('git+')}{at}")
        elif "url" in entry:
            lines.append(f"{named} @ {entry['url']}")
        elif name != "python" and not entry.get("optional"):
            marker = f" ; {entry['markers']}" if "markers" in entry else ""
            lines.append(named + standard_specifier(str(entry.get("version", ""))) + marker)
    return lines


def _member(repo: Repo, name: str) -> Path | None:
    for file in repo.files:
        if file.name == "pyproject.toml" and not remoteness(file):
            declared = str(repo.toml(file, "project").get("name", ""))
            if canonicalize_name(declared) == canonicalize_name(name):
                return file.parent
    return None


def standard_specifier(written: str) -> str:
    """Poetry's `^1.2`, `~1.2`, `1.2` and `*` in the standard notation."""
    found = re.fullmatch(r"(\^|~)?\s*(\d+(?:\.\d+)*)([\w.*]*)", written.strip())
    if not found:
        return "" if written.strip() == "*" or "|" in written else written
    if not found[1]:
        return f"=={found[2]}{found[3]}"
    numbers = [int(number) for number in found[2].split(".")]
    first_nonzero = next((n for n, number in enumerate(numbers) if number), len(numbers) - 1)
    place = first_nonzero if found[1] == "^" else min(1, len(numbers) - 1)
    ceiling = ".".join(map(str, [*numbers[:place], numbers[place] + 1]))
    return f">={found[2]}{found[3]},<{ceiling}"


def _unambiguous(pairs: list[tuple[str, str]]) -> list[str]:
    """A lock file lists a package twice where platforms differ; the resolver settles those."""
    names = [name for name, _ in pairs]
    return [f"{name}=={version}" for name, version in pairs if names.count(name) == 1]


def _from_text_files(repo: Repo, project: Path) -> Requirements:
    main, development = (
        [project / name for name in names if repo.has_file(project / name)][:1]
        for names in (_MAIN_FILES, _DEVELOPMENT_FILES)
    )
    found = Requirements(" and ".join(map(str, main + development)))
    seen: set[Path] = set()
    for file in main or development:
        found.lines += _read_lines(repo, project, file, found, seen)
    for file in development:
        found.development += _read_lines(repo, project, file, found, seen)
    return found


def _read_lines(
    repo: Repo, project: Path, file: Path, found: Requirements, seen: set[Path]
) -> list[str]:
    if file in seen:
        return []
    seen.add(file)
    lines: list[str] = []
    text = re.sub(r"\\[ \t]*\n", " ", read_text(repo.root / file))
    for written in text.splitlines():
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", written).strip()
        included = re.fullmatch(r"(-r|-c|--requirement|--constraint)[= ]*(\S+)", line)
        line = re.sub(r"^(-e|--editable)[= ]\s*", "", line)
        if included and (other := repo.inside(file.parent, included[2])):
            inner = _read_lines(repo, project, other, found, seen)
            (found.pins if included[1] in ("-c", "--constraint") else lines).extend(inner)
        elif line.startswith((".", "/", "file:")) and not line.endswith(".whl"):
            if folder := repo.inside(project, re.sub(r"^file:(//)?|\[.*", "", line)):
                found.local.append(folder)
                lines += _from_pyproject(repo, folder).lines or _from_setup(repo, folder).lines
        elif parse_requirement(line) or line.startswith(("-", ".", "/")) or "://" in line:
            lines += [] if line == "--require-hashes" else [line]
        elif line:
            raise VinvError(
                f"{file}: `{line[:60]}` is not a requirement.", "Correct it, or start it with #."
            )
    return lines


def _from_setup(repo: Repo, project: Path) -> Requirements:
    listed = repo.ini(project / "setup.cfg", "options").get("install_requires", "")
    if lines := [line for line in listed.splitlines() if parse_requirement(line)]:
        return Requirements(str(project / "setup.cfg"), lines)
    tree = repo.tree(project / "setup.py")
    named = {
        syntax.dotted(target): value
        for targets, value in map(syntax.assignment, tree.body)
        for target in targets
    }
    for call in syntax.calls(tree):
        value = syntax.keyword(call, "install_requires")
        value = named.get(syntax.dotted(value), value) if value else None
        if isinstance(value, ast.List | ast.Tuple):
            lines = _strings([syntax.text_of(item) for item in value.elts])
    return Requirements(str(project / "setup.py"), lines)


def _from_imports(repo: Repo, project: Path) -> Requirements:
    files = [f for f in repo.sources if f.is_relative_to(project) and remoteness(f) < 2]
    text = "\n".join(map(repo.text, files))
    imported = set(re.findall(r"^\s*(?:from|import) (\w+)", text, re.M))
    lines = sorted(filter(_NAMED_AS_IMPORTED.fullmatch, imported))
    lines += [package for name, package in _NAMED_OTHERWISE.items() if name in imported]
    if "fastapi" in lines and re.search(r"\b(Form|UploadFile|OAuth2PasswordRequestForm)\b", text):
        lines.append("python-multipart")
    if "EmailStr" in text:
        lines.append("email-validator")
    return Requirements("the project's imports, as it lists no dependencies", lines)


def _strings(items: object) -> list[str]:
    listed: Iterable[object] = items if isinstance(items, list) else ()
    return [item for item in listed if isinstance(item, str)]
