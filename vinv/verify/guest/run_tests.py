"""run_tests.py ROOT PROJECT SPARE [ARGUMENT...]

Runs a project's tests with its own runner, and prints one JSON line for each result. The last line
is `null`. Whatever the tests print goes to standard error. SPARE is a folder of last resort for
imports, or empty.
"""

import contextlib
import importlib
import importlib.util
import json
import os
import re
import runpy
import sys
import unittest
from typing import Any, TextIO


class Recorder:
    """A pytest plugin, and the same for unittest."""

    def __init__(self, root: str, results: TextIO) -> None:
        self._root, self._results = root, results
        self._folder = os.getcwd()

    def record(self, file: str, test: str, outcome: str, error: str = "", at: str = "") -> None:
        file, at = (os.path.relpath(os.path.join(self._folder, p), self._root) for p in (file, at))
        result = {"file": file, "test": test, "outcome": outcome, "error": error[:300], "at": at}
        print(json.dumps(result), file=self._results, flush=True)

    def pytest_configure(self, config: Any) -> None:
        self._folder = str(config.rootpath)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            said = re.findall(r"^E\s+(.*)", report.longreprtext, re.M)
            self.record(report.nodeid.partition("::")[0], "", "failed", "".join(said[-1:]))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            file, _, test = report.nodeid.partition("::")
            crash = getattr(report.longrepr, "reprcrash", None)
            error, at = (crash.message, crash.path) if crash else ("", "")
            self.record(file, test, report.outcome, error.partition("\n")[0], at)

    def listen_to_unittest(self) -> None:
        outcomes = {"Success": "passed", "Skip": "skipped", "ExpectedFailure": "skipped"}
        for event in (*outcomes, "Failure", "Error", "SubTest"):
            self._listen(f"add{event}", outcomes.get(event, "failed"))

    def _listen(self, method: str, outcome: str) -> None:
        original = getattr(unittest.TestResult, method)

        def heard(result: Any, test: Any, *details: Any) -> None:
            raised = details[-1] if details and isinstance(details[-1], tuple) else None
            if raised or outcome != "failed":
                self._record_case(test, outcome, raised)
            original(result, test, *details)

        setattr(unittest.TestResult, method, heard)

    def _record_case(self, test: Any, outcome: str, raised: Any) -> None:
        error = at = ""
        if raised:
            error, trace = f"{raised[0].__name__}: {raised[1]}".partition("\n")[0], raised[2]
            while trace:
                at, trace = trace.tb_frame.f_code.co_filename, trace.tb_next
        module = type(test).__module__
        if module.startswith("unittest."):  # a module or a fixture that failed
            self.record("", "", outcome, error, at)
        else:
            file = getattr(sys.modules[module], "__file__", None) or module
            name = f"{type(test).__name__}::{getattr(test, '_testMethodName', test)}"
            self.record(file, name, outcome, error, at)


def run(recorder: Recorder, arguments: list[str]) -> None:
    if os.path.isfile("manage.py") and not importlib.util.find_spec("pytest_django"):
        recorder.listen_to_unittest()
        sys.argv = ["manage.py", "test", "--noinput", *arguments]
        runpy.run_path("manage.py", run_name="__main__")
    elif importlib.util.find_spec("pytest"):
        options = ["-q", "-p", "no:cacheprovider", "-p", "no:randomly", "--maxfail=0"]
        options += ["--continue-on-collection-errors", "--tb=short", *arguments]
        importlib.import_module("pytest").main(options, plugins=[recorder])
    else:
        recorder.listen_to_unittest()
        is_apart = os.path.isdir("tests") and not os.path.isfile("tests/__init__.py")
        unittest.main(None, argv=["unittest", "discover", *["-s", "tests"] * is_apart, *arguments])


def main(root: str, project: str, spare: str, *arguments: str) -> None:
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.chdir(os.path.join(root, project))
    sys.path[0] = os.getcwd()
    sys.path += filter(None, [spare])
    with contextlib.suppress(SystemExit):
        run(Recorder(root, results), list(arguments))
    print("null", file=results, flush=True)
    os._exit(0)  # A test may have left a thread running.


if __name__ == "__main__":
    main(*sys.argv[1:])
