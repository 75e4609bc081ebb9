"""Where the app's interpreter looks for code, and where it keeps bytecode."""

from __future__ import annotations

import os
import sys
from typing import Any

VINV_DIR = os.path.normpath(os.path.join(__file__, "../../../.."))
# Never the project's own code: the cache outlives the run, and bytecode holds its secrets.
LIBRARIES = (f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", f"{VINV_DIR}/")


def cache_bytecode(cache: str) -> None:
    """Compile libraries into `cache`, but use whatever bytecode they came with.

    `sys.pycache_prefix` would ignore what they came with, the standard library's included.
    """
    machinery: Any = sys.modules["_frozen_importlib_external"]
    beside_source = machinery.cache_from_source

    def cache_from_source(path: str, *args: Any, **kwargs: Any) -> str:
        usual: str = beside_source(path, *args, **kwargs)
        if usual.startswith(LIBRARIES) and not os.path.exists(usual):
            return cache + usual
        return usual

    machinery.cache_from_source = cache_from_source
    sys.dont_write_bytecode = False


def prefer_copy(original: str, copy: str) -> None:
    """Point editable installs at the copy, on a tier that cannot mount it over the original."""

    def moved(path: str) -> str:
        real = os.path.realpath(path) + os.sep
        twin = copy + real[len(original) : -1]
        # An environment inside the repo is lent through a link, and keeps its own path.
        if real.startswith(original + os.sep) and os.path.realpath(twin).startswith(copy):
            return twin
        return path

    sys.path[:] = [moved(entry) if os.path.isabs(entry) else entry for entry in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})
            for folders in getattr(module, "NAMESPACES", {}).values():
                folders[:] = map(moved, folders)
    for finder in sys.meta_path:
        mapping = getattr(finder, "_redirections", {})  # hatchling and PDM
        mapping.update({package: moved(path) for package, path in mapping.items()})
