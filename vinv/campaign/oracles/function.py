"""The Function oracle: calls what is public with inputs of the right types, and reports accidents.

The search runs inside the worker; see `guest/_vinv_campaign/search.py`. What it learns is kept
here, so a worker that dies loses one turn.
"""

import json
import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from vinv.campaign import audience
from vinv.campaign.guest._vinv_campaign.shrinking import simpler_calls
from vinv.campaign.lab import BLOCKS, OPERANDS
from vinv.campaign.oracles.seam import Armed, Ground, Haul, Oracle, Suspect, Turn
from vinv.campaign.oracles.targets import callees_of
from vinv.campaign.worker import Ended
from vinv.messages.base import Record
from vinv.messages.campaign import Arm, Callee, FunctionReport, Outcome, Raised, Study
from vinv.messages.exploration import ReplayResult
from vinv.messages.probe import Call, Probe

TECHNIQUES = ("boundaries", "mutation", "comparisons")
_FEWEST_CALLS, _CALLS_PER_FEATURE = 100, 10  # in one turn, if its time allows
HANG_CPU_S = 2.0
_PATIENCE_S = 15.0  # for a call that is stuck in native code, where the worker cannot stop it
_MOST_STALLS = 3
_MOST_CORPUS = 400
_FEATURES_PER_IDLE_TURN = 12  # the more code a callee runs, the longer it is given
_FULL_PROGRESS = 50  # features in one turn that no callee had reached
_USUAL_FEATURES, _MOST_FEATURES = 50, 400
_ENDS = "ends"  # a probe's option: the call ends the interpreter, so it was not shrunk there


class _Sighting(Record):
    origin: str
    call: Call


class _Turned(Record):
    calls: int
    stalls: int
    corpus: list[dict[str, str]]
    features: list[int]
    suspects: list[_Sighting]
    exhausted: bool


class _Checked(Record):
    outcome: Outcome
    accident: bool = False
    stalled: bool = False


@dataclass
class _Memory:
    corpus: list[dict[str, str]] = field(default_factory=list)
    features: set[int] = field(default_factory=set)
    calls: int = 0
    stalls: int = 0
    idle_turns: dict[str, int] = field(default_factory=dict)  # in a row, by technique
    trouble: str = ""


