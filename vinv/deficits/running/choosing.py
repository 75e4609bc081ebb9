"""The runner and the interpreter that the user's options mean."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from vinv.deficits.running.harbor import HarborRunner
from vinv.deficits.running.local import LocalRunner
from vinv.deficits.running.project import ProjectEnvironment
from vinv.deficits.running.trial import Runner
from vinv.messages.deficits import RunnerOptions
from vinv.messages.errors import VinvError
from vinv.services.discovery import discover
from vinv.services.discovery.interpreters import find_interpreter, named_interpreter
from vinv.services.discovery.repo import TOP, Repo
from vinv.services.interpreter import inspect_interpreter
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings, suggest

_NAME = re.compile(
    r"""^\[(?:project|tool\.poetry|metadata)\][^[]*?^name\s*=\s*["']?([\w.-]+)""", re.M
)


def choose_runner(options: RunnerOptions, harbor_jobs: Path) -> Runner:
    if options.name == "harbor":
        return HarborRunner(options, harbor_jobs.resolve())
    if options.name != "local":
        problem = f"There is no runner named {options.name!r}."
        raise VinvError(problem, suggest(options.name, ("local", "harbor")))
    if options.environment or options.concurrency or options.harbor_arguments:
        raise VinvError(
            "--env, --n-concurrent and --harbor-arg are Harbor's.", "Add --runner harbor."
        )
    return LocalRunner(replace(options, python=options.python and str(_named(options.python))))


def project_environment(workspace: Workspace, python: str | None) -> ProjectEnvironment:
    repo = Repo(workspace.root)
    declared = (_NAME.search(repo.text(Path(file))) for file in ("pyproject.toml", "setup.cfg"))
    name = next((match[1] for match in declared if match), "")
    found = _named(python) if python else _found(workspace, repo)
    return ProjectEnvironment(found, workspace.root, name)


def _named(written: str) -> Path:
    path = os.path.abspath(os.path.expanduser(written))
    given = os.path.join(path, "bin/python") if os.path.isdir(path) else path
    python = given if os.path.exists(given) else written
    return Path(inspect_interpreter(python, Path.cwd()).executable)


def _found(workspace: Workspace, repo: Repo) -> Path:
    """The project's own environment, or else the one that `vinv run` would use."""
    settings = load_settings(workspace)
    for service in settings.services.values():
        if service.python:
            return _named(str(named_interpreter(repo, service.python).python))
    if found := find_interpreter(repo, TOP, ""):
        return _named(str(found.python))
    try:
        pythons = [plan.python for plan in discover(workspace, settings) if plan.python]
    except VinvError:
        pythons = []
    if not pythons:
        raise VinvError(
            f"vinv found no Python environment for {workspace.root}.",
            "Give --python one that can run its tests, such as `--python python3`.",
        )
    return Path(pythons[0])
