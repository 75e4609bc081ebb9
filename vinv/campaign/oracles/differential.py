"""The Differential oracle: a function against a named reference, its own past, or CPython."""

import contextlib
import random
import threading
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from vinv.campaign import expressions
from vinv.campaign.agreement import disagreement
from vinv.campaign.guest._vinv_campaign.shrinking import simpler_calls
from vinv.campaign.lab import BLOCKS, Lab
from vinv.campaign.oracles.seam import Armed, Ground, Haul, Oracle, Suspect, Turn
from vinv.campaign.oracles.targets import callees_of
from vinv.campaign.past import commit_of, version_at
from vinv.campaign.worker import Ended
from vinv.messages.campaign import Arm, Callee, Outcome
from vinv.messages.errors import VinvError
from vinv.messages.exploration import ReplayResult
from vinv.messages.probe import Call, Probe
from vinv.workspace.settings import suggest

REFERENCE, PAST, CPYTHON = "reference", "git-ref", "cpython"
CALLS_PER_TURN = 100
_MOST_TURNS = 30
_SUSPECTS_PER_TURN = 2
_NOT_ASKED = "no `references`, `evaluators` or `against` is set; try `--against HEAD`"


class Differential(Oracle):
    name = "differential"

    def __init__(self, ground: Ground) -> None:
        super().__init__(ground)
        self._lab, self._settings = ground.lab, ground.settings.campaign
        self._callees: dict[str, Callee] = {}
        self._commit = ""
        self._pasts: dict[str, Lab] = {}
        self._stack = contextlib.ExitStack()
        self._lock = threading.Lock()

    def arm(self) -> Armed:
        wanted = self._settings
        if not (wanted.references or wanted.evaluators or wanted.against):
            return Armed(reason=_NOT_ASKED)
        self._callees = {callee.id: callee for callee in callees_of(self.ground)}
        for name in (*wanted.references, *wanted.evaluators):
            if name not in self._callees or self._callees[name].kind != "function":
                problem = f"`{name}` in the settings is not a public function of the project."
                raise VinvError(problem, suggest(name, self._callees))
        arms = [Arm(self.name, REFERENCE, name) for name in wanted.references]
        arms += [Arm(self.name, CPYTHON, name) for name in wanted.evaluators]
        if wanted.against:
            self._commit = commit_of(self.ground.workspace, wanted.against)
            before = {callee.id for callee in self._past(self._commit).inventory().callees}
            arms += [Arm(self.name, PAST, name) for name in self._callees if name in before]
        return Armed(arms, "" if arms else f"no function of today's exists at {wanted.against}")

    def pull(self, arm: Arm, turn: Turn) -> Haul:
        probes = [self._probe(arm, call) for call in self._calls(arm, turn)]
        ours, theirs = (self._outcomes(probes, side) for side in (0, 1))
        compared = list(zip(probes, ours, theirs, strict=False))
        suspects = [
            Suspect(probe, f"{arm.technique} {arm.target} {turn.number}")
            for probe, one, other in compared
            if self._differ(probe, one, other) and self._lab.may_store(probe.calls[0])
        ]
        suspects.sort(key=lambda suspect: len(suspect.probe.calls[0].expression))
        answered = any(other.state == "returned" for _, _, other in compared)
        unanswered = f"What {arm.target} is compared with returned for none of its inputs."
        return Haul(
            probes=len(compared),
            suspects=suspects[:_SUSPECTS_PER_TURN],
            progressed=answered / (1 + turn.number),
            exhausted=not answered or turn.number >= _MOST_TURNS,
            unchecked=[unanswered] * (arm.technique != PAST and not answered and not turn.number),
        )

    def check(self, probe: Probe) -> ReplayResult:
        """Each side runs twice, since a value that changes by itself cannot be compared."""
        ours, again, theirs, theirs_again = (self._outcomes([probe], s) for s in (0, 0, 1, 1))
        if not (ours and theirs) or "unprepared" in (ours[0].state, theirs[0].state):
            return ReplayResult("could-not-check", "One side did not run to its end.")
        if ours != again or theirs != theirs_again:
            return ReplayResult("could-not-check", "One side answers differently each time.")
        if (raised := ours[0].raised) and not raised.frames:
            return ReplayResult("could-not-check", f"It cannot be called so: {raised.exception}.")
        if not (difference := self._differ(probe, ours[0], theirs[0])):
            return ReplayResult("gone", f"{probe.calls[0].expression} now agrees, or is refused.")
        frames = [c.frame for c in self._lab.inventory().callees if c.id == probe.target]
        summary = f"{probe.calls[0].expression} {difference}"
        found = self._lab.finding(
            probe, "differential-mismatch", summary, frames, cause=probe.technique
        )
        shown = self._lab.script(
            [replace(probe.calls[0], expression=f"print({probe.calls[0].expression})")]
        )
        return ReplayResult("fails", found.summary, replace(found, cause="", reproduce=shown))

    def smaller(self, probe: Probe) -> Iterable[Probe]:
        call, arm = probe.calls[0], Arm(self.name, probe.technique, probe.target)
        simpler = expressions.simpler_calls if probe.technique == CPYTHON else simpler_calls
        for expression in simpler(call.expression):
            yield self._probe(arm, replace(call, expression=expression))

    def as_test(self, probe: Probe) -> str | None:
        ours, theirs = probe.calls
        if probe.technique == PAST:
            return None
        setup = dict.fromkeys([*ours.setup.splitlines(), *theirs.setup.splitlines()])
        return "\n".join([*setup, f"assert {ours.expression} == {theirs.expression}"])

    def close(self) -> None:
        self._stack.close()

    def _calls(self, arm: Arm, turn: Turn) -> Sequence[Call]:
        callee = self._callees[arm.target]
        if arm.technique == CPYTHON:
            rng = random.Random(turn.seed)
            texts = [expressions.draw(rng, 1 + n % 2) for n in range(CALLS_PER_TURN)]
            texts += expressions.BASICS * (turn.number == 0)
            return [Call(f"import {callee.module}", f"{callee.id}({text!r})") for text in texts]
        if isinstance(study := self._lab.study(callee), Ended) or not study.examples:
            return ()
        order = {"callee": callee, "study": study, "words": self._lab.mined().words}
        order |= {"seed": turn.seed, "calls": CALLS_PER_TURN}
        calls = self._lab.ask("search.sample", order, list[Call], imports=study.modules, env=BLOCKS)
        return () if isinstance(calls, Ended) else calls

    def _probe(self, arm: Arm, call: Call) -> Probe:
        arguments = call.expression.removeprefix(arm.target)
        options, theirs = {}, call
        if arm.technique == PAST:
            options = {"commit": self._commit}
        elif arm.technique == CPYTHON:
            theirs = Call("", f"eval{arguments}")
        else:
            reference = self._settings.references[arm.target]
            module = reference.rpartition(".")[0]
            setup = f"{call.setup}\nimport {module}" if module else call.setup
            theirs = Call(setup, reference + arguments)
            options = {"reference": reference}
        return Probe(self.name, arm.technique, arm.target, (call, theirs), options)

    def _outcomes(self, probes: Sequence[Probe], side: int) -> list[Outcome]:
        """For as many of the probes as ran, in order."""
        if not probes:
            return []
        commit = probes[0].options.get("commit")
        lab = self._past(commit) if commit and side else self._lab
        calls = [probe.calls[side] for probe in probes]
        found = lab.ask(
            "search.outcomes", {"calls": calls}, list[Outcome], imports=lab.imports_of(calls[0])
        )
        return [] if isinstance(found, Ended) else found

    def _differ(self, probe: Probe, ours: Outcome, theirs: Outcome) -> str:
        other = probe.options.get("reference") or probe.options.get("commit", "")[:7] or "CPython"
        return disagreement(
            ours,
            theirs,
            other,
            same_types=probe.technique == PAST,
            strict=probe.technique == CPYTHON,
        )

    def _past(self, commit: str) -> Lab:
        with self._lock:
            if commit not in self._pasts:
                workspace = self.ground.workspace
                folder = self._stack.enter_context(version_at(workspace, commit))
                lab = Lab(workspace, self.ground.settings, source=folder)
                self._pasts[commit] = self._stack.enter_context(lab)
            return self._pasts[commit]
