"""The defects seen while exploring, each with the requests that led up to it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from vinv.exercise.explore.journal import Entry
from vinv.exercise.explore.scene import Scene
from vinv.exercise.explore.unit import Unit
from vinv.exercise.inputs.draft import as_number, inputs_of, lookup, parts_of
from vinv.exercise.judge.bench import Bench
from vinv.exercise.judge.rules import missing_table, quotes_made_up_setting, real_fault
from vinv.exercise.wire import Reply
from vinv.messages.case import Step
from vinv.messages.finding import Finding

MAX_ORIGINS = 500
_SMALL_IDS = range(1, 10_000)
_REVISITS = 30  # how often a known origin is compared with its simplest sighting so far


@dataclass
class Sighting:
    finding: Finding
    entry: Entry
    scene: list[Entry]  # the entry with the writes of its scene, and all that they refer to
    journal: list[Entry]  # of its world; it goes on growing after the entry
    used_to_work: bool  # its unit's plain request had succeeded
    seen: int = 1

    @property
    def needs_proof(self) -> bool:
        """A busy machine can cause a time-out, and anyone can kill a process."""
        return self.finding.kind in ("hang", "crash") or not self.finding.status

    @property
    def writes(self) -> bool:
        return any(entry.changed for entry in self.scene)

    @property
    def weight(self) -> tuple[bool, int, bool, int]:
        # One that no input explains most likely rests on state from long before.
        unexplained = self.used_to_work and not any(entry.causes for entry in self.scene)
        return unexplained or self._guesses_id, len(self.scene), self.writes, len(self.entry.causes)

    @property
    def _guesses_id(self) -> bool:
        """A small number in the path names whatever an earlier request happened to make."""
        parts = parts_of(self.entry.step.inputs)
        in_path = (cause.address for cause in self.entry.causes if cause.address[:1] == ("path",))
        return any(as_number(lookup(parts, address)) in _SMALL_IDS for address in in_path)


class Sightings:
    def __init__(
        self,
        bench: Bench,
        settled: Collection[str],
        announce: Callable[[Sighting], None],
        *,
        has_control: bool = False,
    ) -> None:
        """`settled` are origins that need no new case.

        With `has_control`, other code runs in a world like this one, and shows what that lacks.
        """
        self._has_control = has_control
        self._bench, self._settled, self._announce = bench, settled, announce
        self.by_origin: dict[str, Sighting] = {}

    def consider(self, unit: Unit, reply: Reply, scene: Scene, journal: list[Entry]) -> bool:
        """Judge the answer to the scene's last entry. True if it shows a defect."""
        entry = scene.entries[-1]
        steps, usual = [entry.step], []
        if reply.outcome == "timeout":
            steps = [earlier.step for earlier in scene.entries[:-1] if earlier.causes] + steps
            if unit.base:
                usual = [Step("", "", inputs_of(unit.base.sent, unit.base.draft.encoding))]
        found = self._bench.judge.defect(
            steps, reply, self._bench.died, usual=usual, thorough=False
        )
        if found is None or self._rests_on_blocked(unit, reply):
            return False
        if not self._has_control and self._rests_on_set_up(unit, entry.step, reply):
            return False
        if found.id not in self._settled:
            self._note(Sighting(found, entry, [], journal, unit.base is not None), scene)
        return True

    @staticmethod
    def _rests_on_blocked(unit: Unit, reply: Reply) -> bool:
        """A handler that never worked without its refused connection may fail for lack of it."""
        refused = reply.feedback is not None and bool(reply.feedback.blocked)
        if refused and not unit.succeeded and real_fault(reply) and reply.feedback:
            unit.refusal = f"it needs {', '.join(reply.feedback.blocked)}, which is out of reach"
            return True
        return False

    def _rests_on_set_up(self, unit: Unit, step: Step, reply: Reply) -> bool:
        """What vinv had to make up, or may have failed to create, says nothing about the code."""
        if not self._bench.access.prepared and (table := missing_table(step, reply)):
            unit.lacks_table = table
            return True
        if quotes_made_up_setting(reply) and not unit.succeeded:
            unit.lacks_setting = True
            return True
        return False

    def _note(self, sighting: Sighting, scene: Scene) -> None:
        found = sighting.finding
        known = self.by_origin.get(found.id)
        if known:
            known.seen += 1
        if (known.seen > _REVISITS) if known else (len(self.by_origin) >= MAX_ORIGINS):
            return
        sighting.scene, sighting.seen = scene.story(), known.seen if known else 1
        if known is None or sighting.weight < known.weight:
            self.by_origin[found.id] = sighting
        if known is None:
            self._announce(sighting)
