"""main_block.py MODULE

Runs a module's `if __name__ == "__main__"` block up to the point where it would start to serve.
"""

import importlib
import os
import runpy
import sys
from contextlib import suppress

SERVERS = (("flask", "Flask"), ("flask_socketio", "SocketIO"), ("bottle", "Bottle"))


def stop(*arguments: object, **options: object) -> None:
    sys.exit(0)


def main(module: str) -> None:
    sys.path[0] = os.getcwd()
    for package, name in (*SERVERS, ("quart", "Quart"), ("uvicorn", ""), ("bottle", "")):
        with suppress(ImportError):
            owner = importlib.import_module(package)
            getattr(owner, name, owner).run = stop  # type: ignore[union-attr]
    sys.argv = [module]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(sys.argv[1])
