"""What the failures' messages and last calls say about a function, which its lines do not."""

import math
import re
from collections import defaultdict

import numpy as np

from vinv.analysis.capture import Capture, Function
from vinv.analysis.chunks import Calls, unpack_calls
from vinv.analysis.evidence import Spectrum
from vinv.analysis.failures import message_of
from vinv.ledger.traces import ChunkKind, FailureRow
from vinv.tracer.spool import CALL, RESULT, Tag

RUNS_READ = 5  # each takes a few milliseconds to unpack
MESSAGES_READ = 50
CHUNKS_READ = 2
ENOUGH_CALLS = 256

RECENCY_WEIGHT = 0.2
RETURNED_NONE_WEIGHT = 0.15
# The attribute may be a base class's to set, and the trace does not say which those are.
ANY_CONSTRUCTOR_WEIGHT = 0.2
OWN_CONSTRUCTOR_WEIGHT = 0.5

_MISSING_ATTRIBUTE = re.compile(r"AttributeError.*'(?!NoneType')(\w+)' object has no attribute")


def clues(capture: Capture, spectrum: Spectrum) -> dict[Function, float]:
    """What each function gains, as a share of the best score."""
    # A name's id is a hash, so this is a fixed sample with no bias.
    failures = sorted(spectrum.failures, key=lambda failure: failure.name_id)
    gains: dict[Function, float] = defaultdict(float)
    _add_last_calls(capture, [failure for failure in failures if failure.run][:RUNS_READ], gains)
    _add_constructors(spectrum, failures[:MESSAGES_READ], gains)
    return gains


def _add_last_calls(
    capture: Capture, failures: list[FailureRow], gains: dict[Function, float]
) -> None:
    for failure in failures:
        calls = _last_calls(capture, failure)
        for later, function in enumerate(_functions(capture, calls[::-1])):
            gains[function] += RECENCY_WEIGHT / math.sqrt(1 + later) / len(failures)
        if "None" in message_of(failure):
            for function in _functions(capture, calls[calls["tags"][:, RESULT] == Tag.NONE]):
                if not function.symbol.endswith("__"):  # most of those always do
                    gains[function] += RETURNED_NONE_WEIGHT / len(failures)


def _last_calls(capture: Capture, failure: FailureRow) -> Calls:
    """In the order that they finished. There are none once the capture's spans are trimmed."""
    calls = np.empty(0, CALL)
    chunks = capture.stored.chunks_of_run(ChunkKind.CALLS, failure.writer, failure.run)
    for chunk in reversed(chunks[-CHUNKS_READ:]):
        if len(calls) < ENOUGH_CALLS:
            earlier = unpack_calls(capture.stored.chunk(chunk))
            calls = np.concatenate([earlier[earlier["run"] == failure.run], calls])
    return calls


def _functions(capture: Capture, calls: Calls) -> list[Function]:
    found = map(capture.function_of.get, dict.fromkeys(calls["symbol"].tolist()))
    return list(dict.fromkeys(filter(None, found)))


def _add_constructors(
    spectrum: Spectrum, failures: list[FailureRow], gains: dict[Function, float]
) -> None:
    missing = (_MISSING_ATTRIBUTE.search(message_of(failure)) for failure in failures)
    classes = [match[1] for match in missing if match]
    for function in spectrum.functions if classes else ():
        owner, _, name = function.symbol.rpartition(".")
        if name == "__init__":
            own = classes.count(owner.rpartition(".")[2])
            points = ANY_CONSTRUCTOR_WEIGHT * len(classes) + OWN_CONSTRUCTOR_WEIGHT * own
            gains[function] += points / len(failures)
