"""Which failures still stand, and what each one said."""

from collections.abc import Sequence

import msgspec
import numpy as np

from vinv.analysis.capture import Capture
from vinv.ledger.traces import FailureRow
from vinv.messages.tracing import Failure
from vinv.tracer.probe._vinv_probe.layout import FILE_SHIFT

MAX_MESSAGE = 200

_decode_error = msgspec.msgpack.Decoder(Failure | None).decode


def error_of(failure: FailureRow) -> Failure | None:
    error: Failure | None = _decode_error(failure.error)
    return error


def message_of(failure: FailureRow) -> str:
    if error := error_of(failure):
        return headline(error.exception, error.message)
    return f"answered {failure.status}" if failure.status else "failed without an exception"


def headline(exception: str, message: str) -> str:
    return shortened(f"{exception}: {message}" if message else exception)


def shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= MAX_MESSAGE else text[: MAX_MESSAGE - 3] + "..."


def since_passed(capture: Capture) -> list[FailureRow]:
    """A route may pass merely for lack of the bad input, so it takes a change of source as well."""
    passed = capture.stored.failures_since_passed(requests_too=bool(capture.changed_files))
    return [f for f in passed if f.status is None or may_be_fixed(capture, f)]


def may_be_fixed(capture: Capture, failure: FailureRow) -> bool:
    """Whether a file changed that the failed run used, or that only declares: schemas, settings."""
    used = files_run(failure)
    for path in capture.changed_files:
        versions = [file for file in capture.versions if file.path == path]
        if any(file.id in used for file in versions):
            return True
        if not any(capture.stored.saw(s.id) for file in versions for s in file.symbols):
            return True
    return False


def files_run(failure: FailureRow) -> set[int]:
    return set((np.frombuffer(failure.lines or failure.symbols, np.int64) >> FILE_SHIFT).tolist())


def still_failing(captures: Sequence[Capture]) -> Capture | None:
    """The newest capture with a failure that no later capture has seen pass."""
    for capture in captures:
        failed = capture.row.failed_runs
        if failed and failed > sum(failure.runs for failure in since_passed(capture)):
            return capture
    return None
