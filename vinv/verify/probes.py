"""The campaign's findings, tried on both sides: one that the base is free of must not come back."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from vinv.campaign.replay import plans_of, replay_probes
from vinv.messages.errors import VinvError
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.verdict import Objection
from vinv.verify.change import Change
from vinv.verify.crew import Crew
from vinv.verify.gates import Observations, counted
from vinv.verify.sides import Side, Sides

MAX_PROBES = 30
_MAX_TRACED = 5


class ProbeChecks:
    def __init__(self, sides: Sides, change: Change, crew: Crew, known: Sequence[Finding]) -> None:
        self._sides, self._crew = sides, crew
        self._changed = {file.path for file in change}
        self._known = sorted(known, key=lambda f: (not self._is_touched(f), f.state != "fixed"))
        self._passing: list[Finding] = []

    def run(self, seen: Observations) -> None:
        if not (chosen := self._known[:MAX_PROBES]):
            return
        self._crew.phase = "replaying the campaign's findings"
        now = self._replayed(self._sides.candidate, chosen)
        self._passing = [each for each in chosen if now[each.id].outcome == "gone"]
        before = self._replayed(self._sides.base, [f for f in chosen if f not in self._passing])
        for finding in chosen:
            _judge(finding, before.get(finding.id), now[finding.id], seen)
        if replayed := sum(result.outcome != "could-not-check" for result in now.values()):
            seen.checked.append(f"Replayed {counted(replayed, 'finding')} of the campaign's.")
        if left := len(self._known) - len(chosen):
            seen.notes.append(f"{left:,} more of the campaign's findings were not replayed.")

    def traces(self) -> Iterator[Path]:
        """A spool for each of the calls that now pass and that bear on a changed file."""
        side = self._sides.candidate
        touched = list(filter(self._is_touched, self._passing))[:_MAX_TRACED]
        for plan in plans_of(side.workspace, touched, side.folder) if touched else ():
            spool_dir = self._crew.folder()
            with contextlib.suppress(VinvError):  # It may rightly exit with an error.
                self._crew.world(side, plan, spool_dir).close()
            yield spool_dir

    def _is_touched(self, finding: Finding) -> bool:
        files = {finding.file, *(frame.file for frame in finding.frames)}
        return finding.file is None or not self._changed.isdisjoint(files)

    def _replayed(self, side: Side, findings: Sequence[Finding]) -> dict[str, ReplayResult]:
        if not findings:
            return {}
        return replay_probes(side.workspace, findings, side.folder, self._crew.check)


def _judge(
    finding: Finding, before: ReplayResult | None, now: ReplayResult, seen: Observations
) -> None:
    name = f"{finding.unit} ({finding.id})"
    if before is None:
        if finding.state == "open":
            seen.notes.append(f"{name} no longer fails.")
    elif now.outcome == "could-not-check":
        seen.notes.append(f"{name} could not be replayed. {now.detail}")
    elif before.outcome == "fails":
        seen.notes.append(f"{name} fails as it did before: {now.detail}")
    else:
        found = now.finding or finding
        said = "does not" if before.outcome == "gone" else "cannot make the call"
        detail = f"{finding.unit} now fails, and the base {said}: {now.detail}"
        seen.objections.append(
            Objection(f"defect:{finding.id}", detail, found.file, found.line, found.reproduce)
        )
