"""How a campaign forces a switch or a fault inside the user's interpreter.

A request with a negative number in `REQUEST_HEADER` is steered. The probe connects to the feedback
socket's path plus `SOCKET_SUFFIX`, and each side writes lines of JSON: `Began`, answered by an
`Order`; perhaps `Held`, answered by any byte to let go; then `Ended`.
"""

from typing import Literal

from vinv.messages.base import Message, Record
from vinv.messages.feedback import Fault

SOCKET_SUFFIX = ".steer"


class Point(Record):
    """A place where the user's code can be interrupted, or where it crosses a boundary."""

    file: str
    line: int
    symbol: str
    kind: Literal["line", "store", "await", "http", "database", "file"]
    visit: int = 1
    faults: tuple[str, ...] = ()  # those that could happen at a boundary


class Order(Record):
    """With no goal, the request only reports the points that it passes."""

    injects: bool = False  # else it is held at the goal
    goal: Point | None = None
    fault: str = ""


class Began(Message):
    request: int


class Held(Message):
    pass


class Ended(Message):
    points: tuple[Point, ...] = ()
    reached: bool = False
    fault: Fault | None = None
