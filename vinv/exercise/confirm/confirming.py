"""Finds the shortest case that shows a sighted defect in a reset world."""

import math
from collections.abc import Callable, Iterator
from time import monotonic

from msgspec.structs import replace

from vinv.exercise.confirm.causes import describe, with_plain_word
from vinv.exercise.confirm.linking import with_references
from vinv.exercise.confirm.shrinking import fewer_steps, renamed, simpler_values, without
from vinv.exercise.explore.journal import Entry, case_of, closure, things_of, with_sent_values
from vinv.exercise.explore.sightings import Sighting
from vinv.exercise.judge.bench import CHEAP_RESET_S, Bench
from vinv.exercise.wire import Reply
from vinv.messages.case import Case
from vinv.messages.finding import Finding, Repeats

_STEP_TIMEOUT_S = 5.0
_WINDOWS = (8, 64, 512, 4096)  # of the latest writes before a sighting
_FIRST_OF_A_KIND = 4
_RECENT_REQUESTS = 200
_LONG_CASE_STEPS = 250
_RENAMING_STRIDE = 26**3


def _first_creations(writes: list[Entry], user: Entry) -> list[Entry]:
    """A small id that was only guessed names one of the first things of its kind."""
    firsts: dict[str, list[Entry]] = {}
    for entry in writes:
        is_own = entry.step.identity == user.step.identity
        if is_own and entry.step.method == "POST" and entry.made_something:
            firsts.setdefault(entry.step.unit, []).append(entry)
    return [entry for alike in firsts.values() for entry in alike[:_FIRST_OF_A_KIND]]


