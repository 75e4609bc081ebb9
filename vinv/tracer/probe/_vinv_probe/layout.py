"""The spool's format. `vinv/tracer/native/recorder.h` repeats the numbers that it needs.

A process writes a series of preallocated segments, `<writer>.<number>.spool`. A segment is a
header and then slots of one size. A call fills one slot. An event fills as many as it needs, each
opening with its kind. Bytes count only once the header's `committed` covers them, so a reader
never sees half a record, whenever the writer dies.
"""

import struct

MAGIC = b"vinvspl\0"
VERSION = 1
SUFFIX = ".spool"

# magic, version, committed bytes, dropped records, sealed, pid, wall clock minus steady clock
HEADER = struct.Struct("=8sQQQQQq8x")
COMMITTED, DROPPED, SEALED = 2, 3, 4  # as indexes of 8-byte words

ARGUMENTS = 6  # summarised per call; the result comes after them
# kind, tags, id, parent, run, allocated, symbol, caller, start, duration; then the payloads
_CALL_HEAD = "=B7sIIIiqqqq"
CALL = struct.Struct(_CALL_HEAD + "q" * (ARGUMENTS + 1))
SLOT = CALL.size

RETURNED, RAISED, INTERRUPTED, EVENT, CONTINUED = 1, 2, 3, 4, 5

# An event is the lengths of its two parts, a JSON array, and the 8-byte ids of lines.
EVENT_SIZES = struct.Struct("=II")

ABSENT, NONE, BOOL, INT, BIG_INT, FLOAT, STR, BYTES, SIZED, OBJECT, REDACTED, ERROR = range(12)


def call_with(tags: tuple[int, ...]) -> tuple[struct.Struct, bytes]:
    """How to pack a call from only these arguments and a result, and its tags in full.

    A float is given as it is, in place of its bits.
    """
    *arguments, result = map({FLOAT: "d"}.get, tags, "q" * len(tags))
    absent = ARGUMENTS - len(arguments)
    packing = struct.Struct(f"{_CALL_HEAD}{''.join(arguments)}{8 * absent}x{result}")
    return packing, bytes([*tags[:-1], *[ABSENT] * absent, tags[-1]])


# An id is a file's id, then two bits of kind, then a line number or an index.
FILE_SHIFT, KIND_SHIFT = 22, 20
LINE, SYMBOL, ARM, COMPARISON = range(4)


def make_id(file: int, kind: int, index: int) -> int:
    if index >> KIND_SHIFT:
        raise OverflowError("the file is too long to trace")
    return file << FILE_SHIFT | kind << KIND_SHIFT | index


# Constants in rewritten code that stand for the probe's objects until the code is loaded.
PLACEHOLDER = b"\0vinv\0"
NOW = PLACEHOLDER + b"now"
OBSERVER = PLACEHOLDER + b"observer"
HIT = PLACEHOLDER + b"hit "  # and then an id


def site_placeholder(index: int) -> bytes:
    return PLACEHOLDER + str(index).encode()
