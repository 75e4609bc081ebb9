"""Which failures still stand, and what each one said."""

from collections.abc import Sequence

import msgspec

from vinv.analysis.capture import Capture
from vinv.ledger.traces import FailureRow
from vinv.messages.tracing import Failure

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
    return capture.stored.failures_since_passed(requests_too=bool(capture.changed_files))


def still_failing(captures: Sequence[Capture]) -> Capture | None:
    """The newest capture with a failure that no later capture has seen pass."""
    for capture in captures:
        failed = capture.row.failed_runs
        if failed and failed > sum(failure.runs for failure in since_passed(capture)):
            return capture
    return None
