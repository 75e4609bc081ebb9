"""The Environment oracle: results that change with the time zone, locale, hash seed or folder."""

import functools
import operator
import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from vinv.campaign.call_parts import arguments_of, body_of, expression_for, simpler
from vinv.campaign.environment.drift import Drift
from vinv.campaign.environment.factors import (
    CONTROL,
    GROUPS,
    SETTINGS,
    USUAL,
    Setting,
    Sighting,
    is_meant,
)
from vinv.campaign.faults.calls import calls_for
from vinv.campaign.oracles.seam import Armed, Ground, Haul, Oracle, Suspect, Turn
from vinv.campaign.oracles.targets import callees_of
from vinv.campaign.worker import Ended
from vinv.messages import codec
from vinv.messages.campaign import Arm, Callee
from vinv.messages.exploration import ReplayResult
from vinv.messages.feedback import Frame
from vinv.messages.probe import Call, Probe
from vinv.workspace.source import Source

TECHNIQUE = "other-surroundings"
_CALL_S = 4.0
_WORDS = ["pear", "fig", "apple", "plum", "fig", "lime", "date"]
_MANY_TEXTS = re.compile(r"(list|Sequence|Iterable|Collection)\[str\]", re.IGNORECASE)


class Environment(Oracle):
    name = "environment"

    def __init__(self, ground: Ground) -> None:
        super().__init__(ground)
        self._source = Source(str(ground.workspace.root))
        self._drift = Drift(ground.notes)
        self._callees: dict[str, Callee] = {}

    def arm(self) -> Armed:
        self._callees = {c.id: c for c in callees_of(self.ground) if c.kind != "class"}
        arms = [Arm(self.name, TECHNIQUE, target) for target in self._callees]
        return Armed(arms, "" if arms else "no public function could be called")

    def pull(self, arm: Arm, turn: Turn) -> Haul:
        callee = self._callees[arm.target]
        probes, advice = 0, []
        suspects: dict[str, Suspect] = {}
        for call in dict.fromkeys(self._calls(callee)):
            probes += 1
            if (usual := self._run(call, USUAL)) is None:
                continue
            advice += self._drift.advice(callee.id, usual.signatures)
            if usual.outcome.state != "returned":
                continue
            probes += len(GROUPS)
            for name, varied in self._differing(call, usual):
                factor = SETTINGS[name].factor
                words = f"{callee.id.rpartition('.')[2]} {callee.doc}"
                body = body_of(callee, self._source)
                if not is_meant(factor, usual, varied, words=words, body=body, call=call.source):
                    options = {"setting": name, "frame": codec.to_json(callee.frame).decode()}
                    probe = Probe(self.name, TECHNIQUE, callee.id, (call,), options)
                    suspects.setdefault(factor, Suspect(probe, f"{callee.id} {factor}"))
        return Haul(probes, list(suspects.values()), exhausted=True, advice=advice)

    def check(self, probe: Probe) -> ReplayResult:
        call, setting = probe.calls[0], SETTINGS[probe.options["setting"]]
        runs = [self._run(call, each) for each in (USUAL, setting, CONTROL, setting, USUAL)]
        seen = [run for run in runs if run]
        if len(seen) < len(runs) or seen[0].outcome.state != "returned":
            return ReplayResult(
                "could-not-check", "The call no longer returns in any surroundings."
            )
        usual, varied = seen[:2]
        if any(len({run.result for run in alike}) > 1 for alike in (seen[::2], seen[1::2])):
            return ReplayResult(
                "could-not-check", "Its result varies even where nothing else does."
            )
        if usual.result == varied.result:
            return ReplayResult("gone", f"It gives the same with {setting}.")
        summary = (
            f"its result depends on the {setting.factor}: it {usual}, but with {setting} {varied}"
        )
        frame = codec.from_json(probe.options["frame"], Frame)
        found = self.ground.lab.finding(
            probe, "environment-divergence", summary, [frame], cause=f"another {setting.factor}"
        )
        return ReplayResult(
            "fails", found.summary, replace(found, reproduce=_script(call, setting))
        )

    def smaller(self, probe: Probe) -> Iterable[Probe]:
        return (replace(probe, calls=(call,)) for call in simpler(probe.calls[0]))

    def _calls(self, callee: Callee) -> Iterator[Call]:
        """A plain example may be too small to have an order, so one is filled out."""
        lab = self.ground.lab
        yield from calls_for(callee, lab)
        yield from lab.examples(callee)
        for example in lab.examples(callee)[:1]:
            arguments = arguments_of(example, callee)
            for parameter in callee.parameters:
                if _MANY_TEXTS.search(parameter.annotation):
                    arguments[parameter.name] = repr(_WORDS)
                elif parameter.annotation == "str" and parameter.required:
                    arguments[parameter.name] = repr(" ".join(_WORDS))
            yield Call(example.setup, expression_for(callee, arguments) or example.expression)

    def _differing(self, call: Call, usual: Sighting) -> Iterator[tuple[str, Sighting]]:
        def other_than_usual(setting: Setting) -> Sighting | None:
            seen = self._run(call, setting)
            return seen if seen and seen.result != usual.result else None

        for group in GROUPS:
            together = functools.reduce(operator.or_, (SETTINGS[name] for name in group))
            if other_than_usual(together):
                if other_than_usual(CONTROL):
                    return
                yield from ((n, seen) for n in group if (seen := other_than_usual(SETTINGS[n])))

    def _run(self, call: Call, setting: Setting) -> Sighting | None:
        lab = self.ground.lab
        order = {"setup": call.setup, "expression": call.expression, "at_top": setting.at_top}
        imports, env = lab.imports_of(call), setting.env
        seen = lab.ask(
            "surroundings.call", order, Sighting, seconds=_CALL_S, imports=imports, env=env
        )
        if isinstance(seen, Ended) or seen.outcome.state == "unprepared":
            return None
        return None if seen.outcome.raised and seen.outcome.raised.blocked else seen


def _script(call: Call, setting: Setting) -> str:
    move = "" if setting.at_top else "import os, tempfile\nos.chdir(tempfile.mkdtemp())\n"
    variables = f"{setting} " if setting.env else ""
    return f"{variables}python - <<'END'\n{call.setup}\n{move}print(ascii({call.expression}))\nEND"
