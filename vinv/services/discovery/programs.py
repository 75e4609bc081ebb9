"""A project's own command lines, and the subcommands with which they serve and set up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vinv.services.discovery import syntax
from vinv.services.discovery.entry import console_scripts
from vinv.services.discovery.repo import Repo, remoteness
from vinv.services.discovery.shell import PYTHON, Command
from vinv.services.discovery.subcommands import FLASK_CLI, CommandTree, Subcommand
from vinv.services.discovery.survey import imported_closure

_SERVING_NAME = re.compile(
    r"(run-?|start-?)?(serve|(web|http|dev)?-?server|http|web|api|ui)(-(run|start))?|run|start"
)
_STARTS_A_SERVER = re.compile(
    r"\.listen\(|run_app\(|serve_forever\(|run_simple\(|\bserve\(|\b(uvicorn|app|bottle)\.run\("
)
_MAX_PROGRAMS = 8


@dataclass(frozen=True)
class Offer:
    program: Command
    subcommand: Subcommand

    @property
    def command(self) -> Command:
        return (*self.program, *self.subcommand.words)


def offers(repo: Repo, project: Path) -> list[Offer]:
    """Every subcommand of the project's programs. One that two of them share comes once."""
    found: dict[str, Offer] = {}
    for program, file, name in list(_programs(repo, project))[:_MAX_PROGRAMS]:
        for subcommand in subcommands_of(repo, file, name):
            found.setdefault(subcommand.where, Offer(program, subcommand))
    return list(found.values())


def flask_offers(repo: Repo, files: list[Path]) -> list[Offer]:
    added = CommandTree(repo, files).under(FLASK_CLI)
    return [Offer((PYTHON, "-m", "flask"), subcommand) for subcommand in added]


def subcommands_of(repo: Repo, file: Path, name: str = "") -> list[Subcommand]:
    # Importing `cli.main` runs `cli/__init__.py`, which often adds the other modules' commands.
    entries = [file, *filter(repo.has_file, [file.parent / "__init__.py"])]
    return CommandTree(repo, imported_closure(repo, entries)).run_by(file, name)


def serving_words(subcommands: list[Subcommand]) -> Command:
    """What to put after the program to make it serve, on the run's port if it can be told."""

    def signs(subcommand: Subcommand) -> tuple[bool, bool]:
        named = bool(_SERVING_NAME.fullmatch(subcommand.name))
        has_port = any(parameter.name == "port" for parameter in subcommand.parameters)
        starts = bool(_STARTS_A_SERVER.search(subcommand.source))
        # `run` and `start` may mean anything.
        return named and (has_port or starts or subcommand.name not in ("run", "start")), starts

    best = max((each for each in subcommands if each.runs_bare), key=signs, default=None)
    if best is None or not any(signs(best)):
        return ()
    flags = [each.flag for each in best.parameters if each.name == "port" and each.flag]
    return (*best.words, *((flags[0], "{port}") if flags else ()))


def _programs(repo: Repo, project: Path) -> Iterator[tuple[Command, Path, str]]:
    for script, target in console_scripts(repo, project).items():
        module, _, name = target.partition(":")
        if file := repo.module_file(module.strip(), project):
            yield (script,), file, name.strip()
    for file in repo.sources:
        if file.name not in ("__main__.py", "manage.py", "cli.py") or remoteness(file):
            continue
        if file.parent == project and "__main__" in repo.text(file):
            yield (PYTHON, file.name), file, ""
        elif file.stem == "__main__" and file.parent.parent in (project, project / "src"):
            yield (PYTHON, "-m", syntax.module_name(file.parent, file.parent.parent)), file, ""
