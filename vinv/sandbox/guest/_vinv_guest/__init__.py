"""What a jail needs done inside the app's own interpreter. Standard library only, 3.10 and later.

`GuestSettings` in `vinv.sandbox.guest_settings` describes the JSON that it is given.
"""

import importlib
import json
import os
import sys

SETTINGS_VARIABLE = "VINV_GUEST"
FIRST_PROCESS_VARIABLE = "VINV_FIRST_PROCESS"
FORK_SERVER_VARIABLE = "VINV_FORK_SERVER"
GUEST_DIR = os.path.dirname(os.path.dirname(__file__))


def main() -> None:
    from . import addresses, paths

    sys.path[:] = [entry for entry in sys.path if entry != GUEST_DIR]
    settings = json.loads(os.environ[SETTINGS_VARIABLE])
    paths.cache_bytecode(settings["bytecode"])
    if settings["copy"] != settings["original"]:
        paths.prefer_copy(settings["original"], settings["copy"])
    addresses.install(settings)
    try:
        _run_next_sitecustomize()
    finally:
        if settings["writable"]:  # After the tracer's probe, which names what is refused.
            from . import shim

            shim.install(settings["writable"], settings["ports"])
    if order := os.environ.pop(FIRST_PROCESS_VARIABLE, None):
        from . import forking

        forking.offer_when_loaded(**json.loads(order))
    if order := os.environ.pop(FORK_SERVER_VARIABLE, None):
        from . import forking

        forking.serve_with_libraries(**json.loads(order))


def _run_next_sitecustomize() -> None:
    own = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ModuleNotFoundError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)
