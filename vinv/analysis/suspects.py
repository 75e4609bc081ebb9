"""Ranks functions by how likely each is to hold the fault behind the failed runs."""

import math
from collections.abc import Mapping, Sequence

from vinv.analysis.capture import Capture, Function, line_id
from vinv.analysis.clues import clues
from vinv.analysis.evidence import Evidence, Spectrum, gather
from vinv.analysis.failures import error_of, message_of, shortened, since_passed, still_failing
from vinv.analysis.lookup import heading
from vinv.ledger.traces import FailureRow
from vinv.messages.runtime import FailedRuns, Suspect, SuspectLine, Suspects

MAX_LINES = 3
MAX_MESSAGES = 2
MAX_FAILURES = 5

SOFTNESS = 0.01
STACK_WEIGHT = 0.1
# Traffic meets many unrelated faults at once, and each explains only a few of the failures.
BROKE_REQUEST_WEIGHT = 0.5
# Reporting a failure calls these, so they run in failed runs as an effect and not as a cause.
_DESCRIBERS = (".__repr__", ".__str__")
DESCRIBER_WEIGHT = 0.5
# One fault cannot fail a run that never reached it. There may be several, so this is not 0.
MISSED_FAILURE_WEIGHT = 0.5
# A fault in much-used code shows best in the rarely used code beside it.
UNSUSPECTED_FILE_WEIGHT = 0.3
# A wrong condition may show only in the line that it keeps the failed runs from.
SKIPPED_LINE_WEIGHT = 0.25


def ochiai(failed: int, passed: int, all_failed: int) -> float:
    """1 for code that every failed run ran and no passed run did; 0 if no failed run did."""
    return failed / math.sqrt(all_failed * (failed + passed)) if failed else 0.0


def line_score(failed: int, passed: int, spectrum: Spectrum) -> float:
    """Ochiai, less what chance alone gives, and weighted by the share of failures it explains.

    Plain Ochiai favours code that every run goes through, such as middleware, once many fail.
    """
    if not failed or not spectrum.passed:
        return 0.0
    chance = spectrum.failed / (spectrum.failed + spectrum.passed)
    beyond_chance = max(0.0, failed / (failed + passed) - chance) / (1 - chance)
    return failed / spectrum.failed * math.sqrt(beyond_chance)


def score_functions(spectrum: Spectrum, gains: Mapping[Function, float]) -> dict[Function, float]:
    lines = {
        function: [line_score(*counts, spectrum) for counts in evidence.lines.values()] or [0.0]
        for function, evidence in spectrum.functions.items()
    }
    files = _file_weights(spectrum, lines)
    most_failed = max((evidence.failed for evidence in spectrum.functions.values()), default=0)
    missed_weight = _missed_failure_weight(spectrum, most_failed)
    weights, own = {}, {}
    for function, evidence in spectrum.functions.items():
        # A soft maximum: of two functions with equally suspect lines, the one with more leads.
        points = SOFTNESS * math.log(sum(math.exp(line / SOFTNESS) for line in lines[function]))
        if _only_describes(function, evidence):
            points *= DESCRIBER_WEIGHT
        own[function] = points + STACK_WEIGHT * math.sqrt(evidence.near_raise)
        missed = missed_weight if evidence.failed < most_failed else 1.0
        weights[function] = missed * files.get(function.file, 1.0)
    best = max((own[function] * weights[function] for function in own), default=0.0)
    scores = {}
    for function, evidence in spectrum.functions.items():
        skipped = max([line_score(*counts, spectrum) for counts in evidence.skips], default=0.0)
        points = own[function] + best * gains.get(function, 0.0)
        points += SKIPPED_LINE_WEIGHT * max(0.0, skipped - max(lines[function]))
        scores[function] = (
            points * weights[function] + BROKE_REQUEST_WEIGHT * evidence.broke_request
        )
    return scores


def _only_describes(function: Function, evidence: Evidence) -> bool:
    return function.symbol.endswith(_DESCRIBERS) and not evidence.on_stack


def _missed_failure_weight(spectrum: Spectrum, most_failed: int) -> float:
    """Nearer 1, the likelier it is mere luck that so many failures share a line."""
    runs = spectrum.failed + spectrum.passed
    shares = (
        (failed + passed) / runs
        for evidence in spectrum.functions.values()
        for failed, passed in evidence.lines.values()
        if failed == most_failed
    )
    luck = min(shares, default=1.0) ** most_failed if spectrum.passed else 1.0
    return MISSED_FAILURE_WEIGHT + (1 - MISSED_FAILURE_WEIGHT) * luck


def _file_weights(spectrum: Spectrum, lines: dict[Function, list[float]]) -> dict[str, float]:
    """1 for the file with the most suspect line, and less as a file's best falls short of it."""
    best = dict.fromkeys((function.file for function in lines), 0.0)
    for function, scores in lines.items():
        if not _only_describes(function, spectrum.functions[function]):
            best[function.file] = max(best[function.file], *scores)
    top = max(best.values(), default=0.0)
    return {file: UNSUSPECTED_FILE_WEIGHT ** (1 - own / top) for file, own in best.items() if top}


