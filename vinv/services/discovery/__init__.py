"""Work out how to start a repo's services by reading it. Nothing of the user's is run."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from vinv.messages.errors import NO_SERVICE, VinvError
from vinv.messages.plan import ServicePlan
from vinv.messages.settings import ServiceSettings, Settings
from vinv.services.discovery import shell
from vinv.services.discovery.apps import AppIndex
from vinv.services.discovery.building import Builder
from vinv.services.discovery.compose import read_compose
from vinv.services.discovery.configured import configured_starts
from vinv.services.discovery.declared import declared_commands
from vinv.services.discovery.draft import Draft
from vinv.services.discovery.entry import Entry, identify
from vinv.services.discovery.interpreters import Interpreter, find_interpreter, named_interpreter
from vinv.services.discovery.planning import draw_up, shown
from vinv.services.discovery.repo import Repo
from vinv.services.discovery.starts import Start, StartFinder
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import suggest

MAX_SERVICES = 12


class NoServiceError(VinvError):
    pass


@dataclass(frozen=True)
class Discovered:
    plan: ServicePlan
    settings: ServiceSettings  # what would give the same plan


def discover(
    workspace: Workspace,
    settings: Settings,
    progress: Callable[[str], None] = lambda _: None,
    only: str | None = None,
    source: Path | None = None,
) -> tuple[ServicePlan, ...]:
    """Builds an environment under `.vinv/` for a service that has none.

    `source` is a folder with another version of the repo, to be run at the repo's own path.
    """
    discovery = _Discovery(workspace, settings, progress, build=True, source=source)
    plans = tuple(found.plan for found in discovery.services(only))
    return plans if source is None else _moved(plans, source, workspace.root)


def _moved(plans: tuple[ServicePlan, ...], source: Path, home: Path) -> tuple[ServicePlan, ...]:
    old, new = (json.dumps(str(folder))[1:-1] for folder in (source, home))
    text = json.dumps(msgspec.to_builtins(plans)).replace(old, new)
    return msgspec.convert(json.loads(text), tuple[ServicePlan, ...])


def preview(workspace: Workspace, settings: Settings, only: str | None = None) -> list[Discovered]:
    """As `discover`, but writes and installs nothing."""
    return _Discovery(workspace, settings, lambda _: None, build=False).services(only)


class _Discovery:
    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        progress: Callable[[str], None],
        *,
        build: bool,
        source: Path | None = None,
    ) -> None:
        self.repo = Repo(source or workspace.root, workspace.root)
        self.settings = settings
        self.builder = Builder(workspace, self.repo, progress, build)
        self.compose = read_compose(self.repo)
        declared = declared_commands(self.repo, self.compose)
        self.finder = StartFinder(
            self.repo, AppIndex(self.repo), declared, self._likely_interpreter
        )

    def services(self, only: str | None) -> list[Discovered]:
        starts = _narrowed(configured_starts(self.finder, self.settings), only)
        if not starts:
            raise NoServiceError(
                f"{NO_SERVICE} in {self.repo.home}.",
                "Name yours in vinv.toml:\n  [services.app]\n"
                '  command = "python -m myapp --port {port}"',
            )
        if len(starts) > MAX_SERVICES:
            raise VinvError(
                f"Found {len(starts)} services, and vinv starts at most {MAX_SERVICES}.",
                f"Pick one with --service, such as `--service {starts[0].name}`.",
            )
        return [self._service(start) for start in starts]

    def _service(self, start: Start) -> Discovered:
        entry = identify(self.repo, self.finder.apps, start.command, start.directory)
        project = self.repo.project_of(start.directory)
        containers = [c for c in self.compose.containers if c.builds(start.directory)]
        containers.sort(key=lambda c: not (c.dockerfile and c.dockerfile.is_relative_to(project)))
        declared = [d for d in self.finder.declared if self.repo.project_of(d.folder) == project]
        draft = Draft(self.repo, start, entry, None, containers, declared)
        for file, cause in self.compose.unreadable:
            draft.decide("compose", f"{file} was left unread", cause)
        try:
            draft.interpreter = self._interpreter(start, entry)
            if found := draft.interpreter:
                python = found.python
                inside = python.is_relative_to(self.repo.home)
                shown_path = python.relative_to(self.repo.home) if inside else python
                draft.decide("python", str(shown_path), found.evidence)
            plan, steps = draw_up(draft, self.builder)
        except VinvError as error:  # one service's trouble need not stop the others
            draft.decide("command", shown(start.command), start.evidence)
            plan = ServicePlan(start.name, start.command, directory=str(start.directory))
            plan = replace(plan, refusal=str(error), decisions=tuple(draft.decisions))
            return Discovered(plan, _written(start, start.settings.prepare))
        prepare = tuple("-" * (not step.required) + _line(step.command) for step in steps)
        return Discovered(plan, _written(start, prepare))

    def _interpreter(self, start: Start, entry: Entry) -> Interpreter | None:
        if start.settings.python:
            return named_interpreter(self.repo, start.settings.python)
        if not entry.is_python:
            return None
        found = find_interpreter(self.repo, start.directory, entry.framework)
        asgi = shell.module_of(start.command) == "uvicorn"
        return found or self.builder.environment(self.repo.project_of(start.directory), asgi=asgi)

    def _likely_interpreter(self, folder: Path, framework: str) -> Interpreter | None:
        """For choosing a server. What goes wrong here is reported when the plan is drawn up."""
        named = {service.python for service in self.settings.services.values() if service.python}
        try:
            if len(named) == 1:
                return named_interpreter(self.repo, named.pop())
            return find_interpreter(self.repo, folder, framework)
        except VinvError:
            return None


def _narrowed(starts: list[Start], only: str | None) -> list[Start]:
    chosen = [start for start in starts if only is None or start.name.lower() == only.lower()]
    if only is not None and starts and not chosen:
        raise VinvError(f"There is no service `{only}`.", suggest(only, (s.name for s in starts)))
    return chosen


def _written(start: Start, prepare: tuple[str, ...] | None) -> ServiceSettings:
    command = start.settings.command or _line(start.command)
    return replace(start.settings, command=command, directory=str(start.directory), prepare=prepare)


def _line(command: shell.Command) -> str:
    return shell.join(["python" if word == shell.PYTHON else word for word in command])
