"""A full or read-only disk can stop any write. It is the user's to mend, and no fault in vinv."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vinv.messages.errors import VinvError

_LEAST_FREE_BYTES = 1 << 20
_FREE_SPACE = "Free some space in the repo's .vinv/, in ~/.vinv/ and in TMPDIR, and run again."
_MAKE_WRITABLE = "Check that path's permissions, or run on a writable clone."
_NEXT_STEPS = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EROFS: _MAKE_WRITABLE,
    errno.EACCES: _MAKE_WRITABLE,
}


@contextmanager
def disk_trouble_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NEXT_STEPS:
            raise
        problem = f"Cannot use {error.filename or 'the disk'}: {error.strerror}."
        raise VinvError(problem, _NEXT_STEPS[error.errno]) from error


def require_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise VinvError(f"The disk that holds {folder} is full.", _FREE_SPACE)
