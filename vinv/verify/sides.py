"""The two versions of a repo that a verdict compares."""

import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from vinv.messages.errors import VinvError
from vinv.messages.plan import ServicePlan
from vinv.messages.settings import Settings
from vinv.services.discovery import NoServiceError, discover
from vinv.services.discovery.interpreters import Interpreter, find_interpreter
from vinv.services.discovery.repo import TOP, Repo
from vinv.services.world import World
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings


class Side:
    """One version, kept in a folder. It runs at the repo's path, in the repo's environment."""

    def __init__(self, workspace: Workspace, folder: Path, plans: Callable[[], "Plans"]) -> None:
        self.workspace, self.folder = workspace, folder
        self._find_plans = plans
        self._plans: Plans | None = None
        self._finding = threading.Lock()

    @property
    def plans(self) -> "Plans":
        with self._finding:
            if self._plans is None:
                self._plans = self._find_plans()
            return self._plans

    @cached_property
    def interpreters(self) -> list[Interpreter]:
        """Those of its services or, in a library, the project's own."""
        if pythons := sorted({plan.python for plan in self.plans.values() if plan.python}):
            return [Interpreter(Path(python), "") for python in pythons]
        own = find_interpreter(Repo(self.folder, self.workspace.root), TOP, "")
        return [own] if own else []

    def plan(self, service: str) -> ServicePlan:
        if service not in self.plans:
            raise VinvError(f"There is no service `{service}` in this version of the repo.")
        return self.plans[service]

    def world(self, service: str | ServicePlan, spool_dir: Path | None = None) -> World:
        """Not started yet. With no `spool_dir` it is untraced, and shows no sign of vinv."""
        plan = self.plan(service) if isinstance(service, str) else service
        return World(self.workspace, plan, spool_dir, self.folder, discreet=spool_dir is None)


Plans = dict[str, ServicePlan]  # by service


class Sides:
    """Every file that differs between the two folders is part of the change."""

    def __init__(
        self,
        workspace: Workspace,
        base: Path,
        candidate: Path,
        progress: Callable[[str], None] = lambda note: None,
    ) -> None:
        self.workspace, self._progress = workspace, progress
        self.base = Side(workspace, base.resolve(), self._base_plans)
        self.candidate = Side(workspace, candidate.resolve(), self._candidate_plans)
        self.restarted: set[str] = set()  # services that may start by a command of the candidate's
        self.left_out: list[str] = []  # changed submodules, which both sides hold alike
        state = (candidate / ".vinv").rglob("*")
        # A vinv that ran there leaves its logs; anything else was put there by the change.
        self.state_files = (
            []
            if (candidate / ".vinv/logs").is_dir()
            else [str(file.relative_to(candidate)) for file in state if file.is_file()]
        )

    @cached_property
    def settings(self) -> Settings:
        """The base's, so that a change cannot set its own terms."""
        return load_settings(Workspace(self.base.folder))

    def _base_plans(self) -> Plans:
        return self._discover(self.base.folder, self.settings)

    def _candidate_plans(self) -> Plans:
        """Its own settings and preparation, with the start command that the base recorded."""
        folder = self.candidate.folder
        plans = self._discover(folder, load_settings(Workspace(folder)))
        for name, recorded in self.base.plans.items():
            if name not in self.restarted and not recorded.refusal:
                plans[name] = _started_as(recorded, plans.get(name, recorded))
        return plans

    def _discover(self, folder: Path, settings: Settings) -> Plans:
        try:
            plans = discover(self.workspace, settings, self._progress, source=folder)
        except NoServiceError:
            return {}
        return {plan.name: plan for plan in plans}


def _started_as(recorded: ServicePlan, own: ServicePlan) -> ServicePlan:
    return replace(
        own,
        command=recorded.command,
        directory=recorded.directory,
        kind=recorded.kind,
        port=recorded.port,
    )
