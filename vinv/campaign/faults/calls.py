"""Fails each boundary that a function crosses."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from vinv.campaign.call_parts import arguments_of, expression_for
from vinv.campaign.faults.judge import CAUSES, Escape, Trial, complaint, escape_of
from vinv.campaign.faults.samples import TEXTS
from vinv.campaign.lab import Lab
from vinv.campaign.worker import Ended
from vinv.messages.campaign import Callee
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.probe import Call, Probe
from vinv.messages.steering import Point

TECHNIQUE = "failing-boundary"
CROSSES = re.compile(
    r"\bopen\(|\.(read|write)_(text|bytes)\(|\.execute\w*\(|\.commit\("
    r"|^\s*(import|from) (urllib|http\.client|requests|httpx2?|aiohttp|urllib3)\b",
    re.MULTILINE,
)
_NAME_A_FILE = "import pathlib\ndata = pathlib.Path('data').resolve()"
_MOST_EXAMPLES = 2
_MOST_POINTS = 8
_CALL_S = 4.0
_PATH = re.compile(r"(^|_)(path|file|filename|filepath)$")
_URL = re.compile(r"(^|_)(url|uri|endpoint)$")


def calls_for(callee: Callee, lab: Lab) -> Iterator[Call]:
    """Examples, in which a path names a real file and a URL is well formed."""
    for example in lab.examples(callee)[:_MOST_EXAMPLES]:
        arguments = arguments_of(example, callee)
        arguments |= {name: "'http://upstream.invalid/'" for name in arguments if _URL.search(name)}
        yield Call(example.setup, expression_for(callee, arguments) or example.expression)
        for parameter in (each for each in callee.parameters if _PATH.search(each.name)):
            path = "data" if "Path" in parameter.annotation else "str(data)"
            expression = expression_for(callee, {**arguments, parameter.name: path})
            for text in TEXTS if expression else ():
                writing = f"{_NAME_A_FILE}\ndata.write_bytes({text.encode()!r})"
                call = Call(f"{example.setup}\n{writing}", expression or "")
                if (trial := run(lab, call)) and trial.outcome.state == "returned":
                    yield call
                    break


def run(
    lab: Lab, call: Call, goal: Point | None = None, fault: str = "", at_top: bool = False
) -> Trial | None:
    order = {"setup": call.setup, "expression": call.expression}
    steering = {"goal": goal, "fault": fault, "at_top": at_top}
    imports = lab.imports_of(call)
    trial = lab.ask("faults.inject", {**order, **steering}, Trial, seconds=_CALL_S, imports=imports)
    return None if isinstance(trial, Ended) or trial.outcome.state == "unprepared" else trial


class Crossings:
    """The boundaries of one call, and what it does when each fails."""

    def __init__(self, lab: Lab, target: str, call: Call, doc: str) -> None:
        self._lab, self._target, self._call, self._doc = lab, target, call, doc
        self.trials = 1
        self.plain = run(lab, call)
        raised = self.plain and self.plain.outcome.raised
        self._at_top = bool(raised and raised.exception == "FileNotFoundError")
        if self._at_top:
            self.plain = run(lab, call, at_top=True)

    def findings(self, only: str = "") -> Iterator[Finding]:
        usual = self.plain and escape_of(self.plain)
        for point in self.plain.points[:_MOST_POINTS] if self.plain else ():
            reactions = self._reactions(point)
            for fault, escape in reactions.items():
                # With no network, an HTTP call fails even when nothing is injected.
                is_new = escape and (
                    point.kind == "http" or not usual or usual.origin != escape.origin
                )
                summary = complaint(point.kind, fault, reactions, self._doc)
                if escape and is_new and summary and only in ("", fault):
                    yield self._finding(point, fault, escape, summary)

    def _reactions(self, point: Point) -> dict[str, Escape | None]:
        self.trials += len(point.faults)
        trials = {f: run(self._lab, self._call, point, f, self._at_top) for f in point.faults}
        return {f: escape_of(trial) for f, trial in trials.items() if trial and trial.reached}

    def _finding(self, point: Point, fault: str, escape: Escape, summary: str) -> Finding:
        options = {"fault": fault, "doc": self._lab.redact(self._doc)}
        probe = Probe("fault", TECHNIQUE, self._target, (self._call,), options)
        cause = CAUSES[point.kind, fault]
        found = self._lab.finding(
            probe, "fault-crash", summary, escape.frames, exception=escape.exception, cause=cause
        )
        lines = [*self._call.source.splitlines(), f"with {cause} at {point.file}:{point.line}"]
        told = "".join(f"# {line}\n" for line in lines)
        return replace(found, reproduce=f"{told}vinv replay {found.id}")


def check(lab: Lab, probe: Probe) -> ReplayResult:
    """An edit may have moved the boundary, so the fault is tried at each."""
    crossings = Crossings(lab, probe.target, probe.calls[0], probe.options["doc"])
    if found := next(crossings.findings(only=probe.options["fault"]), None):
        return ReplayResult("fails", found.summary, found)
    if crossings.plain is None or (not crossings.plain.points and crossings.plain.outcome.raised):
        return ReplayResult("could-not-check", "The call no longer gets as far as its boundary.")
    return ReplayResult("gone", "It now deals with the fault, or passes it on.")
