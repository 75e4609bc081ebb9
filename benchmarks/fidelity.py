"""Runs the test suites of real packages traced and untraced, and compares every test's outcome.

Exits 1 if any differs, or if a traced suite recorded no calls.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.subjects import install, unpack_sdist
from vinv.messages.tracing import TraceOptions
from vinv.tracer import spool
from vinv.tracer.launch import traced_environment

PACKAGES = {"click": "8.5.1", "attrs": "26.1.0", "flask": "3.1.3"}
TEST_REQUIREMENTS = (
    *("pytest==8.4.2", "hypothesis", "cloudpickle", "pympler"),
    *("asgiref", "greenlet", "python-dotenv"),
)
# The recorder, and whether branch arms and operands are compiled in as they are under `vinv run`.
MODES = {"c": ("c", False), "python": ("python", False), "feedback": ("c", True)}


def prepare(folder: Path, name: str) -> Path:
    repo = folder / name
    if not (repo / ".venv").exists():
        unpack_sdist(name, PACKAGES[name], repo)
        install(repo, "--editable", ".", *TEST_REQUIREMENTS)
    return repo


def run_suite(repo: Path, env: dict[str, str]) -> tuple[dict[str, str], float]:
    """Each test's outcome, and the CPU seconds that the suite took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.NamedTemporaryFile(suffix=".xml") as report:
        options = ["-p", "no:cacheprovider", "--hypothesis-seed=0", f"--junitxml={report.name}"]
        command = [repo / ".venv/bin/python", "-m", "pytest", *options]
        ran = subprocess.run(command, cwd=repo, env=env, capture_output=True, input=b"")
        if not os.path.getsize(report.name):
            output = (ran.stdout + ran.stderr)[-3000:].decode(errors="replace")
            sys.exit(f"pytest ended with {ran.returncode} in {repo}, with no report:\n{output}")
        cases = ElementTree.parse(report.name).iter("testcase")
    outcomes = {
        f"{case.get('classname')}::{case.get('name')}": case[0].tag if len(case) else "passed"
        for case in cases
    }
    return outcomes, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def calls_in(spool_dir: Path) -> int:
    calls = 0
    for writer in spool.writers(spool_dir):
        offset = 0
        while (batch := spool.read(spool_dir, writer, offset)).end != offset:
            offset, calls = batch.end, calls + len(batch.calls)
    return calls


def compare(repo: Path, mode: str, expected: dict[str, str]) -> bool:
    recorder, feedback = MODES[mode]
    with tempfile.TemporaryDirectory() as spool_dir:
        options = TraceOptions(
            root=str(repo),
            spool_dir=spool_dir,
            feedback_socket=f"{spool_dir}/nobody-listens" if feedback else None,
        )
        env = traced_environment({**os.environ, "VINV_RECORDER": recorder}, options)
        outcomes, cpu = run_suite(repo, env)
        calls = calls_in(Path(spool_dir))
    differing = sorted(t for t in expected | outcomes if expected.get(t) != outcomes.get(t))
    print(f"  {mode:9} {len(differing)} differ, {calls:,} calls recorded, {cpu:.1f} s of CPU")
    for test in differing[:20]:
        print(f"    {test}: {expected.get(test)}, but {outcomes.get(test)} when traced")
    return calls > 0 and not differing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "vinv-fidelity"))
    parser.add_argument("--prepare", action="store_true", help="only download and install")
    arguments = parser.parse_args()

    repos = [prepare(arguments.folder.resolve(), name) for name in arguments.packages]
    same = True
    for repo in [] if arguments.prepare else repos:
        expected, cpu = run_suite(repo, dict(os.environ))
        print(f"{repo.name}: {dict(Counter(expected.values()))}, {cpu:.1f} s of CPU untraced")
        for mode in arguments.modes:
            same &= compare(repo, mode, expected)
    sys.exit(not same)


if __name__ == "__main__":
    main()