def rank_suspects(captures: Sequence[Capture], limit: int, *, chosen: bool) -> Suspects:
    """A capture that the user has `chosen` is ranked whole, whatever has passed since."""
    capture = captures[0] if chosen else still_failing(captures)
    if capture is None or not capture.row.failed_runs:
        return _nothing_failed(captures)
    obsolete = [] if chosen else since_passed(capture)
    spectrum = gather(capture, obsolete)
    scores = score_functions(spectrum, clues(capture, spectrum))
    ranked = sorted(scores, key=lambda function: (-scores[function], function.symbol))
    return Suspects(
        **heading(capture, *_notes(captures, capture, spectrum)),
        failed_runs=spectrum.failed,
        passed_runs=spectrum.passed,
        suspects=tuple(_suspect(capture, spectrum, f, scores[f]) for f in ranked[:limit]),
        failures=_grouped(spectrum.failures),
        omitted=max(0, len(ranked) - limit),
    )


def _nothing_failed(captures: Sequence[Capture]) -> Suspects:
    note = "No run failed, so nothing is suspect. Trace the test, request or script that fails."
    if any(capture.row.failed_runs for capture in captures):
        note = "Everything that failed in earlier captures has passed since."
    return Suspects(**heading(captures[0], note), failed_runs=0, passed_runs=captures[0].row.runs)


def _notes(captures: Sequence[Capture], capture: Capture, spectrum: Spectrum) -> list[str]:
    notes = []
    if capture is not captures[0]:
        notes.append("Later captures had no failure, but have not seen these runs pass.")
    if left_out := capture.row.failed_runs - spectrum.failed:
        notes.append(
            f"Left out {left_out:,} of the failed runs, whose test or route has passed since. "
            "A route may have passed on other input: name this capture to rank them all."
        )
    if not spectrum.functions:
        notes.append("The failed runs ran none of the application's functions.")
    elif not spectrum.passed:
        notes.append(
            "With no passed run to compare, this ranks by the stack alone. "
            "Tracing the whole test suite sharpens it."
        )
    return notes


def _suspect(capture: Capture, spectrum: Spectrum, function: Function, points: float) -> Suspect:
    evidence = spectrum.functions[function]
    lines = _suspect_lines(capture, spectrum, function)
    failures = evidence.failures or _failures_calling(spectrum, function)
    messages = dict.fromkeys(message_of(f) for f in sorted(failures, key=lambda f: -f.runs)[:20])
    return Suspect(
        function.symbol,
        function.file,
        lines[0].line if lines else max(evidence.stack_lines, default=function.line),
        score=round(points, 3),
        ochiai=round(ochiai(evidence.failed, evidence.passed, spectrum.failed), 3),
        failed=evidence.failed,
        passed=evidence.passed,
        on_stack=evidence.on_stack,
        lines=lines,
        messages=tuple(messages)[:MAX_MESSAGES],
    )


def _failures_calling(spectrum: Spectrum, function: Function) -> list[FailureRow]:
    return [f for f in spectrum.failures if any(f.called(symbol) for symbol in function.ids)]


def _suspect_lines(
    capture: Capture, spectrum: Spectrum, function: Function
) -> tuple[SuspectLine, ...]:
    evidence = spectrum.functions[function]
    ran = [
        (file, line, evidence.lines[line_id(file, line)])
        for file, symbol in function.definitions
        for line in symbol.lines
        if line_id(file, line) in evidence.lines
    ]
    scores = {counts: line_score(*counts, spectrum) for counts in evidence.lines.values()}
    ran.sort(key=lambda entry: (-scores[entry[2]], -evidence.stack_lines[entry[1]], entry[1]))
    return tuple(
        SuspectLine(
            line,
            round(ochiai(*counts, spectrum.failed), 3),
            *counts,
            text=shortened("".join(capture.sources.lines(file)[line - 1 : line])),
        )
        for file, line, counts in ran[:MAX_LINES]
    )


def _grouped(failures: list[FailureRow]) -> tuple[FailedRuns, ...]:
    groups: dict[object, list[FailureRow]] = {}
    for failure in failures:
        error = error_of(failure)
        if error and error.frames:
            key: object = (error.exception, error.frames[-1].file, error.frames[-1].line)
        else:
            key = message_of(failure)
        groups.setdefault(key, []).append(failure)
    largest = sorted(groups.values(), key=lambda group: -sum(failure.runs for failure in group))
    return tuple(map(_failed_runs, largest[:MAX_FAILURES]))


def _failed_runs(group: list[FailureRow]) -> FailedRuns:
    error = error_of(group[0])
    frame = error.frames[-1] if error and error.frames else None
    return FailedRuns(
        run=group[0].name,
        runs=sum(failure.runs for failure in group),
        message=message_of(group[0]),
        file=frame.file if frame else None,
        line=frame.line if frame else None,
    )
