"""The parts of a task's directory that vinv reads."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from vinv.messages.base import Record
from vinv.messages.errors import VinvError
from vinv.workspace.settings import read_text, read_toml

NetworkMode = Literal["public", "no-network", "allowlist"]
VERSION = 1


class Phase(Record):
    network_mode: NetworkMode | None = None
    allowed_hosts: tuple[str, ...] = ()
    timeout_sec: float | None = None
    env: dict[str, str] = {}


class Environment(Phase):
    docker_image: str | None = None
    workdir: str | None = None


class Hook(Record):
    command: str
    timeout_sec: float = 60.0


class Verifier(Phase):
    environment_mode: Literal["shared", "separate"] | None = None
    environment: Environment | None = None
    collect: tuple[Hook, ...] = ()

    @property
    def is_separate(self) -> bool:
        return self.environment_mode == "separate" or self.environment is not None


class Origin(Record):
    """`[metadata.vinv]`, which only vinv's own tasks have."""

    source: str
    base_commit: str
    repo: str = ""  # this and `python` let the local runner find the project's environment
    python: str = ""
    project: str = ""  # the name that it is installed under
    version: int = VERSION


class Metadata(Record):
    vinv: Origin | None = None


class Config(Record):
    metadata: Metadata = Metadata()
    agent: Phase = msgspec.field(default_factory=Phase)
    verifier: Verifier = msgspec.field(default_factory=Verifier)
    environment: Environment = msgspec.field(default_factory=Environment)
    artifacts: tuple[object, ...] = ()
    steps: tuple[object, ...] = ()


class Grading(Record):
    """`tests/grading.json`."""

    command: str
    fail_to_pass: tuple[str, ...] = ()
    pass_to_pass: tuple[str, ...] = ()
    version: int = 1


@dataclass(frozen=True)
class Task:
    folder: Path
    config: Config

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def instruction(self) -> str:
        return read_text(self.folder / "instruction.md")


def load_task(folder: Path) -> Task:
    for needed in ("task.toml", "instruction.md", "tests/test.sh"):
        if not (folder / needed).is_file():
            raise VinvError(
                f"{folder} is not a task: it has no {needed}.",
                "Name a folder that `vinv deficits mine` or `diagnose` wrote.",
            )
    try:
        config = msgspec.convert(read_toml(folder / "task.toml"), Config)
    except msgspec.ValidationError as error:
        raise VinvError(f"{folder / 'task.toml'}: {error}.", "Correct that key.") from error
    if config.metadata.vinv and config.metadata.vinv.version > VERSION:
        raise VinvError(f"{folder} was written by a newer vinv.", "Upgrade vinv.")
    for script in (folder / "tests/test.sh", folder / "solution/solve.sh"):
        if script.is_file() and re.match(rb"#![^\n]*\r\n", script.read_bytes()):
            raise VinvError(
                f"{script} has Windows line endings, so it cannot run.",
                "Copy the task byte for byte. In git, mark its files `-text` in .gitattributes.",
            )
    return Task(folder.resolve(), config)


def load_tasks(folder: Path) -> list[Task]:
    """The task that `folder` is, or those that it holds."""
    if (folder / "task.toml").exists():
        return [load_task(folder)]
    held = sorted(file.parent for file in folder.glob("[!.]*/task.toml"))
    return [load_task(each) for each in held or [folder]]
