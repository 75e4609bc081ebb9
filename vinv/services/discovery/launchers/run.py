"""run.py [--spare FOLDER] [--django] (SCRIPT | -m MODULE | --call MODULE:FUNCTION) [ARGUMENT...]

Runs a program as Python would, with a folder of last resort on the path or Django adjusted.
"""

import os
import pkgutil
import runpy
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def main(words: list[str]) -> None:
    sys.path[0] = os.getcwd()
    if words[0] == "--spare":
        sys.path.append(words[1])
        words = words[2:]
    if words[0] == "--django":
        runpy.run_path(os.path.join(HERE, "django_overrides.py"))["install"]()
        words = words[1:]
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    elif words[0] == "--call":
        sys.argv = words[1:]
        sys.exit(pkgutil.resolve_name(words[1])())
    else:
        sys.argv = words
        script = os.path.abspath(words[0])
        sys.path[0] = os.path.dirname(script)
        runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main(sys.argv[1:])
