"""Writes a task's directory."""

import re
import shutil
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import msgspec
import tomlkit

from vinv.deficits.files import write_json
from vinv.deficits.tasks import dockerfile, scripts
from vinv.deficits.tasks.change import Change
from vinv.deficits.tasks.config import Grading, Origin, Task, load_task
from vinv.deficits.tasks.git import git, pack_of

AGENT_TIMEOUT_S = 1800.0
_DENIED = {"network_mode": "no-network"}
_CLOSING = (
    "The repository is your working directory, and there is no network. Leave your changes in it, "
    "committed or not. Hidden tests will judge them; changes to test files are discarded."
)


@dataclass(frozen=True)
class Blueprint:
    name: str
    instruction: str
    change: Change
    origin: Origin
    dockerfile: str
    test_command: str
    timeout_s: float = 600.0


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:48].strip("-")


def write_task(folder: Path, blueprint: Blueprint) -> Task:
    """It requires no test yet: `write_grading` names them once they have been seen to run."""
    change = blueprint.change
    files = {
        "instruction.md": f"{blueprint.instruction.strip()}\n\n{_CLOSING}\n".encode(),
        "task.toml": _config(blueprint).encode(),
        "environment/Dockerfile": blueprint.dockerfile.encode(),
        "environment/checkout.sh": scripts.checkout(change.base).encode(),
        "environment/base.pack": pack_of(change.repo, change.base),
        "solution/solve.sh": scripts.SOLVE.encode(),
        "solution/fix.patch": change.fix_patch,
        "tests/test.sh": scripts.TEST.encode(),
        "tests/grade.py": resources.files(__package__).joinpath("grade.py").read_bytes(),
        "tests/hidden.patch": change.hidden_patch,
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(0o755 if name.endswith(".sh") else 0o644)
    if f'"{dockerfile.CONTEXT}/' in blueprint.dockerfile:
        _export(folder / "environment", change.base)
    write_grading(folder, Grading(blueprint.test_command))
    return load_task(folder)


def write_grading(folder: Path, grading: Grading) -> None:
    write_json(folder / "tests/grading.json", grading)
    (folder / "tests/grading.json").chmod(0o644)


def _export(environment: Path, base: str) -> None:
    context = environment / dockerfile.CONTEXT
    context.mkdir()
    git(context, "init", "--quiet", "--template=")
    git(context, "index-pack", "--stdin", stdin=(environment / "base.pack").read_bytes())
    git(context, "read-tree", "--reset", "-u", base)
    shutil.rmtree(context / ".git")


def _config(blueprint: Blueprint) -> str:
    collect = tomlkit.string(scripts.collect(blueprint.change.base), literal=True, multiline=True)
    return tomlkit.dumps(
        {
            "schema_version": "1.4",
            "task": {"name": f"vinv/{blueprint.name}"},
            "metadata": {"vinv": msgspec.to_builtins(blueprint.origin)},
            "environment": {"workdir": scripts.WORKDIR, "build_timeout_sec": 1800.0, **_DENIED},
            "agent": {"timeout_sec": AGENT_TIMEOUT_S, **_DENIED},
            "verifier": {
                "timeout_sec": blueprint.timeout_s,
                "environment_mode": "separate",
                **_DENIED,
                "collect": [{"command": collect, "timeout_sec": 300.0}],
            },
        }
    )
