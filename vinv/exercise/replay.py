"""Runs one finding's case again."""

from vinv.exercise.confirm.rechecking import EXPLORED_KINDS, recheck
from vinv.exercise.runner import Runner
from vinv.exercise.survey import survey
from vinv.exercise.target import Target
from vinv.messages.exploration import HANG_S, ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.settings import IgnoreSettings

_FLAKY_RUNS = 5


def replay(target: Target, finding: Finding, hang_s: float = HANG_S) -> ReplayResult:
    if finding.case is None or not finding.case.steps:
        return ReplayResult("could-not-check", "It was only observed, so it has no case to run.")
    if finding.kind not in EXPLORED_KINDS:
        return ReplayResult("could-not-check", "It compares two versions: run `vinv regress`.")
    with Runner(target, finding.login) as runner:
        _, bench = survey(runner, target.access, IgnoreSettings())
        for _ in range(_FLAKY_RUNS if finding.repeats == "flaky" and runner.resettable else 1):
            bench.reset()
            result = recheck(bench, finding, finding.case, hang_s)
            if result.outcome == "fails":
                break
        return result
