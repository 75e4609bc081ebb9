"""The places that one call or request passes, in the shape of `vinv.messages.steering.Point`."""

from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

from .. import paths

Point = dict[str, Any]

_MOST_POINTS = 400
_VISITS_KEPT = 2  # later turns of a loop are like the second


class Trail:
    """`is_mine` says whether the code now running works for the steered call or request."""

    def __init__(self, goal: Point | None, is_mine: Callable[[], bool]) -> None:
        self.points: list[Point] = []
        self.reached = False
        self.is_mine = is_mine
        self._goal = goal and (goal["file"], goal["line"], goal["kind"])
        self._goal_visit = goal["visit"] if goal else 0
        self._visits: dict[tuple[str, int, str], int] = {}

    def passes(self, frame: FrameType, kind: str, faults: Iterable[str] = ()) -> bool:
        """Note a point in the user's `frame`. True at the goal, and at later visits to it."""
        file, line = paths.user_path(frame.f_code.co_filename) or "", frame.f_lineno or 0
        place = (file, line, kind)
        visit = self._visits[place] = self._visits.get(place, 0) + 1
        if visit <= _VISITS_KEPT and len(self.points) < _MOST_POINTS:
            where = {"file": file, "line": line, "symbol": symbol_of(frame)}
            self.points.append({**where, "kind": kind, "visit": visit, "faults": list(faults)})
        arrived = place == self._goal and visit >= self._goal_visit
        self.reached |= arrived
        return arrived


def is_user(frame: FrameType) -> bool:
    return paths.user_path(frame.f_code.co_filename) is not None


def symbol_of(frame: FrameType) -> str:
    code = frame.f_code
    file = paths.user_path(code.co_filename) or ""
    module = paths.module_name(file, frame.f_globals.get("__name__"))
    return f"{module}.{getattr(code, 'co_qualname', code.co_name)}"


def innermost_user_frame(frame: FrameType | None) -> FrameType | None:
    while frame is not None and not is_user(frame):
        frame = frame.f_back
    return frame
