"""Where the project's functions are called: a copy of the repo, a jail, and workers in it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

import msgspec
from msgspec.structs import replace
from typing_extensions import TypeForm

from vinv.campaign.project import plan_for, read_project
from vinv.campaign.worker import Ended, Worker
from vinv.messages.campaign import Callee, Inventory, Mined, Outcome, Study
from vinv.messages.errors import VinvError
from vinv.messages.feedback import Frame
from vinv.messages.finding import Finding, finding_id
from vinv.messages.plan import ServicePlan
from vinv.messages.probe import CODE, Call, Probe
from vinv.messages.service import ServiceReport
from vinv.messages.settings import Settings
from vinv.sandbox.ladder import choose_containment
from vinv.services.discovery.repo import Repo
from vinv.services.world import World
from vinv.tracer.probe._vinv_probe import redact
from vinv.workspace.layout import Workspace
from vinv.workspace.source import Source

T = TypeVar("T")
TASK_S = 10.0
SURVEY_S = 60.0
# For workers whose copy of the project reports back; see `guest/_vinv_campaign/feedback.py`.
BLOCKS, OPERANDS = ({"VINV_CAMPAIGN_FEEDBACK": mode} for mode in ("blocks", "operands"))
_MAX_SUMMARY_CHARACTERS = 240
_FINISHING = """\
import asyncio, collections.abc, contextlib, inspect, itertools
with contextlib.suppress(Exception):
    result = {}
    if inspect.iscoroutine(result):
        asyncio.run(result)
    elif isinstance(result, collections.abc.Iterator):
        list(itertools.islice(result, 200))"""


def command_for(call: Call) -> tuple[str, ...]:
    """In hex, since a command's braces are placeholders."""
    source = f"{call.setup}\n{_FINISHING.format(call.expression)}".encode().hex()
    return "{python}", "-c", f"exec(bytes.fromhex('{source}'))"


