"""Runs a project's own tests in a world."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from vinv.analysis.application import is_accessory
from vinv.messages.base import Record
from vinv.messages.errors import VinvError
from vinv.messages.plan import ServicePlan
from vinv.messages.settings import ServiceSettings, Settings
from vinv.services.discovery import discover
from vinv.services.discovery.building import Builder
from vinv.services.discovery.interpreters import Interpreter
from vinv.services.discovery.repo import TOP, Repo
from vinv.services.world import World
from vinv.tracer.probe._vinv_probe import redact
from vinv.verify.change import Change
from vinv.verify.crew import Crew
from vinv.verify.sides import Side

LONGEST_S = 1800.0
LONGEST_SILENCE_S = 180.0
RUNNER = Path(__file__).resolve().parent / "guest" / "run_tests.py"
_TEST_FILE = re.compile(r"(test_.*|.*_test|tests)\.py")
_NOTHING = ("{python}", "-S", "-c", "")


class Result(Record):
    file: str
    test: str  # empty where a whole file could not be loaded
    outcome: Literal["passed", "failed", "skipped"]
    error: str = ""
    at: str = ""  # the file that raised it

    @property
    def id(self) -> str:
        return f"{self.file}::{self.test}"

    @property
    def name(self) -> str:
        """Without its parameters."""
        return self.id.partition("[")[0]


class Results(Record):
    results: dict[str, Result] = {}  # by id
    problem: str = ""  # why the run did not reach its end

    @property
    def passed(self) -> set[str]:
        return {name for name, each in self.results.items() if each.outcome == "passed"}


def projects_with_tests(side: Side, change: Change) -> list[Path]:
    """The top one, those of the services, and those that the change touches."""
    repo = Repo(side.folder)
    tests = (file for file in repo.files if _TEST_FILE.fullmatch(file.name))
    wanted = {TOP, *(repo.project_of(Path(plan.directory)) for plan in side.plans.values())}
    wanted |= {repo.project_of(Path(file.path).parent) for file in change}
    found = {
        project
        for file in tests
        if not is_accessory(str(file.relative_to(project := repo.project_of(file.parent))))
        and re.search(r"def test|TestCase\)", repo.text(file))
    }
    return sorted(found & wanted)


@dataclass(frozen=True)
class Suite:
    crew: Crew
    project: Path
    arguments: tuple[str, ...]

    def run(self, side: Side) -> Results:
        plan, command = self._plan(side)
        with self.crew.world(side, replace(plan, command=_NOTHING)) as world:
            return self._follow(world, command)

    def trace(self, side: Side, spool_dir: Path) -> None:
        """Raises past the time that a service has to start, and leaves what ran until then."""
        plan, command = self._plan(side)
        self.crew.world(side, replace(plan, command=command), spool_dir).close()

    def _plan(self, side: Side) -> tuple[ServicePlan, tuple[str, ...]]:
        """With the settings, stores and preparation of the project's service, if it has one."""
        plans = [plan for plan in side.plans.values() if plan.python]
        plans.sort(key=lambda plan: not Path(plan.directory).is_relative_to(self.project))
        if not plans:
            alone = ServiceSettings("python -c pass", str(self.project), kind="cli", prepare=())
            plans += discover(
                side.workspace, Settings(services={"tests": alone}), source=side.folder
            )
        spare = self._spare(side, plans[0])
        readable = (*plans[0].readable, str(RUNNER.parent), *filter(None, [spare]))
        command = ("{python}", str(RUNNER), "{root}", str(self.project), spare, *self.arguments)
        return replace(plans[0], kind="cli", port=None, readable=readable), command

    def _spare(self, side: Side, plan: ServicePlan) -> str:
        """An environment that was made only to serve may lack pytest and the test client."""
        interpreter = Interpreter(Path(plan.python or ""), "")
        if (
            plan.refusal
            or interpreter.has("pytest")
            or (side.folder / self.project / "manage.py").exists()
        ):
            return ""
        clients = ("httpx", "httpx2") if interpreter.has("starlette") else ()
        builder = Builder(side.workspace, Repo(side.folder), lambda note: None, enabled=True)
        try:
            return str(builder.spare(interpreter, "pytest", *clients))
        except VinvError:  # With no network, unittest is left.
            return ""

    def _follow(self, world: World, command: tuple[str, ...]) -> Results:
        folder = self.crew.folder()
        with (folder / "results").open("wb") as results, (folder / "log").open("wb") as log:
            process = world.spawn(command, env={}, stdout=results, stderr=log)
        began = heard = time.monotonic()
        size, problem = 0, ""
        while not problem and process.wait(1.0) is None:
            if (grown := (folder / "results").stat().st_size) != size:
                size, heard = grown, time.monotonic()
            if time.monotonic() - heard > LONGEST_SILENCE_S:
                problem = f"no test ended in {LONGEST_SILENCE_S:.0f} s"
            elif time.monotonic() - began > LONGEST_S:
                problem = f"they took over {LONGEST_S:.0f} s"
        return _read(folder, problem, world.access.secrets)


def _read(folder: Path, problem: str, secrets: tuple[str, ...]) -> Results:
    results: dict[str, Result] = {}
    lines = (folder / "results").read_bytes().splitlines()
    for line in lines:
        try:
            result = msgspec.json.decode(line, type=Result)
        except msgspec.DecodeError:  # the last line, or a torn one
            continue
        test, error = redact.known(result.test, secrets), redact.text(result.error, secrets)
        result = replace(result, test=test, error=error)
        if result.id not in results or results[result.id].outcome == "passed":
            results[result.id] = result
    if not problem and (lines[-1:] != [b"null"] or not results):
        said = (folder / "log").read_text(errors="replace").strip().splitlines()
        problem = redact.text("".join(said[-1:])[:300], secrets) or "their runner ended early"
    return Results(results, problem)
