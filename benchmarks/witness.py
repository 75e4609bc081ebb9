"""Runs inside a server and names each exception that the server itself logs as an error.

It knows nothing of vinv or of any other client, so it counts the same way whoever sends the
requests. Standard library only: it is copied into the server's environment.
"""

import json
import logging
import os
import sys
import time
import traceback

_seen = set()


def _request_path(frames):
    for frame in frames:
        for name, key in (("environ", "PATH_INFO"), ("scope", "path")):
            if name in frame.f_code.co_varnames:
                request = frame.f_locals.get(name)
                if isinstance(request, dict) and key in request:
                    return request[key][:200]
    return ""


def _note(error, log):
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    stack = list(traceback.walk_tb(error.__traceback__))
    sites = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in stack]
    if not sites or (type(error), *sites) in _seen:
        return
    _seen.add((type(error), *sites))
    root = os.getcwd() + os.sep
    own = [
        (file.removeprefix(root), line, function)
        for file, line, function in sites
        if file.startswith(root) and "site-packages" not in file
    ]
    file, line, _ = own[-1] if own else sites[-1]
    callers = traceback.walk_stack(sys._getframe())
    record = {
        "exception": type(error).__name__,
        "site": f"{file.rpartition('site-packages/')[2]}:{line}",
        "frames": own,
        "path": _request_path(frame for frame, _ in [*stack, *callers]),
        "at": time.time(),
    }
    with open(log, "a") as file:
        file.write(json.dumps(record) + "\n")


def install(log):
    call_handlers, print_exc = logging.Logger.callHandlers, traceback.print_exc

    def watched_call_handlers(logger, record):
        error = (record.exc_info or sys.exc_info())[1]
        if record.levelno >= logging.ERROR and error is not None:
            _note(error, log)
        call_handlers(logger, record)

    def watched_print_exc(*args, **kwargs):
        if (error := sys.exc_info()[1]) is not None:
            _note(error, log)
        print_exc(*args, **kwargs)

    logging.Logger.callHandlers = watched_call_handlers
    traceback.print_exc = watched_print_exc
