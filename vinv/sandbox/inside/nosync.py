"""Makes the calls that wait for the disk return at once: nothing in a jail needs to last.

SQLite otherwise spends milliseconds on each commit.
"""

import ctypes
import os
import struct

from vinv.sandbox.inside.libc import call, forbid_new_privileges

PR_SET_SECCOMP, FILTER_MODE = 22, 2
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
NUMBER_OFFSET, ARCHITECTURE_OFFSET = 0, 4
ALLOW, SUCCEED_WITHOUT_RUNNING = 0x7FFF0000, 0x00050000
# The architecture's audit code, and its numbers for fsync and fdatasync.
ARCHITECTURES = {"x86_64": (0xC000003E, 74, 75), "aarch64": (0xC00000B7, 82, 83)}


def skip_syncs() -> None:
    if (numbers := ARCHITECTURES.get(os.uname().machine)) is None:
        return
    architecture, fsync, fdatasync = numbers
    program = (
        (LOAD, 0, 0, ARCHITECTURE_OFFSET),
        (JUMP_IF_EQUAL, 0, 3, architecture),
        (LOAD, 0, 0, NUMBER_OFFSET),
        (JUMP_IF_EQUAL, 2, 0, fsync),
        (JUMP_IF_EQUAL, 1, 0, fdatasync),
        (RETURN, 0, 0, ALLOW),
        (RETURN, 0, 0, SUCCEED_WITHOUT_RUNNING),
    )
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in program))
    forbid_new_privileges()
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    call("prctl", PR_SET_SECCOMP, FILTER_MODE, header, 0, 0)
