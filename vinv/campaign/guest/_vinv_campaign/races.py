"""Runs two calls in two threads: one after the other, or with one held at a point."""

import contextlib
import linecache
import re
import sys
import threading
import time
from typing import Any

from . import calling

calling.probe("config").root = calling.ROOT.rstrip("/")
Switcher = calling.probe("steering.switching").Switcher

_TICK_S = 0.001
_STILL_TICKS = 4
_PATIENT_TICKS = 60
_WAITS_FOR_GOOD = re.compile(r"^\s*with\b|\.acquire\(\)|\.wait\(\)")
_PLAIN = (bool, int, float, str, bytes, type(None))
_CONTAINERS = (list, tuple, set, frozenset, dict)


class _Party:
    def __init__(self, expression: str, namespace: calling.Namespace, goal: Any = None) -> None:
        self._code, self._namespace = compile(expression, "<call>", "eval"), namespace
        self.held, self.released, self.done = (threading.Event() for _ in range(3))
        self.value: Any = None
        self.outcome: dict[str, Any] | None = None
        self._switcher = Switcher(goal, lambda: True, self._hold)
        self._place: object = None
        self._still = 0
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _hold(self) -> None:
        self.held.set()
        self.released.wait()

    def _run(self) -> None:
        self._switcher.follow_thread(sys._getframe())
        try:
            try:
                self.value = calling.finish(eval(self._code, self._namespace))
            finally:
                self._switcher.stop()
            self.outcome = {"state": "returned", "value": calling.show(self.value)}
        except BaseException as error:
            self.outcome = {"state": "raised", "raised": calling.describe(error)}
        self.done.set()
        threading.Event().wait()  # or the other party could be given this thread's identity

    def is_blocked(self, ticks: int) -> bool:
        """Whether it has stood at a lock for that many looks."""
        frame = sys._current_frames().get(self._thread.ident or 0)
        place = frame and (frame, frame.f_lasti)
        self._still, self._place = self._still + 1 if place == self._place else 0, place
        if frame is None or self._still < ticks:
            return False
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0)
        return bool(_WAITS_FOR_GOOD.search(line))

    def report(self) -> dict[str, Any]:
        return {"outcome": self.outcome, "points": self._switcher.trail.points}


def run(
    setup: str,
    pair: list[str],
    watched: list[str],
    reads: list[str],
    first: int,
    goal: dict[str, Any] | None,
    patient: bool,
    seconds: float,
) -> dict[str, Any] | None:
    """`seconds` bounds each wait. None if the scene could not be set."""
    try:
        namespace = calling.prepare(setup)
    except BaseException:
        return None
    one = _Party(pair[first], namespace, goal)
    if not _until(lambda: one.held.is_set() or one.done.is_set(), seconds):
        return None
    other = _Party(pair[1 - first], namespace)
    ticks = _PATIENT_TICKS if patient else _STILL_TICKS
    _until(lambda: other.done.is_set() or other.is_blocked(ticks), seconds / 4)
    one.released.set()
    _until(lambda: _has_settled(one, other), seconds)
    parties = [other, one] if first else [one, other]
    finished = one.outcome is not None and other.outcome is not None
    reports = [party.report() for party in parties]
    after = _observe(watched, reads, namespace) if finished else {}
    if finished and not isinstance(one.value, _PLAIN + _CONTAINERS):
        after["whether both got the same object"] = str(one.value is other.value)
    return {"parties": reports, "after": after, "held": one.held.is_set()}


def _until(condition: Any, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_TICK_S)
    return True


def _has_settled(*parties: _Party) -> bool:
    """With no third thread to free them, parties that all stand at locks will stay there."""
    stuck = [party.is_blocked(_PATIENT_TICKS * 3) for party in parties if not party.done.is_set()]
    return not stuck or (all(stuck) and threading.active_count() == len(parties) + 1)


def _observe(watched: list[str], reads: list[str], namespace: calling.Namespace) -> dict[str, str]:
    seen: dict[str, str] = {}
    for name in watched:
        seen |= _public_state(name, eval(name, namespace))
    for read in reads:
        try:
            seen[read] = _unordered(calling.finish(eval(read, namespace)))
        except Exception as error:
            seen[read] = type(error).__name__
    return seen


def _public_state(name: str, subject: Any) -> dict[str, str]:
    seen = {name: _unordered(subject)} if isinstance(subject, _CONTAINERS) else {}
    with contextlib.suppress(Exception):
        seen[f"the length of {name}"] = str(len(subject))
    for attribute in (each for each in dir(subject) if not each.startswith("_")):
        with contextlib.suppress(Exception):
            if isinstance(value := getattr(subject, attribute), _PLAIN + _CONTAINERS):
                seen[f"{name}.{attribute}"] = _unordered(value)
    return seen


def _unordered(value: Any) -> str:
    """The order of a mapping's keys follows that of the parties, and is rarely a promise."""
    if isinstance(value, dict):
        value = dict(sorted(value.items(), key=lambda item: calling.show(item[0])))
    return calling.show(value)
