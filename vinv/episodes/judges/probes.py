"""The judge of a campaign's finding, which its oracle reproduces."""

from functools import partial
from pathlib import Path

from vinv.campaign.replay import replay_probes
from vinv.episodes.acceptance.gate import NAME
from vinv.episodes.judge import Demands, Hearing
from vinv.episodes.judges.calls import HiddenCalls, derive_calls, judge_calls
from vinv.episodes.vault import fetch, keep
from vinv.messages.episode import Charge
from vinv.messages.errors import VinvError
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.probe import CODE
from vinv.messages.verdict import Gate, Objection
from vinv.verify.sides import Sides

_TASK = """\
Fix the defect below at its cause, for every input of its kind. vinv will then run the check that
found it again, with inputs that you are not shown. What works today must keep its answers. Input
that is invalid may be refused with an explicit `raise`, but a wrong value must become right."""
CALLS = "calls.json"
_OF_FUNCTIONS = ("function", "differential", "fault", "concurrency")
_NOTHING_HIDDEN = "Only the finding's own check was repeated: it has no hidden variants."


class ProbeJudge:
    def prepare(self, hearing: Hearing) -> Charge:
        for _ in range(2):
            if (result := _replayed(hearing, Path(hearing.docket.base))).outcome != "fails":
                raise VinvError(
                    f"{hearing.finding.id} did not fail twice on today's code. {result.detail}",
                    f"`vinv replay {hearing.finding.id}` says whether it is gone.",
                )
        if _may_be_a_function(hearing.finding) and (hidden := derive_calls(hearing)):
            keep(hearing.vault / CALLS, hidden)
        return Charge(_TASK)

    def demands(self, hearing: Hearing) -> Demands:
        return Demands({NAME: partial(_gate, hearing)}, keep_values=False)


def _gate(hearing: Hearing, sides: Sides) -> Gate:
    for _ in range(2):
        result = _replayed(hearing, sides.candidate.folder)
        if result.outcome == "fails":
            return Gate(
                NAME, "failed", "The finding is not fixed.", (Objection("", result.detail),)
            )
        if result.outcome != "gone":
            return Gate(NAME, "not-run", result.detail)
    if (file := hearing.vault / CALLS).exists():
        return judge_calls(hearing, fetch(file, HiddenCalls), sides.candidate.folder)
    return Gate(NAME, "passed", "Its check now passes, twice.", notes=(_NOTHING_HIDDEN,))


def _may_be_a_function(finding: Finding) -> bool:
    return finding.service == CODE and bool(finding.probe and finding.probe.oracle in _OF_FUNCTIONS)


def _replayed(hearing: Hearing, source: Path) -> ReplayResult:
    finding = hearing.finding
    return replay_probes(hearing.workspace, [finding], source, hearing.pulse)[finding.id]
