"""Decides, at each boundary that the user's code crosses, whether a fault is due."""

import sys
from collections.abc import Callable, Sequence
from types import FrameType

from .points import Point, Trail, innermost_user_frame


class Injector:
    """Once at its goal it keeps failing there, as a broken dependency does when retried."""

    def __init__(self, goal: Point | None, fault: str, is_mine: Callable[[], bool]) -> None:
        self.trail = Trail(goal, is_mine)
        self.fault = fault

    def start(self) -> None:
        from . import databases, files, upstreams

        for boundary in (databases, files, upstreams):
            boundary.install()
        _active.append(self)

    def stop(self) -> None:
        if self in _active:
            _active.remove(self)


_active: list[Injector] = []


def fault_due(boundary: str, faults: Sequence[str]) -> str:
    """One of `faults`, which are those that could really happen here, or else ""."""
    for injector in tuple(_active):
        if injector.trail.is_mine() and (frame := _caller()) is not None:
            arrived = injector.trail.passes(frame, boundary, faults)
            return injector.fault if arrived and injector.fault in faults else ""
    return ""


def _caller() -> FrameType | None:
    frame = innermost_user_frame(sys._getframe())
    # Async SQLAlchemy runs its statements in a greenlet, whose stack does not reach the caller.
    greenlet = sys.modules["greenlet"].getcurrent() if "greenlet" in sys.modules else None
    while frame is None and greenlet is not None and (greenlet := greenlet.parent) is not None:
        frame = innermost_user_frame(greenlet.gr_frame)
    return frame
