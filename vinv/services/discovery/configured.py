"""Lay the user's settings over the services that were found."""

from dataclasses import replace
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.messages.settings import ServiceSettings, Settings
from vinv.services.discovery import servers, shell
from vinv.services.discovery.entry import identify
from vinv.services.discovery.repo import TOP, Repo
from vinv.services.discovery.shell import Command
from vinv.services.discovery.starts import Start, StartFinder
from vinv.workspace.settings import suggest

FROM_SETTINGS = "set in vinv's settings"


def configured_starts(finder: StartFinder, settings: Settings) -> list[Start]:
    """A web server with a command of its own takes the place of those found in its project."""
    repo = finder.repo
    found = {start.name: start for start in finder.find()}
    chosen, replaced = [], set()
    for name, service in settings.services.items():
        directory = _directory(repo, name, service)
        base = _match(found, name, directory, alone=len(settings.services) == 1)
        if service.command is not None:
            command = parse_command(service.command, f"services.{name}.command")
            command = servers.tame(command, keep_port=service.port is not None)
            folder = directory or _likeliest_folder(finder, command, base)
            start = Start(folder, command, FROM_SETTINGS, name, service)
            if (service.kind or identify(repo, finder.apps, command, folder).kind) == "http":
                replaced.add(repo.project_of(folder))
                if base and repo.project_of(base.directory) == repo.project_of(folder):
                    del found[base.name]
            found.pop(name, None)
        elif base:
            del found[base.name]
            start = replace(
                base, name=name, settings=service, directory=directory or base.directory
            )
        elif service.skip:
            raise VinvError(f"There is no service `{name}` to skip.", suggest(name, found))
        else:
            raise VinvError(
                f"The settings name a service `{name}`, which was not found and has no `command`.",
                suggest(name, found) if found else "Add the `command` that starts it.",
            )
        chosen += [] if service.skip else [start]
    return chosen + [s for s in found.values() if repo.project_of(s.directory) not in replaced]


def parse_command(text: str, key: str) -> Command:
    try:
        words = shell.split(text.replace("\N{NO-BREAK SPACE}", " "))
    except ValueError as error:
        raise VinvError(f"`{key}` cannot be split into words: {error}.", "Correct it.") from error
    if any(map(shell.OPERATOR.fullmatch, words)) or shell.ASSIGNMENT.match("".join(words[:1])):
        raise VinvError(
            f"`{key}` needs a shell, and commands run without one.",
            "Move earlier steps to `prepare` and variables to `env`, or write sh -c '...'.",
        )
    command = shell.normalise(words)
    if not command:
        raise VinvError(f"`{key}` is empty.", "Write the command, or remove the key.")
    return command


def _directory(repo: Repo, name: str, service: ServiceSettings) -> Path | None:
    if service.directory is None:
        return None
    folder = repo.inside(TOP, service.directory)
    if folder is None or not (repo.root / folder).is_dir():
        raise VinvError(
            f"`services.{name}.directory` is `{service.directory}`, not a folder in the repo.",
            f"Give it relative to {repo.root}.",
        )
    return folder


def _match(
    found: dict[str, Start], name: str, directory: Path | None, *, alone: bool
) -> Start | None:
    """By name, else by folder. A lone service answers to any name: clones are named freely."""
    by_name = [start for start in found.values() if start.name.lower() == name.lower()]
    by_folder = [start for start in found.values() if start.directory == directory]
    matches = by_name or by_folder or (list(found.values()) if alone else [])
    return matches[0] if len(matches) == 1 else None


def _likeliest_folder(finder: StartFinder, command: Command, base: Start | None) -> Path:
    """The repo's top, unless the command makes sense only where the service was found."""
    if base is None:
        return TOP
    at_top = identify(finder.repo, finder.apps, command, TOP)
    there = identify(finder.repo, finder.apps, command, base.directory)
    # A module is found in a subfolder too, though it could not be imported from the top.
    works_at_top = at_top.root == TOP or (at_top.file and not at_top.reference)
    return base.directory if there.file and not works_at_top else TOP