class Confirmation:
    def __init__(
        self, bench: Bench, sighting: Sighting, hang_s: float, offsets: Callable[[], int]
    ) -> None:
        self._bench, self.sighting, self._offsets = bench, sighting, offsets
        self._is_hang = sighting.finding.kind == "hang"
        self._timeout = hang_s if self._is_hang else min(hang_s, _STEP_TIMEOUT_S)
        self._found = sighting.finding  # as it showed in the latest run that failed
        self._suspects = sighting.scene
        self._until = 0.0
        self._was_cut_short = False  # the latest run, by the deadline
        self._answers: dict[Case, list[Reply]] = {}  # of the cases that failed in a reset world
        self._passed: list[list[Entry]] = []  # the histories that ran to their end without it

    def run(self, shrink_until: float, until: float) -> Finding:
        """Shrinking ends at `shrink_until`; the search for a case that repeats, at `until`.

        A search that ran out of time goes on from there when this is called again.
        """
        case, repeats = self._search(shrink_until, until)
        if repeats == "confirmed" and not self.sighting.needs_proof:
            self._until = until
            case = self._without_needless_oddity(case)
        found = describe(self.sighting, self._found, case, self._suspects)
        linked = with_references(case, self._answers.get(case, ()))
        return replace(found, case=linked, repeats=repeats)

    def _without_needless_oddity(self, case: Case) -> Case:
        """Else a fix that refuses the odd value would pass, and leave the fault."""
        plain = with_plain_word(self.sighting, case, self._suspects)
        if plain and self._fails_as_things_stand(plain) and self._fails_afresh(plain):
            return plain
        return case

    def _search(self, shrink_until: float, until: float) -> tuple[Case, Repeats]:
        first = case_of(self.sighting.scene)
        plain = case_of(closure([self.sighting.entry]))
        is_cheap = not self.sighting.needs_proof  # the others cost a time-out or a restart a run
        if is_cheap and len(plain.steps) == len(first.steps) and not self._passed:
            # Most defects need only their own request. Shrinking first saves them a reset.
            self._until = shrink_until
            if self._fails_as_things_stand(plain):
                shrunk = simpler_values(plain, self._fails_as_things_stand)
                self._until = until
                if self._fails_afresh(shrunk):
                    return shrunk, self._steadiness(shrunk)
        self._until = until
        for entries in self._histories():
            if monotonic() > until:
                return first, "unconfirmed"
            case = case_of(entries)
            if (number := self._failing_step(case, afresh=True)) is not None:
                case, self._suspects = Case(case.steps[: number + 1]), entries
                case = with_references(case, self._answers.get(case, ()))
                # A long history is of no use to anyone, so it may take the time for searching too.
                self._until = until if len(entries) > 12 else shrink_until
                return (case, "confirmed") if self._is_hang else self._shrink(case, is_cheap)
            if not self._was_cut_short:
                self._passed.append(entries)
        return first, "unconfirmed" if self._was_cut_short else "flaky"

    def _shrink(self, case: Case, values_too: bool) -> tuple[Case, Repeats]:
        case = fewer_steps(case, self._fails_afresh)
        if values_too:
            shrunk = simpler_values(case, self._fails_as_things_stand)
            if shrunk != case and self._fails_afresh(shrunk):
                case = fewer_steps(shrunk, self._fails_afresh)
            elif shrunk != case and len(case.steps) <= 3:
                case = simpler_values(case, self._fails_afresh)
        case = self._without_refused(case)
        return case, self._steadiness(case)

    def _without_refused(self, case: Case) -> Case:
        """Even if time is up: a replay takes a refused first step for a set-up that has broken."""
        replies = self._answers.get(case, ())
        shorter = without(case, {n for n, reply in enumerate(replies) if 400 <= reply.status < 500})
        return shorter if shorter != case and self._shows(shorter, afresh=True) else case

    def _steadiness(self, case: Case) -> Repeats:
        """One failure may be luck. Where it costs little, the case must keep failing."""
        bench, self._until = self._bench, math.inf
        is_costly = self.sighting.needs_proof or len(case.steps) > _LONG_CASE_STEPS
        if is_costly or (bench.restart_s >= CHEAP_RESET_S and not bench.clean):
            return "confirmed"
        only_reads = bench.clean
        steady = only_reads and all(self._shows(case, afresh=False) for _ in range(5))
        # A read may have changed something; only resets tell that from luck.
        steady = steady or all(
            self._shows(case, afresh=True) for _ in range(3 if only_reads else 2)
        )
        return "confirmed" if steady else "flaky"

    def _histories(self) -> Iterator[list[Entry]]:
        """Ever more of what came before the sighting, the likeliest to matter first."""
        sighting = self.sighting
        before = sighting.journal[: sighting.entry.number]
        writes = [entry for entry in before if entry.changed]
        things = things_of(sighting.scene)
        touching = [e for e in writes if any(ref.thing in things for _, ref in e.refs)]
        alike = [entry for entry in before if entry.step.unit == sighting.entry.step.unit]
        choices = [sighting.scene]
        if not self._is_hang:
            hostile = [entry for entry in writes if entry.is_hostile]
            choices += [touching[-_WINDOWS[1] :], _first_creations(writes, sighting.entry)]
            choices += [kind[-size:] for size in _WINDOWS[:2] for kind in (hostile, writes)]
            choices += [alike[-_RECENT_REQUESTS:], before[-_RECENT_REQUESTS:]]
            choices += [writes[-size:] for size in _WINDOWS[2:]]
        for extra in choices if self._bench.runner.resettable else choices[:1]:
            if (entries := closure([*extra, *sighting.scene])) in self._passed:
                continue
            yield entries
            # An id that a body borrowed may have mattered only for naming nothing.
            if extra is sighting.scene and not self._is_hang:
                as_sent = with_sent_values(entries)
                if case_of(as_sent) != case_of(entries):
                    yield as_sent

    def _shows(self, case: Case, *, afresh: bool) -> bool:
        return self._failing_step(case, afresh=afresh) == len(case.steps) - 1

    def _failing_step(self, case: Case, *, afresh: bool) -> int | None:
        if afresh:
            self._bench.start_afresh()
        origin = self.sighting.finding.id
        trial = self._bench.run(case, self._timeout, origin, self._until)
        self._was_cut_short = len(trial.replies) < len(case.steps) and monotonic() > self._until
        if self._bench.runner.lost or (trial.replies and trial.replies[-1].outcome == "timeout"):
            self._bench.reset()
        if (number := trial.step_of(origin)) is not None:
            self._found = trial.defects[number]
            if afresh and self._bench.runner.resettable:
                self._answers[Case(case.steps[: number + 1])] = trial.replies
        return number

    def _fails_afresh(self, case: Case) -> bool:
        return monotonic() < self._until and self._shows(case, afresh=True)

    def _fails_as_things_stand(self, case: Case) -> bool:
        """Cheap, and only a hint: what earlier runs left may be why it fails."""
        if monotonic() > self._until:
            return False
        found = self._found
        fails = self._shows(renamed(case, self._offsets() * _RENAMING_STRIDE), afresh=False)
        self._found = found
        return fails
