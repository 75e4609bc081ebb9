"""The Fault oracle: boundaries that fail, and streams that are split or broken."""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from time import monotonic

from msgspec.structs import replace

from vinv.campaign.call_parts import body_of, simpler
from vinv.campaign.conductor import Conductor
from vinv.campaign.faults import calls, inlets, requests, streams
from vinv.campaign.oracles.seam import Armed, Ground, Haul, Oracle, Suspect, Turn
from vinv.campaign.oracles.targets import callees_of, nothing_banked, served, shortest_cases
from vinv.exercise.runner import Runner
from vinv.messages import codec
from vinv.messages.campaign import Arm, Callee
from vinv.messages.case import Case
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.login import LoginPlan
from vinv.messages.probe import Probe
from vinv.messages.steering import Point
from vinv.workspace.source import Source


class Fault(Oracle):
    name = "fault"

    def __init__(self, ground: Ground) -> None:
        super().__init__(ground)
        self._source = Source(str(ground.workspace.root))
        self._callees: dict[str, Callee] = {}
        self._waiting: dict[str, deque[Case]] = {}
        self._tried: dict[str, set[Point]] = defaultdict(set)

    def arm(self) -> Armed:
        self._callees = {callee.id: callee for callee in callees_of(self.ground)}
        files = {callee.frame.file for callee in self._callees.values()}
        crossing = {f for f in files if calls.CROSSES.search("\n".join(self._source.lines(f)))}
        arms = [Arm(self.name, requests.TECHNIQUE, service) for service in self.ground.services]
        for callee in self._callees.values():
            if callee.frame.file in crossing:
                arms.append(Arm(self.name, calls.TECHNIQUE, callee.id))
            if inlets.inlet_of(callee, body_of(callee, self._source)):
                arms.append(Arm(self.name, streams.TECHNIQUE, callee.id))
        reason = "no service, and no function that uses HTTP, a database, a file or a stream"
        return Armed(arms, "" if arms else reason)

    def uses_service(self, arm: Arm) -> bool:
        return arm.technique == requests.TECHNIQUE

    def pull(self, arm: Arm, turn: Turn) -> Haul:
        if arm.technique == requests.TECHNIQUE:
            return self._fail_dependencies(arm.target, turn)
        lab, callee = self.ground.lab, self._callees[arm.target]
        body = body_of(callee, self._source)
        if arm.technique == streams.TECHNIQUE and (inlet := inlets.inlet_of(callee, body)):
            return streams.search(lab, callee, inlet, body)
        probes = 0
        found: list[Finding] = []
        for call in dict.fromkeys(calls.calls_for(callee, lab)):
            crossings = calls.Crossings(lab, callee.id, call, callee.doc)
            found += crossings.findings()
            probes += crossings.trials
        return Haul(probes, _suspects(found), exhausted=True)

    def check(self, probe: Probe) -> ReplayResult:
        if probe.technique == streams.TECHNIQUE:
            return streams.check(self.ground.lab, probe)
        if probe.technique == calls.TECHNIQUE:
            return calls.check(self.ground.lab, probe)
        login = codec.from_json(probe.options["login"], LoginPlan)
        with self._dependencies(probe.options["service"], login) as dependencies:
            return dependencies.check(probe)

    def smaller(self, probe: Probe) -> Iterable[Probe]:
        if probe.technique == streams.TECHNIQUE:
            return streams.smaller(probe)
        if probe.technique == calls.TECHNIQUE:
            return (replace(probe, calls=(call,)) for call in simpler(probe.calls[0]))
        cases = requests.smaller(codec.from_json(probe.options["case"], Case))
        written = (codec.to_json(case).decode() for case in cases)
        return (replace(probe, options={**probe.options, "case": text}) for text in written)

    def _fail_dependencies(self, service: str, turn: Turn) -> Haul:
        bank, ignore = self.ground.bank(service), self.ground.settings.ignore
        if service not in self._waiting:
            cases = [*bank.outbound, *shortest_cases(bank, ignore)]
            allowed = [c for c in cases if not any(ignore.covers_route(s.unit) for s in c.steps)]
            if not allowed:
                return nothing_banked(service, "inject a fault into")
            self._waiting[service] = deque(allowed)
        waiting, deadline = self._waiting[service], monotonic() + turn.seconds
        found: list[Finding] = []
        with self._dependencies(service, bank.login) as dependencies:
            while waiting and (not dependencies.trials or monotonic() < deadline):
                found += dependencies.findings(waiting.popleft(), self._tried[service])
        advice = dependencies.advice
        return Haul(
            dependencies.trials,
            _suspects(found),
            progressed=1.0,
            exhausted=not waiting,
            advice=advice,
        )

    @contextlib.contextmanager
    def _dependencies(self, service: str, login: LoginPlan) -> Iterator[requests.Dependencies]:
        target = served(self.ground, service)
        with Runner(target, login) as runner, Conductor(target.access) as conductor:
            yield requests.Dependencies(runner, conductor)


def _suspects(findings: Iterable[Finding]) -> list[Suspect]:
    firsts: dict[str, Probe] = {}
    for finding in findings:
        if finding.probe:
            firsts.setdefault(finding.id, finding.probe)
    return [Suspect(probe, name) for name, probe in firsts.items()]
