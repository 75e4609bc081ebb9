"""Replays each open defect on the base, to tell what a change brought from what it inherited.

Comparing two explorations would blame the change for whatever the base's happened to miss.
"""

import filecmp
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from vinv.campaign.replay import replay_probes
from vinv.exercise.replay import replay
from vinv.messages.errors import VinvError
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.novelty import Novelty
from vinv.sandbox.scratch import Scratch
from vinv.verify.sides import Side, Sides

_NO_CASE = Novelty("unknown", "It was only observed, so there is nothing to replay on the base.")


def novelties(
    sides: Sides, defects: Sequence[Finding], say: Callable[[str], None]
) -> dict[str, Novelty]:
    by_service: defaultdict[str, list[Finding]] = defaultdict(list)
    for defect in defects:
        if defect.case:
            by_service[defect.service].append(defect)
    judged = dict.fromkeys((defect.id for defect in defects), _NO_CASE)
    batches = [
        (findings, partial(_cases_on, sides.base, service, findings, say))
        for service, findings in by_service.items()
    ]
    if probed := [defect for defect in defects if defect.probe]:
        batches.append((probed, partial(replay_probes, sides.workspace, probed, sides.base.folder)))
    for findings, replayed in batches:
        try:
            results = replayed()
            judged |= {each.id: novelty_of(sides, each, results[each.id]) for each in findings}
        except VinvError as error:
            unknown = Novelty("unknown", f"The base could not be run. {error.problem}")
            judged |= dict.fromkeys((finding.id for finding in findings), unknown)
    return judged


def _cases_on(
    base: Side, service: str, findings: Sequence[Finding], say: Callable[[str], None]
) -> dict[str, ReplayResult]:
    if service not in base.plans:
        missing = ReplayResult("could-not-check", f"It has no service named {service}.")
        return dict.fromkeys((finding.id for finding in findings), missing)
    say(f"Replaying the findings of {service} on the base.")
    with (
        closing(Scratch(outside=base.workspace.root.resolve())) as scratch,
        base.world(service, scratch.folder("spool")) as world,
    ):
        world.start(say)
        return {finding.id: replay(world, finding) for finding in findings}


def novelty_of(sides: Sides, finding: Finding, on_base: ReplayResult) -> Novelty:
    if on_base.finding and _origin(on_base.finding) == _origin(finding):
        return Novelty("existing", "The base fails in the same way.")
    if finding.repeats != "confirmed":
        return Novelty("unknown", f"The base did not show it, but it is {finding.repeats}.")
    if on_base.finding:
        return Novelty("new", f"The base fails in another way: {on_base.finding.summary}")
    if on_base.outcome == "gone":
        return Novelty("new", "The base does not fail on the same input.")
    if changed := _changed_file(sides, finding):
        return Novelty("new", f"The base cannot run its case, and {changed} has changed since.")
    return Novelty("unknown", f"The base cannot run its case. {on_base.detail}")


def _origin(finding: Finding) -> tuple[str, str | None, str]:
    """Looser than an id, so that moving a function or rewording its line is not blamed."""
    place = finding.symbol.rpartition(".")[2] if finding.symbol else finding.id
    return finding.kind, finding.exception, place


def _changed_file(sides: Sides, finding: Finding) -> str | None:
    """The innermost on the way to the fault."""
    for file in filter(None, (finding.file, *(frame.file for frame in reversed(finding.frames)))):
        old, new = sides.base.folder / file, sides.candidate.folder / file
        if new.is_file() and not (old.is_file() and filecmp.cmp(old, new, shallow=False)):
            return file
    return None
