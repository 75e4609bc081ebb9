"""main_block.py MODULE

Runs a module's `if __name__ == "__main__"` block up to the point where it would start to serve.
"""

import importlib
import os
import runpy
import sys
from contextlib import suppress

SERVERS = (
    ("flask", "Flask", "run"),
    ("flask_socketio", "SocketIO", "run"),
    ("quart", "Quart", "run"),
    ("bottle", "Bottle", "run"),
    ("bottle", "", "run"),
    ("uvicorn", "", "run"),
    ("uvicorn", "Server", "serve"),
    ("waitress", "", "serve"),
    ("gunicorn.app.base", "BaseApplication", "run"),
)


def stop(*arguments: object, **options: object) -> None:
    sys.exit(0)


def main(module: str) -> None:
    sys.path[0] = os.getcwd()
    for package, name, function in SERVERS:
        with suppress(ImportError):
            owner = importlib.import_module(package)
            setattr(getattr(owner, name, owner), function, stop)
    sys.argv = [module]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(sys.argv[1])
