"""What a jail needs done inside the app's own interpreter. Standard library only.

It also loads in whatever older Python a script calls, hence the postponed annotations.
`GuestSettings` in `vinv.sandbox.guest_settings` describes the JSON that it is given.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
from collections.abc import Iterator

SETTINGS_VARIABLE = "VINV_GUEST"
FIRST_PROCESS_VARIABLE = "VINV_FIRST_PROCESS"
DJANGO_VARIABLES = ("VINV_COPY", "VINV_DISPOSABLE")  # its launcher removes these itself
GUEST_DIR = os.path.dirname(os.path.dirname(__file__))


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != GUEST_DIR]
    if SETTINGS_VARIABLE not in os.environ:
        _run_next_sitecustomize()
        return
    with _or_exit():
        from . import paths

        settings = json.loads(os.environ[SETTINGS_VARIABLE])
        paths.cache_bytecode(settings["bytecode"])
        if settings["copy"] != settings["original"]:
            paths.prefer_copy(settings["original"], settings["copy"])
        from . import addresses

        addresses.install(settings)
    try:
        _run_next_sitecustomize()
    finally:
        if settings["writable"]:  # After the tracer's probe, which names what is refused.
            with _or_exit():
                from . import shim

                shim.install(settings["writable"], settings["ports"])
    if settings["quick_passwords"]:
        from . import passwords

        passwords.install()
    if order := os.environ.pop(FIRST_PROCESS_VARIABLE, None):
        from . import forking

        forking.offer_copies(**json.loads(order))
    if settings["discreet"]:
        _leave_no_sign()


def _leave_no_sign() -> None:
    """What is installed goes on working. Child processes start without it."""
    for name in [name for name in os.environ if name.startswith("VINV_")]:
        if name not in DJANGO_VARIABLES:
            del os.environ[name]
    paths = os.environ["PYTHONPATH"].split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(path for path in paths if path != GUEST_DIR)
    for name in [name for name in sys.modules if name.startswith(__name__)]:
        del sys.modules[name]


@contextlib.contextmanager
def _or_exit() -> Iterator[None]:
    """Python would report the error and carry on, with the app uncontained."""
    try:
        yield
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        os._exit(1)


def _run_next_sitecustomize() -> None:
    own = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ModuleNotFoundError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)