class Function(Oracle):
    name = "function"
    shares_targets = True

    def __init__(self, ground: Ground) -> None:
        super().__init__(ground)
        self._lab = ground.lab
        self._callees: dict[str, Callee] = {}
        self._inner: set[str] = set()
        self._helpers: set[str] = set()
        self._memories: dict[str, _Memory] = {}
        self._origins: set[str] = set()
        self._reached: set[int] = set()
        self._lock = threading.Lock()

    def arm(self) -> Armed:
        if not self._lab.project.modules:
            return Armed(reason="the repo has no module to import")
        self._callees = {callee.id: callee for callee in callees_of(self.ground)}
        self._inner = audience.inner(self._callees.values())
        failed = self._lab.inventory().unimportable
        unchecked = [f"{module} could not be imported: {why}" for module, why in failed.items()]
        self._helpers = set(filter(self._is_helper, self._callees))
        targets = [target for target in self._callees if target not in self._helpers]
        arms = [Arm(self.name, way, target) for target in targets for way in TECHNIQUES]
        return Armed(arms, "" if arms else "no public function was found", _first_few(unchecked))

    def pull(self, arm: Arm, turn: Turn) -> Haul:
        callee = self._callees[arm.target]
        memory = self._memories.setdefault(callee.id, _Memory())
        study = self._lab.study(callee)
        if isinstance(study, Ended):
            return self._after_ending(arm, study, memory, ())
        if (
            not study.examples
            or self._is_unexplained(callee, study)
            or memory.stalls >= _MOST_STALLS
        ):
            return Haul(exhausted=True)
        order = {
            "callee": callee,
            "study": study,
            "memory": self._recollection(callee, memory),
            "technique": arm.technique,
            "seed": turn.seed,
            "calls": _FEWEST_CALLS + _CALLS_PER_FEATURE * len(memory.features),
            "seconds": turn.seconds,
        }
        env = OPERANDS if arm.technique == "comparisons" else BLOCKS
        turned = self._lab.ask(
            "search.search", order, _Turned, seconds=_PATIENCE_S, imports=study.modules, env=env
        )
        if isinstance(turned, Ended):
            return self._after_ending(arm, turned, memory, study.modules)
        return self._learn(arm, turned, memory)

    def check(self, probe: Probe) -> ReplayResult:
        (call,) = probe.calls
        order = {"target": probe.target, "cpu_s": HANG_CPU_S}
        order |= {"setup": call.setup, "expression": call.expression}
        imports = self._lab.imports_of(call)
        checked = self._lab.ask(
            "search.check", order, _Checked, seconds=4 * _PATIENCE_S, imports=imports
        )
        if isinstance(checked, Ended):
            return self._judge_ending(probe, checked)
        if (raised := checked.outcome.raised) is None:
            return ReplayResult("gone", f"{call.expression} now returns.")
        if checked.accident:
            return self._failure(probe, raised, stalled=checked.stalled)
        said = self._lab.redact(f"{raised.exception}: {raised.message}")
        importing = checked.outcome.state == "unprepared" and not _in_a_function(raised)
        if importing or not raised.frames or raised.blocked or checked.stalled:
            return ReplayResult("could-not-check", f"The call can no longer be made. {said}")
        if checked.outcome.state == "unprepared" and not raised.deliberate:
            return ReplayResult("could-not-check", f"Its object can no longer be made. {said}")
        return ReplayResult("gone", f"{call.expression} is now refused. {said}")

    def smaller(self, probe: Probe) -> Iterable[Probe]:
        (call,) = probe.calls
        for expression in simpler_calls(call.expression) if _ENDS in probe.options else ():
            yield replace(probe, calls=(replace(call, expression=expression),))

    def as_test(self, probe: Probe) -> str | None:
        (call,) = probe.calls
        return None if probe.options else f"{call.setup}\n{_TEST.format(call.expression)}"

    def promise(self, arm: Arm) -> float:
        """Callers use most what the top of a package offers, and what its examples show.

        The more code a callee has been seen to run, the more room it has for a defect.
        """
        shown = len(self._lab.mined().examples.get(arm.target, ()))
        use = (0.5 if arm.target in self._inner else 1.0) * (1 + math.log10(1 + shown))
        memory = self._memories.get(arm.target)
        features = len(memory.features) + 1 if memory else _USUAL_FEATURES
        return use * math.sqrt(min(features, _MOST_FEATURES) / _USUAL_FEATURES)

    def functions(self) -> Iterator[FunctionReport]:
        for callee in self._callees.values():
            memory, study = self._memories.get(callee.id), self._lab.studied(callee)
            if callee.id in self._helpers:
                yield FunctionReport(callee.id, reason="it is a helper, tried through its callers")
            elif memory is None:
                yield FunctionReport(callee.id, reason="the budget ran out first")
            elif study is None or isinstance(study, Ended):
                yield FunctionReport(callee.id, memory.calls, reason=memory.trouble)
            elif self._is_unexplained(callee, study):
                yield FunctionReport(callee.id, reason="it is internal, and its types are unknown")
            elif study.returned:
                yield FunctionReport(callee.id, memory.calls + study.calls, succeeded=True)
            else:
                why = (
                    "no call to it returned" if study.examples else "no input could be made for it"
                )
                yield FunctionReport(callee.id, memory.calls + study.calls, reason=why)

    def _is_helper(self, target: str) -> bool:
        callee, mined = self._callees[target], self._lab.mined()
        return audience.is_helper(callee, mined, is_inner=target in self._inner)

    def _is_unexplained(self, callee: Callee, study: Study) -> bool:
        """Behind a package's front, a helper may count on whatever its callers guarantee."""
        return study.guessed and callee.id in self._inner

    def _recollection(self, callee: Callee, memory: _Memory) -> dict[str, object]:
        mined = self._lab.mined()
        with self._lock:
            return {
                "corpus": memory.corpus[-_MOST_CORPUS:],
                "features": list(memory.features),
                "settled": list(self._origins),
                "words": mined.words,
                "expected": mined.expected.get(callee.id, ()),
                "used": audience.is_used(callee, mined),
                "stalled": memory.stalls > 0,
            }

    def _learn(self, arm: Arm, turned: _Turned, memory: _Memory) -> Haul:
        with self._lock:
            advanced = not memory.features.issuperset(turned.features)
            progressed = min(len(set(turned.features) - self._reached) / _FULL_PROGRESS, 1.0)
            self._reached.update(turned.features)
            memory.corpus += turned.corpus
            memory.features.update(turned.features)
            memory.calls += turned.calls
            memory.stalls += bool(turned.stalls)
            idle = 0 if advanced else memory.idle_turns.get(arm.technique, 0) + 1
            memory.idle_turns[arm.technique] = idle
            self._origins.update(sighting.origin for sighting in turned.suspects)
        suspects = [
            Suspect(self._probe(arm, each.call, each.origin), each.origin)
            for each in turned.suspects
            if self._lab.may_store(each.call)
        ]
        stale = idle > len(memory.features) // _FEATURES_PER_IDLE_TURN
        return Haul(
            turned.calls, suspects, progressed=progressed, exhausted=turned.exhausted or stale
        )

    def _probe(self, arm: Arm, call: Call, origin: str) -> Probe:
        stalls = origin.startswith(("Spins", "MemoryError"))
        return Probe(
            self.name, arm.technique, arm.target, (call,), {"stalls": ""} if stalls else {}
        )

    def _after_ending(
        self, arm: Arm, ended: Ended, memory: _Memory, modules: Iterable[str]
    ) -> Haul:
        """Only a signal is suspect. An exit is deliberate, and native code may rightly be slow."""
        memory.stalls += 1
        memory.trouble = self._lab.redact(str(ended).strip().rpartition("\n")[2])
        suspects = []
        if ended.how == "signal" and ended.note:
            order = {"callee": self._callees[arm.target], "modules": list(modules)}
            call = self._lab.ask(
                "search.render", {**order, "arguments": json.loads(ended.note)}, Call
            )
            if isinstance(call, Call) and self._lab.may_store(call):
                probe = Probe(self.name, arm.technique, arm.target, (call,), {_ENDS: ""})
                suspects.append(Suspect(probe, f"{arm.target} {ended}"))
        failed = [f"vinv could not call {arm.target}: {memory.trouble}"] * (ended.how == "error")
        return Haul(1, suspects, exhausted=not modules or bool(failed), unchecked=failed)

    def _judge_ending(self, probe: Probe, ended: Ended) -> ReplayResult:
        if ended.how != "signal":
            return ReplayResult("could-not-check", f"The call did not return: {ended}.")
        frames = [c.frame for c in self._lab.inventory().callees if c.id == probe.target]
        finding = self._lab.finding(probe, "crash", str(ended), frames)
        return ReplayResult("fails", finding.summary, finding)

    def _failure(self, probe: Probe, raised: Raised, *, stalled: bool) -> ReplayResult:
        if stalled:
            summary = f"a small input used {HANG_CPU_S:.0f} s of CPU or 1 GiB, and did not return"
            finding = self._lab.finding(probe, "hang", summary, raised.frames[:1])
        else:
            endless = raised.exception == "RecursionError"
            summary = f"{raised.exception}: {raised.message}"
            frames = (
                [min(raised.frames, key=lambda f: (f.file, f.line))] if endless else raised.frames
            )
            finding = self._lab.finding(probe, "crash", summary, frames, exception=raised.exception)
        return ReplayResult("fails", finding.summary, finding)


# A fix may return or refuse. The test passes on the errors that Python refuses a value with.
_TEST = """\
import asyncio, collections.abc, inspect, itertools
try:
    result = {}
    if inspect.iscoroutine(result):
        asyncio.run(result)
    elif isinstance(result, collections.abc.Iterator):
        list(itertools.islice(result, 200))
except Exception as error:
    if not inspect.trace()[-1].code_context[0].lstrip().startswith(("raise", "assert")):
        raise error"""


def _in_a_function(raised: Raised) -> bool:
    return bool(raised.frames) and not any(f.symbol.endswith("<module>") for f in raised.frames)


def _first_few(lines: list[str], most: int = 5) -> list[str]:
    more = [f"Nor could {len(lines) - most} more modules."] * (len(lines) > most)
    return lines[:most] + more
