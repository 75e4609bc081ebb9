"""The Concurrency oracle: parallel calls and parallel requests, against every serial outcome."""

import ast
import contextlib
import functools
from collections import defaultdict
from collections.abc import Sequence

from vinv.campaign.lab import command_for
from vinv.campaign.oracles.seam import Armed, Ground, Haul, Oracle, Turn
from vinv.campaign.oracles.targets import callees_of, nothing_banked, served
from vinv.campaign.races import call_scenes, hunt, request_scenes
from vinv.campaign.races.call_scenes import CallScene
from vinv.campaign.races.request_scenes import RequestScene
from vinv.campaign.races.requests import DEADLOCK_S
from vinv.campaign.races.venues import Calls, in_service
from vinv.messages import codec
from vinv.messages.campaign import Arm, Callee
from vinv.messages.exploration import ReplayResult
from vinv.messages.login import LoginPlan
from vinv.messages.probe import Call, Probe

CALLS, REQUESTS = "parallel-calls", "parallel-requests"
_CALL_STRIDE, _REQUEST_STRIDE = 20, 5  # a request costs a reset, and a call only a fork


class Concurrency(Oracle):
    name = "concurrency"

    def __init__(self, ground: Ground) -> None:
        super().__init__(ground)
        self._safe: dict[str, Callee] = {}
        self._calls: dict[str, hunt.Hunt[CallScene]] = {}
        self._requests: dict[str, hunt.Hunt[RequestScene]] = {}
        self._blamed: dict[str, set[str]] = defaultdict(set)

    def arm(self) -> Armed:
        module_doc = functools.cache(self._module_doc)
        self._safe = {
            callee.id: callee
            for callee in callees_of(self.ground)
            if call_scenes.claims_safety(callee, module_doc(callee.frame.file))
        }
        arms = [Arm(self.name, CALLS, target) for target in self._safe]
        arms += [Arm(self.name, REQUESTS, service) for service in self.ground.services]
        return Armed(arms, "" if arms else "no service, and no code that says it is thread-safe")

    def uses_service(self, arm: Arm) -> bool:
        return arm.technique == REQUESTS

    def pull(self, arm: Arm, turn: Turn) -> Haul:
        if arm.technique == REQUESTS:
            return self._race_requests(arm.target, turn)
        if arm.target not in self._calls:
            callee = self._safe[arm.target]
            if not self.ground.lab.examples(callee):
                why = (
                    f"{callee.owner or callee.id} says it is thread-safe, but could not be called."
                )
                return Haul(exhausted=True, unchecked=[why])
            siblings = [c for c in self._safe.values() if _home(c) == _home(callee)]
            scenes = call_scenes.plan_scenes(callee, siblings, self.ground.lab.examples)
            self._calls[arm.target] = hunt.Hunt(
                arm.target, scenes, _CALL_STRIDE, self._blamed[CALLS]
            )
        return self._calls[arm.target].advance(Calls(self.ground.lab), CALLS, turn)

    def check(self, probe: Probe) -> ReplayResult:
        options = probe.options
        if probe.technique == CALLS:
            calls = codec.from_json(options["scene"], CallScene)
            return hunt.check(Calls(self.ground.lab), calls, probe)
        login = codec.from_json(options["login"], LoginPlan)
        with in_service(served(self.ground, options["service"]), login, DEADLOCK_S) as venue:
            return hunt.check(venue, codec.from_json(options["scene"], RequestScene), probe)

    def as_command(self, probe: Probe) -> Sequence[str]:
        if probe.technique != CALLS:
            return ()
        scene = codec.from_json(probe.options["scene"], CallScene)
        return command_for(Call(scene.setup, ", ".join(scene.pair)))

    def _race_requests(self, service: str, turn: Turn) -> Haul:
        bank = self.ground.bank(service)
        if service not in self._requests:
            scenes = request_scenes.plan_scenes(bank, self.ground.settings.ignore)
            if not scenes:
                return nothing_banked(service, "race")
            self._requests[service] = hunt.Hunt(
                service, scenes, _REQUEST_STRIDE, self._blamed[service]
            )
        with in_service(served(self.ground, service), bank.login, DEADLOCK_S) as venue:
            return self._requests[service].advance(venue, REQUESTS, turn)

    def _module_doc(self, file: str) -> str:
        """With several classes, some are likely to be parts that another one's lock guards."""
        with contextlib.suppress(SyntaxError, ValueError, OSError):
            module = ast.parse((self.ground.workspace.root / file).read_bytes())
            if sum(isinstance(node, ast.ClassDef) for node in module.body) <= 1:
                return ast.get_docstring(module) or ""
        return ""


def _home(callee: Callee) -> str:
    return callee.owner if callee.kind == "method" else callee.frame.file
