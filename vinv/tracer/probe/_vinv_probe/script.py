"""Traces the script in `python script.py`, which no import hook ever sees.

A profile function waits for the script's first instruction, runs the rewritten script in its
place, and exits. Python has by then set up `__main__`, `sys.path` and `sys.argv` as always.
"""

import os
import sys
from types import FrameType, TracebackType
from typing import Any

from . import loader, paths


def install() -> None:
    is_script = sys.argv[0] not in ("", "-", "-c", "-m") and paths.user_path(sys.argv[0])
    # `python -i` and a debugger expect the original frame to go on.
    if is_script and not sys.flags.inspect and sys.getprofile() is None:
        sys.setprofile(_take_over)


def _take_over(frame: FrameType, event: str, _: object) -> None:
    if event != "call" or frame.f_globals.get("__name__") != "__main__":
        return
    sys.setprofile(None)
    filename = frame.f_code.co_filename
    code = loader.traced_code(filename) if os.path.isfile(filename) else None
    if code is None:
        return
    try:
        sys.call_tracing(exec, (code, frame.f_globals))
    except SystemExit:
        raise
    except BaseException as error:
        _report_without_probe_frames(error.__traceback__)
        raise
    raise SystemExit


def _report_without_probe_frames(from_probe: TracebackType | None) -> None:
    hook, own = sys.excepthook, from_probe and from_probe.tb_next

    def report(kind: Any, error: BaseException, _: object) -> None:
        sys.excepthook = hook
        error.__traceback__ = sys.last_traceback = own
        hook(kind, error, own)

    sys.excepthook = report
