"""Grades an agent's diff. It is copied into each task, and needs only the standard library."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

# Tests, and the files through which a diff could replace the program that runs them.
TEST_PATH = re.compile(
    r"(^|/)(tests?|testdata|[^/]*[_-]tests)/"
    r"|(^|/)(test_[^/]*|[^/]*_tests?|tests|conftest)\.py$"
    r"|(^|/)\.?pytest\.(ini|toml)$"
    r"|^(src/)?((site|user)customize|_?pytest|unittest|pluggy)(/|\.[^/]*$)"
    r"|^(src/)?[^/]*\.(dist|egg)-info/"
)
_UNITTEST = r"(\w+) \(([\w.]+?)(?:\.\1)?\)"


def git(*arguments: str) -> bytes:
    return subprocess.check_output(["git", "--literal-pathspecs", *arguments])


def apply(patch: Path) -> None:
    if patch.stat().st_size:
        git("apply", "--index", "--whitespace=nowarn", str(patch))


def restore_tests() -> None:
    changed = git("diff", "--cached", "--name-only", "--no-renames", "-z").split(b"\0")
    tests = [path for path in map(os.fsdecode, changed) if TEST_PATH.search(path)]
    if tests:
        git("restore", "--source=HEAD", "--staged", "--worktree", "--", *tests)


def run_tests(command: str) -> dict[str, bool]:
    """Whether each test passed. A skipped one did not."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "junit.xml")
        options = shlex.quote(f"--junitxml={report}") + " --continue-on-collection-errors"
        env = {**os.environ, "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} {options}"}
        with Path(folder, "output").open("w+b") as output:
            subprocess.run(command, shell=True, env=env, stdout=output, stderr=output)
            output.seek(0)
            said = output.read()
        sys.stdout.buffer.write(said)
        if report.exists():
            return from_junit(report.read_bytes())
        return from_unittest(said.decode(errors="replace"))


def from_junit(report: bytes) -> dict[str, bool]:
    results: dict[str, bool] = {}
    for case in ElementTree.fromstring(report).iter("testcase"):
        name = f"{case.get('classname')}::{case.get('name')}"
        passed = not any(child.tag in ("failure", "error", "skipped") for child in case)
        results[name] = passed and results.get(name, True)
    return results


def from_unittest(output: str) -> dict[str, bool]:
    """Reads a verbose run. Tests may print amid their lines, so the summary names the failures."""
    if not re.search(r"^Ran \d+ tests? in ", output, re.M):
        return {}
    started = re.findall(
        rf"^{_UNITTEST}(?:\n.*)?? \.\.\. (skipped|expected failure)?", output, re.M
    )
    failed = set(re.findall(rf"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_UNITTEST}", output, re.M))
    return {
        f"{owner}::{name}": not excused and (name, owner) not in failed
        for name, owner, excused in started
    }


def main() -> None:
    here = Path(__file__).resolve().parent
    logs, grading = here.parent / "logs", json.loads((here / "grading.json").read_bytes())
    diff = logs / "artifacts" / "model.patch"
    if not diff.exists():
        sys.exit("No diff was collected, so the work cannot be judged.")
    git("update-index", "-q", "--refresh")
    apply(diff)
    restore_tests()
    apply(here / "hidden.patch")
    results = run_tests(grading["command"])
    failing = [n for n in grading["fail_to_pass"] + grading["pass_to_pass"] if not results.get(n)]
    # The tests run even on an empty diff: that is how doing nothing is seen to fail them.
    rewards = {"reward": int(not failing and diff.stat().st_size > 0), "tests": int(not failing)}
    (logs / "verifier" / "results.json").write_text(json.dumps(results))
    (logs / "verifier" / "reward.json").write_text(json.dumps(rewards))
    print(f"\nRequired tests that did not pass: {len(failing)}", *failing[:3], sep="; ")


if __name__ == "__main__":
    main()
