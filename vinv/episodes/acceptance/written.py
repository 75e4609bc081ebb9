"""Cases that an agent added or the user disputed with. One counts only if it fails twice first."""

from collections.abc import Callable, Iterable
from pathlib import Path

from vinv.exercise.bank.batch import TIMEOUT_S
from vinv.exercise.bank.regress import unmet_expectations
from vinv.exercise.bank.written import WrittenCase, load_cases
from vinv.exercise.runner import Runner
from vinv.exercise.target import Target
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding


def cases_in(folders: Iterable[Path | str], service: str) -> list[WrittenCase]:
    cases = [case for folder in folders for case in load_cases(Path(folder), service)]
    return [case for number, case in enumerate(cases) if case not in cases[:number]]


def failing_twice(
    target: Target, finding: Finding, cases: Iterable[WrittenCase], pulse: Callable[[], None]
) -> list[WrittenCase]:
    with Runner(target, finding.login, pulse=pulse) as runner:
        return [case for case in cases if shortfall(runner, case) and shortfall(runner, case)]


def shortfall(runner: Runner, written: WrittenCase) -> str:
    """The first expectation that it misses from a clean state, if any."""
    runner.reset()
    replies = runner.run(written.case, TIMEOUT_S)
    for step, reply, expected in zip(
        written.case.steps, replies, written.expectations, strict=True
    ):
        if reply.outcome == "not-sent":
            raise VinvError(f"The case {written.name!r} could not be sent: {reply.detail}.")
        for change in unmet_expectations(expected, reply):
            return runner.redact(f"{written.name}: {step.unit}: {change.detail}")
    return ""
