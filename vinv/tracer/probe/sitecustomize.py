"""Python imports this at start-up, because vinv put its folder first on PYTHONPATH."""

import contextlib
import importlib
import importlib.machinery
import importlib.util
import os
import sys


def _run_shadowed_sitecustomize() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    others = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec is not None and spec.loader is not None:
        module = sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if sys.version_info[:2] >= (3, 10) and "VINV_TRACE" in os.environ:
    with contextlib.suppress(Exception):
        importlib.import_module("_vinv_probe.startup").install()
if sys.version_info[:2] >= (3, 10) and "VINV_GAUGE" in os.environ:
    with contextlib.suppress(Exception):
        importlib.import_module("_vinv_probe.gauge").install()
_run_shadowed_sitecustomize()
