"""Gate 5: which of the defects that the candidate showed are its own."""

import itertools
from collections.abc import Container
from time import monotonic

from msgspec.structs import replace

from vinv.exercise.confirm.confirming import Confirmation
from vinv.exercise.explore.journal import case_of
from vinv.exercise.explore.sightings import Sighting
from vinv.exercise.judge.bench import Trial
from vinv.exercise.reproduce import shell_lines
from vinv.messages.case import Case
from vinv.messages.exploration import HANG_S
from vinv.messages.finding import Finding
from vinv.messages.settings import IgnoreSettings
from vinv.messages.verdict import Objection
from vinv.verify.gates import Observations
from vinv.verify.probing import Learned, Prober

MAX_NEW = 5  # enough to reject; each more costs a search for its shortest case
_SHRINK_S, _CONFIRM_S = 3.0, 60.0


class Comparison:
    """With no `base`, the service is new or did not start before."""

    def __init__(
        self,
        base: Prober | None,
        learned: Learned,
        candidate: Prober,
        changed: Container[tuple[str, int]],
        seen: Observations,
    ) -> None:
        self._base, self._learned, self._candidate = base, learned, candidate
        self._changed, self._seen = changed, seen
        self._offsets = itertools.count(1)

    def new_defects(self, ignore: IgnoreSettings, accepted: Container[str]) -> list[Finding]:
        found: list[Finding] = []
        sightings = self._candidate.sightings.by_origin.values()
        for sighting in sorted(sightings, key=lambda each: not self._is_in_change(each.finding)):
            if sum(f"defect:{each.id}" not in accepted for each in found) >= MAX_NEW:
                break
            if not ignore.covers(sighting.finding) and (new := self._if_new(sighting)):
                found.append(new)
                place = f" at {new.file}:{new.line}" if new.file else ""
                detail = f"{new.unit} now fails{place}: {new.summary}"
                objection = Objection(f"defect:{new.id}", detail, new.file, new.line, new.reproduce)
                self._seen.objections.append(objection)
        return found

    def _if_new(self, sighting: Sighting) -> Finding | None:
        finding = sighting.finding
        is_known = (finding.id, finding.unit) in self._learned.defects
        if is_known or self._is_old(finding, case_of(sighting.scene)):
            self._seen.notes.append(f"{finding.unit} fails as it did before: {finding.summary}")
            return None
        now, bench = monotonic(), self._candidate.bench
        confirmation = Confirmation(bench, sighting, HANG_S, self._offsets.__next__)
        finding = confirmation.run(now + _SHRINK_S, now + _CONFIRM_S)
        if finding.case and self._is_old(finding, finding.case):
            self._seen.notes.append(f"{finding.unit} fails as it did before: {finding.summary}")
        elif finding.case and finding.repeats == "confirmed":
            login = self._candidate.runner.login
            return replace(finding, login=login, reproduce=shell_lines(finding.case, login))
        else:
            once = f"{finding.unit} failed ({finding.summary}), and not reliably again."
            is_suspect = self._is_in_change(finding) or finding.repeats == "unconfirmed"
            (self._seen.doubts if is_suspect else self._seen.notes).append(once)
        return None

    def _is_old(self, finding: Finding, case: Case) -> bool:
        """The base fails these requests in the same way, or first, in a way that hid this one."""
        if self._base is None:
            return False
        self._base.bench.start_afresh()
        trial: Trial = self._base.bench.run(case, HANG_S, finding.id)
        same = (finding.kind, finding.exception, finding.unit)
        return any(
            old.id == finding.id
            or (old.kind, old.exception, old.unit) == same
            or not self._is_raised_by_change(finding)
            for old in trial.defects.values()
        )

    def _is_in_change(self, finding: Finding) -> bool:
        return any((frame.file, frame.line) in self._changed for frame in finding.frames)

    def _is_raised_by_change(self, finding: Finding) -> bool:
        return (finding.file, finding.line) in self._changed
