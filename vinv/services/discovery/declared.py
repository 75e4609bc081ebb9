"""The commands that a repo says it is started with: Procfile, Dockerfile, Compose and scripts."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vinv.services.discovery import shell
from vinv.services.discovery.compose import Compose
from vinv.services.discovery.repo import Repo, remoteness
from vinv.services.discovery.shell import Command

_DOCKERFILE = re.compile(r"(Docker|Container)file([.-](dev|local|api|web|app|backend))?", re.I)
_START_SCRIPT = re.compile(r"(docker[-_])?(pre[-_]?start|entrypoint|boot|start|run|release)\.sh")
_SCRIPT_FOLDERS = ("scripts", "bin", "docker")
_MAX_SCRIPT_DEPTH = 3


@dataclass(frozen=True)
class Declared:
    command: Command
    folder: Path
    file: Path
    role: str = ""  # its name in a Procfile or Compose file


def declared_commands(repo: Repo, compose: Compose) -> list[Declared]:
    """Every simple command in those files, with the shell scripts that they call opened up."""
    found: list[Declared] = []
    for script, folder, file, role in _scripts(repo, compose):
        found += _expand(repo, script, Declared((), folder, file, role), depth=0)
    return found


def dockerfile_env(repo: Repo, file: Path) -> dict[str, str]:
    values: dict[str, str] = {}
    for line in _instructions(repo, file, "ENV"):
        try:
            words = shlex.split(line)
        except ValueError:
            continue
        pairs = words if "=" in "".join(words[:1]) else ["=".join(words[:2])]
        for name, _, value in (pair.partition("=") for pair in pairs):
            values[name] = shell.interpolate(value, values)
    return values


def locate(repo: Repo, folder: Path, written: str) -> Path | None:
    """A file named in a command, perhaps by its path in a container such as `/app/seed.py`."""
    parts = Path(written).parts
    tails = (
        (Path(*parts[n:]) for n in range(1, len(parts))) if written.startswith("/") else [written]
    )
    paths = (repo.inside(folder, str(tail)) for tail in tails)
    return next((path for path in paths if path and repo.has_file(path)), None)


def _scripts(repo: Repo, compose: Compose) -> Iterator[tuple[str, Path, Path, str]]:
    contexts = {c.dockerfile: c.context for c in compose.containers}
    for container in compose.containers:
        if container.context is not None:
            # `dockerfile: backend/Dockerfile` with the whole repo as its context.
            beside = container.dockerfile.parent if container.dockerfile else container.context
            folder = beside if repo.project_of(beside) == beside else container.context
            contexts[container.dockerfile] = folder
            for script in (container.entrypoint, container.command):
                yield script.replace("\n", " "), folder, container.file, container.name
    for file in repo.files:
        is_script = _START_SCRIPT.fullmatch(file.name)
        if not (is_script or file.name == "Procfile" or _DOCKERFILE.fullmatch(file.name)):
            continue
        folder = file.parent.parent if file.parent.name in _SCRIPT_FOLDERS else file.parent
        if remoteness(folder / "_"):
            continue
        if is_script:
            yield repo.text(file), folder, file, ""
        elif file.name == "Procfile":
            for role, script in re.findall(r"^\s*([\w-]+)\s*:\s*(.+)", repo.text(file), re.M):
                yield script, folder, file, role
        else:
            yield _dockerfile_script(repo, file), contexts.get(file) or folder, file, ""


def _instructions(repo: Repo, file: Path, name: str) -> list[str]:
    text = re.sub(r"\\[ \t]*\n", " ", repo.text(file))
    return re.findall(rf"^[ \t]*{name}[ \t]+(.+)", text, re.M | re.I)


def _dockerfile_script(repo: Repo, file: Path) -> str:
    entrypoint, command = (
        _shell_form("".join(_instructions(repo, file, name)[-1:])) for name in ("ENTRYPOINT", "CMD")
    )
    return f"{entrypoint} {command}\n{command}"


def _shell_form(instruction: str) -> str:
    try:
        return shlex.join(json.loads(instruction))
    except (ValueError, TypeError):
        return instruction


def _expand(repo: Repo, script: str, origin: Declared, depth: int) -> Iterator[Declared]:
    folder = origin.folder
    for command in shell.commands_in(script) if depth <= _MAX_SCRIPT_DEPTH else ():
        here = Declared(command, folder, origin.file, origin.role)
        in_shell = Path(command[0]).name in ("sh", "bash", "source") and len(command) > 1
        called = locate(repo, folder, command[1] if in_shell else command[0])
        if command[0] == "cd" and len(command) == 2:
            moved = repo.inside(folder, command[1])
            folder = moved if moved and repo.has(moved) else folder
        elif in_shell and re.fullmatch(r"-\w*c", command[1]):
            yield from _expand(repo, command[-1], here, depth + 1)
        elif called and (called.suffix == ".sh" or re.match(r"#!.*sh\b", repo.text(called))):
            inner = Declared((), folder, called, origin.role)
            yield from _expand(repo, repo.text(called), inner, depth + 1)
        else:
            yield here
