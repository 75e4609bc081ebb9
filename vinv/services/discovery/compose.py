"""What a repo's Compose files say about its services."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from vinv.messages.errors import VinvError
from vinv.services.discovery import shell
from vinv.services.discovery.envfiles import EXAMPLE_NAMES, read_env_file
from vinv.services.discovery.repo import Repo, remoteness
from vinv.services.discovery.throwaway import SECRET_NAME
from vinv.workspace.settings import read_text

# Files for production, CI and tests describe other worlds than the developer's.
_FILE = re.compile(
    r"((docker-)?compose([.-](base|override|dev|development|local))?|local)\.ya?ml", re.I
)


@dataclass
class Container:
    name: str
    file: Path
    image: str = ""
    context: Path | None = None
    dockerfile: Path | None = None
    entrypoint: str = ""
    command: str = ""
    env: dict[str, str] = field(default_factory=dict)

    def builds(self, folder: Path) -> bool:
        """Whether it could hold the code in `folder`."""
        return self.context is not None and folder.is_relative_to(self.context)


@dataclass
class Compose:
    containers: list[Container]
    unreadable: list[tuple[Path, str]]  # with the cause


def read_compose(repo: Repo) -> Compose:
    """Overrides are merged into the file that they extend. A broken file stops nothing."""
    files = [f for f in repo.files if _FILE.fullmatch(f.name) and not remoteness(f)]
    containers: dict[tuple[Path, str], Container] = {}
    unreadable = []
    for file in sorted(files, key=lambda f: (len(f.parts), len(f.stem.removeprefix("docker-")))):
        try:
            variables = _variables(repo, file.parent)
            for name, entry in _services(repo, file).items():
                container = containers.setdefault((file.parent, name), Container(name, file))
                _merge(repo, container, _table(entry), variables)
        except VinvError as error:
            unreadable.append((file, error.problem))
    return Compose(list(containers.values()), unreadable)


def _services(repo: Repo, file: Path) -> dict[str, object]:
    try:
        document = yaml.load(read_text(repo.root / file), Loader=_Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)  # the message itself would quote the line
        raise VinvError(f"not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from error
    if document and "compose" in file.name and not {"services", "include"} & set(_table(document)):
        raise VinvError("it has no `services`")
    return _table(_table(document).get("services"))


class _Loader(yaml.BaseLoader):
    """Keeps every scalar as written (`no`, `010`) and passes over tags such as `!reset`."""


def _table(node: object, depth: int = 0) -> dict[str, object]:
    """A mapping, with YAML's `<<` merged in."""
    if not isinstance(node, dict) or depth > 4:
        return {}
    merged: dict[str, object] = {}
    for base in reversed(_as_list(node.get("<<"))):
        merged |= _table(base, depth + 1)
    return merged | {key: value for key, value in node.items() if key != "<<"}


def _as_list(node: object) -> list[object]:
    return node if isinstance(node, list) else [node] if node else []


def _variables(repo: Repo, folder: Path) -> dict[str, str]:
    for name in (".env", *reversed(EXAMPLE_NAMES)):
        if repo.has_file(folder / name):
            return read_env_file(repo.root / folder / name, {}, strict=False)
    return {}


def _merge(
    repo: Repo, container: Container, entry: dict[str, object], variables: dict[str, str]
) -> None:
    def text(node: object, known: dict[str, str] = variables) -> str:
        if isinstance(node, list):
            node = shlex.join(word for word in node if isinstance(word, str))
        return shell.interpolate(node, known) if isinstance(node, str) else ""

    folder = container.file.parent
    container.image = text(entry.get("image")) or container.image
    # Commands are shown and written down, so their secrets stay references.
    public = {n: f"${n}" if SECRET_NAME.search(n) or "@" in v else v for n, v in variables.items()}
    container.command = text(entry.get("command"), public) or container.command
    container.entrypoint = text(entry.get("entrypoint"), public) or container.entrypoint
    if build := entry.get("build"):
        container.context = repo.inside(folder, text(build) or text(_table(build).get("context")))
        dockerfile = text(_table(build).get("dockerfile")) or "Dockerfile"
        container.dockerfile = container.context and repo.inside(container.context, dockerfile)
    for item in _as_list(entry.get("env_file")):
        file = repo.inside(folder, text(item) or text(_table(item).get("path")))
        if file and repo.has_file(file):
            container.env |= read_env_file(repo.root / file, variables, strict=False)
    for name, value in _environment(entry.get("environment")).items():
        if given := text(value) or (not value and variables.get(name)):
            container.env[name] = given


def _environment(node: object) -> dict[str, object]:
    if isinstance(node, list):
        pairs = (item.partition("=") for item in node if isinstance(item, str))
        return {name.strip(): value for name, _, value in pairs}
    return {name: "" if value in ("null", "~") else value for name, value in _table(node).items()}
