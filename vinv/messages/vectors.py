"""The embedder's messages."""

from collections.abc import Callable

from vinv.messages.base import Message, Record
from vinv.messages.jobs import Failure

Downloaded = Callable[[str, int, int], None]  # a file's name, its bytes so far, and its size


class Embed(Message):
    """Start giving every indexed symbol a vector. Answered at once, with a `Filling`."""


class HowFar(Message):
    """Answered with a `Filling`."""


class Filling(Record):
    done: int = 0
    total: int = 0
    finished: bool = False  # with everything that an `Embed` has asked for
    failure: Failure | None = None