class Lab:
    """Safe to use from several threads. Nothing starts until something is asked of it."""

    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        progress: Callable[[str], None] = lambda step: None,
        source: Path | None = None,
    ) -> None:
        """`source` holds another version of the repo, to run in its place."""
        self._workspace, self._settings, self._progress = workspace, settings, progress
        self._root = source
        self._repo = Repo(source or workspace.root)
        self.project = read_project(self._repo, settings.campaign.skip)
        self._plan: ServicePlan | None = None
        self._world: World | None = None
        self._inventory: Inventory | None = None
        self._mined: Mined | None = None
        self._studies: dict[str, Study | Ended] = {}
        self._studying: dict[str, threading.Lock] = {}
        self._idle: dict[tuple[tuple[str, str], ...], list[Worker]] = defaultdict(list)
        self._starting = threading.RLock()
        self._closed = False
        self.report: ServiceReport | None = None  # once any world of its own has started
        self.source = Source(str(self._repo.root))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def plan(self) -> ServicePlan:
        with self._starting:
            if self._plan is None:
                self._plan = plan_for(self._workspace, self.project, self._settings, self._progress)
            return self._plan

    @property
    def world(self) -> World:
        """`world.spawn` runs a program of the project's in the same jail."""
        with self._starting:
            if self._world is None:
                world = self.new_world()
                self.start(world, self._progress)
                self._world, self.source = world, Source(world.access.source_root)
            return self._world

    @property
    def repo(self) -> Repo:
        return self._repo

    def new_world(self) -> World:
        """One of the caller's own, not yet started, for a program that may write to its copy."""
        return World(self._workspace, self.plan, None, self._root)

    def start(self, world: World, progress: Callable[[str], None] = lambda step: None) -> None:
        self.report = ServiceReport(
            CODE, "served", None, world.start(progress).isolation, world.limits
        )

    def ask(
        self,
        task: str,
        arguments: Mapping[str, object],
        answer: TypeForm[T],
        *,
        seconds: float = TASK_S,
        imports: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> T | Ended:
        """Run the guest's `module.function(**arguments)` in a fresh fork of a worker.

        `imports` are loaded before the fork, and so only once. Each `env` has its own workers.
        """
        self._check_consent()
        if self._closed:
            raise VinvError("The campaign was stopped.")
        idle = self._idle[tuple(sorted((env or {}).items()))]
        try:
            worker = idle.pop()
        except IndexError:
            worker = Worker(self.world, env or {})
        reply = worker.run(task, dict(arguments), seconds, imports)
        if worker.usable:
            idle.append(worker)
        if isinstance(reply, Ended):
            return reply
        converted: T = msgspec.convert(reply, answer)
        return converted

    def call(
        self, call: Call, *, seconds: float = TASK_S, env: Mapping[str, str] | None = None
    ) -> Outcome | Ended:
        """One call from a clean state."""
        order = {"setup": call.setup, "expression": call.expression}
        imports = self.imports_of(call)
        return self.ask("calling.call", order, Outcome, seconds=seconds, imports=imports, env=env)

    def imports_of(self, call: Call) -> list[str]:
        named = (line.removeprefix("import ") for line in call.setup.splitlines())
        return [module for module in named if module in self.project.modules]

    def inventory(self) -> Inventory:
        """A module that hangs or exits on import is left out, and the rest are tried again."""
        with self._starting:
            failed: dict[str, str] = {}
            while self._inventory is None:
                modules = [name for name in self.project.modules if name not in failed]
                order = {"modules": modules}
                found = self.ask("inventory.take", order, Inventory, seconds=SURVEY_S)
                if not isinstance(found, Ended):
                    failed |= {name: self.redact(why) for name, why in found.unimportable.items()}
                    self._inventory = replace(found, unimportable=failed)
                elif found.note in modules:
                    failed[found.note] = str(found)
                else:
                    raise VinvError(f"The project's functions could not be listed: {found}.")
            return self._inventory

    def mined(self) -> Mined:
        with self._starting:
            if self._mined is None:
                callees = self.inventory().callees
                order = {"tests": self.project.tests, "documents": self.project.documents}
                order["callees"] = tuple(callee.id for callee in callees)
                imports = list(dict.fromkeys(callee.module for callee in callees))
                found = self.ask("mining.mine", order, Mined, seconds=SURVEY_S, imports=imports)
                self._mined = Mined() if isinstance(found, Ended) else found
            return self._mined

    def study(self, callee: Callee) -> Study | Ended:
        """Finds out, once, which inputs the callee takes."""
        owner = self._receivers(callee.owner) if callee.kind == "method" else None
        examples = self.mined().examples.get(callee.id, [])
        with self._studying.setdefault(callee.id, threading.Lock()):
            if callee.id not in self._studies:
                order = {"callee": callee, "examples": examples, "owner": owner}
                self._studies[callee.id] = self.ask(
                    "study.study", order, Study, imports=[callee.module], env=BLOCKS
                )
            return self._studies[callee.id]

    def studied(self, callee: Callee) -> Study | Ended | None:
        return self._studies.get(callee.id)

    def examples(self, callee: Callee) -> tuple[Call, ...]:
        """A few varied calls that returned, or else one with inputs of the right types."""
        study = self.study(callee)
        return () if isinstance(study, Ended) else tuple(filter(self.may_store, study.examples))

    def may_store(self, call: Call) -> bool:
        return not any(secret in call.source for secret in self.world.access.secrets)

    def script(self, calls: Sequence[Call]) -> str:
        source = "\n".join(call.source for call in calls)
        return f"python - <<'END'\n{source}\nEND" if calls else ""

    def finding(
        self,
        probe: Probe,
        kind: str,
        summary: str,
        frames: Sequence[Frame],
        *,
        exception: str | None = None,
        cause: str = "",
    ) -> Finding:
        """An exception is named by the line that raised it, and anything else by its function."""
        inner = frames[-1] if frames else None
        if inner and exception:
            name = finding_id(CODE, self.source.fault_id(inner, exception))
        else:
            name = finding_id(CODE, kind, inner.symbol if inner else probe.target, cause)
        return Finding(
            id=name,
            kind=kind,
            unit=probe.target,
            summary=self.redact(" ".join(summary.split()))[:_MAX_SUMMARY_CHARACTERS],
            service=CODE,
            file=inner.file if inner else None,
            line=inner.line if inner else None,
            symbol=inner.symbol if inner else None,
            exception=exception,
            reproduce=self.script(probe.calls),
            cause=cause,
            frames=tuple(map(self._redacted, frames)),
            excerpt=self.source.excerpt(inner.file, inner.line) if inner else (),
            probe=probe,
        )

    def redact(self, text: str) -> str:
        return redact.text(text, self._world.access.secrets if self._world else ())

    def close(self) -> None:
        self._closed = True
        if self._world is not None:
            self._world.close()
        for workers in self._idle.values():
            while workers:
                workers.pop().close()

    def _receivers(self, owner: str) -> dict[str, object] | None:
        """The calls that made an object of the class."""
        maker = next((each for each in self.inventory().callees if each.id == owner), None)
        if maker is None or isinstance(study := self.study(maker), Ended) or not study.returned:
            return None
        return {"receivers": [call.expression for call in study.examples], "guessed": study.guessed}

    def _redacted(self, frame: Frame) -> Frame:
        values = {
            name: redact.MARK if redact.is_sensitive(name) else self.redact(value)
            for name, value in frame.values.items()
        }
        return replace(frame, values=values)

    def _check_consent(self) -> None:
        if not (choose_containment().tier.kernel or self._settings.campaign.allow_uncontained):
            raise VinvError(
                "Calling arbitrary functions needs containment that the kernel enforces.",
                "Install bubblewrap, or accept the risk with `vinv campaign --allow-uncontained`.",
            )
