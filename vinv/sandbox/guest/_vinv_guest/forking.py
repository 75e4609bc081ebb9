"""Restarts an app without importing its frameworks again.

A fork server is the app's own command, stopped at start-up with frameworks loaded and none of
the app's code run. Each fork returns from `sitecustomize`, and the command goes on as usual.
"""

import gc
import os
import sys
import threading


class _ImportLog:
    def __init__(self, path: str) -> None:
        self._path = path

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        try:
            with open(self._path, "a", encoding="utf-8") as log:
                log.write(name + "\n")
        except (OSError, ValueError):
            return


def log_imports(path: str) -> None:
    sys.meta_path.insert(0, _ImportLog(path))


def serve(modules: list[str], copy: str) -> None:
    """Standard input is a socket: a byte asks for a fork, which answers with its pid."""
    for name in modules:
        try:
            __import__(name)
        except ImportError:  # The app's own attempt was optional too.
            continue
        except Exception:
            os._exit(1)
    if threading.active_count() > 1 or _ran_code_in(copy):
        os._exit(1)
    sys.stdout.flush()
    sys.stderr.flush()
    gc.freeze()
    while os.read(0, 1):
        # Forking twice gives the app to the keeper, which reports how its children end.
        if middle := os.fork():
            os.waitpid(middle, 0)
        elif os.fork():
            os._exit(0)
        else:
            _become_the_app()
            return
    os._exit(0)


def _ran_code_in(copy: str) -> bool:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    return any(
        isinstance(file, str) and file.startswith(copy + os.sep) and not _is_library(file)
        for file in files
    )


def _is_library(file: str) -> bool:
    return file.startswith((sys.prefix + os.sep, sys.base_prefix + os.sep))


def _become_the_app() -> None:
    os.setsid()
    os.write(0, b"%d\n" % os.getpid())
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    for finder in sys.path_importer_cache.values():
        if hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()
