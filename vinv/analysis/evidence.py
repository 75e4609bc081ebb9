"""What failed and passed runs say about each function that a failure ran."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from vinv.analysis.application import is_test
from vinv.analysis.capture import Capture, Function, line_id
from vinv.analysis.failures import error_of
from vinv.ledger.traces import FailureRow

FAILURES_READ = 200  # for their stacks; line counts always cover every run


@dataclass
class Evidence:
    failed: int = 0
    passed: int = 0
    lines: dict[int, tuple[int, int]] = field(default_factory=dict)  # by id: failed, passed
    # Of the runs that called it, how many failed and passed without running some line.
    skips: set[tuple[int, int]] = field(default_factory=set)
    on_stack: int = 0
    near_raise: float = 0.0  # how close to its exception it is, averaged over failures; 0 to 1
    broke_request: bool = False  # it was the innermost on the stack of a failed request
    stack_lines: Counter[int] = field(default_factory=Counter)
    failures: list[FailureRow] = field(default_factory=list)


@dataclass
class Spectrum:
    failed: int
    passed: int
    failures: list[FailureRow]
    functions: dict[Function, Evidence]


def gather(capture: Capture, obsolete: list[FailureRow]) -> Spectrum:
    gone = {failure.signature for failure in obsolete}
    frequent = capture.stored.failures(FAILURES_READ + len(gone))
    distinct = capture.stored.failures_by_origin(FAILURES_READ)
    read = {failure.signature: failure for failure in frequent + distinct}
    failures = [f for f in read.values() if f.runs and f.signature not in gone]
    functions = _by_function(capture, _line_spectrum(capture, failures, obsolete))
    _add_stacks(capture, failures, functions)
    return Spectrum(
        failed=capture.row.failed_runs - sum(failure.runs for failure in obsolete),
        passed=capture.row.runs - capture.row.failed_runs,
        failures=failures,
        functions={f: evidence for f, evidence in functions.items() if not is_test(f.file)},
    )


def _line_spectrum(
    capture: Capture, failures: list[FailureRow], obsolete: list[FailureRow]
) -> dict[int, tuple[int, int]]:
    lines, failed, passed, outside = capture.line_counts.T.copy()
    for failure in obsolete:
        failed[lines.searchsorted(np.frombuffer(failure.lines, np.int64))] -= failure.runs
    failed += outside * sum(failure.runs for failure in failures if not failure.run)
    counts = zip(failed.tolist(), passed.tolist(), strict=True)
    return dict(zip(lines.tolist(), counts, strict=True))


def _by_function(
    capture: Capture, spectrum: dict[int, tuple[int, int]]
) -> dict[Function, Evidence]:
    functions: dict[Function, Evidence] = {}
    for function in capture.functions:
        versions: dict[int, tuple[int, int]] = {}
        for file, symbol in function.definitions:
            first = line_id(file, 0)
            counts = {first | line: spectrum.get(first | line, (0, 0)) for line in symbol.lines}
            # A function ran as often as its most-run line did.
            failed, passed = most = max(counts.values(), default=(0, 0))
            if not failed:
                continue
            versions[file.id] = max(versions.get(file.id, most), most)
            evidence = functions[function] = functions.get(function) or Evidence()
            for line, ran in counts.items():
                if ran[0]:
                    evidence.lines[line] = ran
                if ran[0] < failed and ran[1] <= passed:
                    evidence.skips.add((failed - ran[0], passed - ran[1]))
        for failed, passed in versions.values():
            functions[function].failed += failed
            functions[function].passed += passed
    return functions


def _add_stacks(
    capture: Capture, failures: list[FailureRow], functions: dict[Function, Evidence]
) -> None:
    total = sum(failure.runs for failure in failures)
    for failure in failures:
        share, error = failure.runs / total, error_of(failure)
        stack: dict[Function, int] = {}
        for frame in reversed(error.frames if error else ()):
            if function := capture.function_at(frame):
                stack.setdefault(function, frame.line)
        for depth, (function, line) in enumerate(stack.items()):
            evidence = functions.setdefault(function, Evidence())
            evidence.on_stack += failure.runs
            evidence.near_raise += share / (1 + depth)
            evidence.broke_request |= depth == 0 and failure.status is not None
            evidence.stack_lines[line] += failure.runs
            evidence.failures.append(failure)
