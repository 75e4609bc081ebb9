"""Makes a call, and notes what it asks of its surroundings and which dependencies it calls."""

import inspect
import os
import sys
from types import FrameType
from typing import Any

from . import calling

_QUESTIONS = {
    **dict.fromkeys(("now", "today", "utcnow", "time", "time_ns"), "clock"),
    **dict.fromkeys(("setlocale", "localeconv", "nl_langinfo", "strxfrm", "strcoll"), "locale"),
    "getcwd": "folder",
}
_MOST_NOTED = 200


class _Watch:
    def __init__(self) -> None:
        self.asked: set[str] = set()
        self.opened: set[str] = set()
        self.given: set[str] = set()
        self.signatures: dict[str, str] = {}

    def profile(self, frame: FrameType, event: str, callee: Any) -> None:
        if event == "c_call" and (question := _QUESTIONS.get(callee.__name__)):
            if not frame.f_globals.get("__name__", "").startswith("logging"):
                self.asked.add(question)
        elif event == "call" and frame.f_back is not None:
            caller = frame.f_back.f_code.co_filename
            if caller == "<string>":
                paths = (v for v in frame.f_locals.values() if isinstance(v, str | os.PathLike))
                self.given.update(map(str, paths))
            elif "-packages/" in frame.f_code.co_filename and calling.own_file(caller):
                self._note_signature(frame)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.listdir", "os.scandir") and len(self.opened) < _MOST_NOTED:
            path = arguments[0]
            if isinstance(path, str | os.PathLike) and not os.path.isabs(path):
                self.opened.add(str(path))

    def _note_signature(self, frame: FrameType) -> None:
        code, owner = frame.f_code, frame.f_locals.get("self")
        plain = code.co_name if owner is None else f"{type(owner).__name__}.{code.co_name}"
        name = getattr(code, "co_qualname", plain)
        if "<" not in name and len(self.signatures) < _MOST_NOTED:
            names, rest, keywords = inspect.getargs(code)
            written = [
                *names,
                *([f"*{rest}"] if rest else []),
                *([f"**{keywords}"] * bool(keywords)),
            ]
            self.signatures[f"{frame.f_globals.get('__name__')}.{name}"] = ", ".join(written)


def call(setup: str, expression: str, at_top: bool) -> dict[str, Any]:
    """Unless `at_top`, the working folder is an empty one."""
    watch = _Watch()
    try:
        namespace = calling.prepare(setup)
    except BaseException:
        return {"outcome": {"state": "unprepared"}}
    if at_top:
        os.chdir(calling.ROOT)
    sys.addaudithook(watch.audit)
    sys.setprofile(watch.profile)
    outcome = calling.outcome(expression, namespace)
    sys.setprofile(None)
    # A relative path that the caller gave, or could have given, is the caller's affair.
    own = [p for p in watch.opened if not any(len(g) > 1 and g in p for g in watch.given)]
    return {
        "outcome": outcome,
        "asked": sorted(watch.asked),
        "relative_paths": sorted(path for path in own if os.path.exists(path)),
        "signatures": watch.signatures,
    }
