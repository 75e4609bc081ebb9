"""What a jail needs done inside the app's own interpreter. Standard library only, 3.10 and later.

`GuestSettings` in `vinv.sandbox.guest_settings` describes the JSON that it is given.
"""

import importlib
import json
import os
import sys

SETTINGS_VARIABLE = "VINV_GUEST"
FORK_SERVER_VARIABLE = "VINV_FORK_SERVER"
IMPORT_LOG_VARIABLE = "VINV_IMPORT_LOG"
GUEST_DIR = os.path.dirname(os.path.dirname(__file__))


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != GUEST_DIR]
    if SETTINGS_VARIABLE in os.environ:
        _install()
    _run_next_sitecustomize()
    if log := os.environ.pop(IMPORT_LOG_VARIABLE, None):
        from . import forking

        forking.log_imports(log)
    if order := os.environ.pop(FORK_SERVER_VARIABLE, None):
        from . import forking

        forking.serve(**json.loads(order))


def _install() -> None:
    from . import paths

    settings = json.loads(os.environ[SETTINGS_VARIABLE])
    paths.cache_bytecode(settings["bytecode"])
    if settings["copy"] != settings["original"]:
        paths.prefer_copy(settings["original"], settings["copy"])
    if settings["moves"] or settings["postgres"] or settings["guard_drivers"]:
        from . import addresses

        addresses.install(settings)
    if settings["writable"]:
        from . import shim

        shim.install(settings["writable"], settings["ports"])


def _run_next_sitecustomize() -> None:
    own = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ModuleNotFoundError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)
