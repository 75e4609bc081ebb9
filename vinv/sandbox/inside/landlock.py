"""Confines this process and its descendants with Landlock, as far as the kernel's version goes."""

import os
import struct
from collections.abc import Sequence

from vinv.sandbox.inside.libc import call, forbid_new_privileges

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # the same on every architecture
ASK_VERSION = 1
PATH_RULE, PORT_RULE = 1, 2

WRITE_FILE = 1 << 1
REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
REFER, TRUNCATE, RESOLVE_UNIX = 1 << 13, 1 << 14, 1 << 16
CONNECT_TCP, SEND_UDP = 1 << 1, 1 << 3
ABSTRACT_SOCKETS_AND_SIGNALS = 0b11
# Each right, with the version that brought it.
FILE_RIGHTS = {WRITE_FILE | REMOVE_AND_MAKE: 1, REFER: 2, TRUNCATE: 3, RESOLVE_UNIX: 9}
NETWORK_RIGHTS = {CONNECT_TCP: 4, SEND_UDP: 10}
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty")
SHARED_MEMORY = "/dev/shm"  # where multiprocessing makes its locks


def restrict(writable: Sequence[str], ports: Sequence[int]) -> None:
    version = call("syscall", CREATE_RULESET, None, 0, ASK_VERSION)
    files = sum(right for right, since in FILE_RIGHTS.items() if version >= since)
    network = sum(right for right, since in NETWORK_RIGHTS.items() if version >= since)
    handled = struct.pack("=QQQ", files, network, ABSTRACT_SOCKETS_AND_SIGNALS * (version >= 6))
    ruleset = call("syscall", CREATE_RULESET, handled, len(handled), 0)
    rights = dict.fromkeys(writable, files)
    rights |= dict.fromkeys(DEVICES, files & (WRITE_FILE | TRUNCATE))
    rights[SHARED_MEMORY] = files & ~RESOLVE_UNIX
    for path, allowed in rights.items():
        if os.path.exists(path):
            place = os.open(path, os.O_PATH)
            call("syscall", ADD_RULE, ruleset, PATH_RULE, struct.pack("=Qi", allowed, place), 0)
            os.close(place)
    for port in ports if network else ():
        call("syscall", ADD_RULE, ruleset, PORT_RULE, struct.pack("=QQ", CONNECT_TCP, port), 0)
    forbid_new_privileges()
    call("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
