"""Which files are the user's own, and what their modules are called."""

import os
from os.path import exists, isfile, join, realpath

from . import config

PROBE_DIR = os.path.dirname(realpath(__file__))
_FOREIGN_TREES = (PROBE_DIR + os.sep, os.path.dirname(realpath(os.__file__)) + os.sep)
_FOREIGN_FOLDERS = {"site-packages", "dist-packages", "node_modules", "__pypackages__", ".vinv"}
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_SOURCE_SUFFIXES = (".py", ".wsgi", "")

_decided: dict[str, str | None] = {}


def user_path(filename: str) -> str | None:
    """`filename` relative to the repo, or None when it is not the user's own source."""
    if filename.startswith("<"):
        return None
    if filename not in _decided:
        try:
            _decided[filename] = relative_source(config.root, filename)
        except (OSError, ValueError):
            return None
    return _decided[filename]


def relative_source(root: str, filename: str) -> str | None:
    path, inside = realpath(filename), join(root, "")
    if not path.startswith(inside) or path.startswith(_FOREIGN_TREES):
        return None
    if os.path.splitext(path)[1] not in _SOURCE_SUFFIXES or not isfile(path):
        return None
    relative = path[len(inside) :]
    folder = root
    for name in relative.split(os.sep)[:-1]:
        folder = join(folder, name)
        if name in _FOREIGN_FOLDERS or any(exists(join(folder, m)) for m in _ENVIRONMENT_MARKERS):
            return None
    return relative


def module_name(path: str, imported_as: object = None) -> str:
    """The name that a file was imported by; for a script, the one that its path suggests."""
    if type(imported_as) is str and imported_as not in ("__main__", "__mp_main__", "<run_path>"):
        return imported_as
    dotted = os.path.splitext(path)[0].replace(os.sep, ".")
    return dotted.removeprefix("src.").removesuffix(".__init__")
