"""The two places where a race is run, behind one face: a worker, and a service."""

import contextlib
from collections.abc import Iterator
from typing import Protocol, TypeVar

from msgspec.structs import replace

from vinv.campaign.conductor import Conductor
from vinv.campaign.lab import Lab
from vinv.campaign.races import telling
from vinv.campaign.races.call_scenes import CallScene
from vinv.campaign.races.calls import CallArena
from vinv.campaign.races.request_scenes import RequestScene
from vinv.campaign.races.requests import RequestArena
from vinv.campaign.races.search import Arena, Switch
from vinv.exercise.bank.batch import TIMEOUT_S
from vinv.exercise.runner import Runner
from vinv.exercise.target import Target
from vinv.messages.case import Case
from vinv.messages.login import LoginPlan
from vinv.messages.probe import CODE
from vinv.workspace.source import Source

Scene = TypeVar("Scene", CallScene, RequestScene)

_MOST_REPEATS = 12


class Venue(Protocol[Scene]):
    service: str
    login: LoginPlan
    source: Source

    def arena(self, scene: Scene) -> Arena: ...

    def sequel(self, scene: Scene) -> Scene | None:
        """A scene that only running this one could suggest."""

    def tell(self, scene: Scene, switch: Switch, finding: str) -> str: ...

    def redact(self, text: str) -> str: ...


class Calls:
    service = CODE
    login = LoginPlan()

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.source = Source(lab.world.access.source_root)

    def arena(self, scene: CallScene) -> Arena:
        return CallArena(scene, self._lab)

    def sequel(self, scene: CallScene) -> None:
        return None

    def tell(self, scene: CallScene, switch: Switch, finding: str) -> str:
        return telling.describe_calls(scene, switch, finding)

    def redact(self, text: str) -> str:
        return self._lab.redact(text)


class Requests:
    def __init__(self, runner: Runner, conductor: Conductor, deadlock_s: float) -> None:
        self._runner, self._conductor, self._deadlock_s = runner, conductor, deadlock_s
        self.service, self.login = runner.courier.access.name, runner.login
        self.source = Source(runner.courier.access.source_root)

    def arena(self, scene: RequestScene) -> Arena:
        return RequestArena(scene, self._runner, self._conductor, self._deadlock_s)

    def sequel(self, scene: RequestScene) -> RequestScene | None:
        """If repeating a write uses something up, the race for the last one."""
        step = scene.pair[0]
        if scene.only_reads or step != scene.pair[1] or step in scene.setup.steps:
            return None
        self._runner.reset()
        earlier = self._runner.run(scene.setup, TIMEOUT_S)
        for accepted in range(_MOST_REPEATS):
            if not self._runner.step(step, earlier, TIMEOUT_S).normal:
                setup = Case((*scene.setup.steps, *[step] * (accepted - 1)))
                return replace(scene, setup=setup) if accepted > 1 else None
        return None

    def tell(self, scene: RequestScene, switch: Switch, finding: str) -> str:
        return telling.describe_requests(scene, switch, self.login, finding)

    def redact(self, text: str) -> str:
        return self._runner.redact(text)


@contextlib.contextmanager
def in_service(target: Target, login: LoginPlan, deadlock_s: float) -> Iterator[Requests]:
    with Runner(target, login) as runner, Conductor(target.access) as conductor:
        yield Requests(runner, conductor, deadlock_s)
