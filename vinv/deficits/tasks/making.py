"""From a change to a task: find the tests that it turns, write the task, and audit it."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from vinv.deficits.running.local import LocalRunner
from vinv.deficits.tasks.audit import audit
from vinv.deficits.tasks.change import is_defined_in
from vinv.deficits.tasks.config import Grading, Task, load_task
from vinv.deficits.tasks.writer import Blueprint, write_grading, write_task
from vinv.messages.deficits import Fate
from vinv.messages.errors import VinvError
from vinv.tracer.probe._vinv_probe import redact

RUNS = 2  # of each side; a test whose result differs between them is dropped


class Made(NamedTuple):
    outcome: Fate
    detail: str
    folder: Path | None = None


class _Refused(Exception):
    def __init__(self, outcome: Fate, detail: str) -> None:
        self.made = Made(outcome, redact.text(detail))


def make_task(blueprint: Blueprint, out: Path, runner: LocalRunner) -> Made:
    """The task appears in `out` whole or not at all. It replaces an earlier one of its name."""
    target = out / blueprint.name
    if target.exists() and load_task(target).config.metadata.vinv is None:
        raise VinvError(f"{target} exists, and vinv did not write it.", "Give another --out.")
    with tempfile.TemporaryDirectory(dir=out, prefix=".draft-") as drafts:
        task = write_task(Path(drafts, blueprint.name), blueprint)
        try:
            grading, flaky = _measure(task, blueprint, runner)
        except _Refused as refusal:
            return refusal.made
        write_grading(task.folder, grading)
        if (check := audit(task)) and not check.passed:
            return Made("failed_audit", check.detail)
        shutil.rmtree(target, ignore_errors=True)
        task.folder.rename(target)
    counts = f"{len(grading.fail_to_pass)} fail-to-pass, {len(grading.pass_to_pass)} pass-to-pass"
    return Made("emitted", counts + (f", {flaky} flaky dropped" if flaky else ""), target)


def _measure(task: Task, blueprint: Blueprint, runner: LocalRunner) -> tuple[Grading, int]:
    change = blueprint.change
    before: list[dict[str, bool]] = []
    after: list[dict[str, bool]] = []
    for _ in range(RUNS):
        before.append(runner.test_results(task, b"")[0])
        results, output = runner.test_results(task, change.fix_patch)
        after.append(results)
        if not any(results.values()):
            raise _Refused("could_not_run", f"no test passed with the fix: {_cause(output)}")
        steady = sorted(test for test in results if all(run.get(test) for run in after))
        turned = [test for test in steady if not any(run.get(test) for run in before)]
        turned = [test for test in turned if is_defined_in(change.hidden_patch, test)]
        if not turned:
            raise _Refused("no_fail_to_pass", _why_none(results, change.hidden_patch))
    kept = [test for test in steady if all(run.get(test) for run in before)]
    flaky = sum(
        any(len({bool(run.get(test)) for run in side}) > 1 for side in (before, after))
        for test in set().union(*before, *after)
    )
    return Grading(blueprint.test_command, tuple(turned), tuple(kept)), flaky


def _why_none(results: dict[str, bool], hidden_patch: bytes) -> str:
    new = [passed for test, passed in results.items() if is_defined_in(hidden_patch, test)]
    if not new:
        return "the test command ran none of its new tests"
    if not all(new):
        return f"{new.count(False)} of its {len(new)} tests fail even with the fix"
    return "its tests pass without the fix, or are flaky"


def _cause(output: str) -> str:
    if "\nRan 0 tests in " in output and "Error" not in output:  # its last line is then "OK"
        return "unittest found no test, and it runs only the methods of TestCase classes"
    lines = [line for line in output.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith("Required tests")] or ["no output"]
    return ([line for line in lines if "Error" in line] or lines)[-1].strip()[:200]
