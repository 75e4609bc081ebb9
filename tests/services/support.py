"""Worlds for tests, most of them running `apps/errands.py`."""

import contextlib
import functools
import http.client
import json
import os
import shutil
import sys
import time
from pathlib import Path

import psutil

from vinv.messages.errors import VinvError
from vinv.messages.plan import ServicePlan
from vinv.sandbox.ladder import trial
from vinv.sandbox.tiers import TIERS
from vinv.services.dial import Dialer
from vinv.services.world import World
from vinv.workspace.layout import Workspace

ERRANDS = Path(__file__).parent / "apps" / "errands.py"
# One tier that mounts the copy in the repo's place, and one that cannot.
BOTH_KINDS = ("bwrap", "shim") if sys.platform == "linux" else ("sandbox-exec", "shim")


class AppError(Exception):
    pass


@functools.cache
def available_tiers():
    names = []
    for tier in TIERS:
        if sys.platform in tier.platforms:
            with contextlib.suppress(VinvError):
                trial(tier)
                names.append(tier.name)
    return names


def make_repo(root, files=None):
    root.mkdir(parents=True, exist_ok=True)
    shutil.copy(ERRANDS, root)
    for name, text in (files or {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def make_world(root, *, traced=False, **plan):
    usual = {"command": ("{python}", "errands.py", "{port}"), "python": sys.executable}
    workspace = Workspace(root)
    spool_dir = workspace.spools / "capture" if traced else None
    return World(workspace, ServicePlan(name="api", **{**usual, **plan}), spool_dir)


@contextlib.contextmanager
def serving(root, **plan):
    with make_world(root, **plan) as world:
        world.start()
        yield world


def request(world, method, path, body=None):
    with contextlib.closing(Dialer(world.access)) as dialer:
        connection = http.client.HTTPConnection("localhost")
        connection.sock = dialer.connect(timeout=60)
    with contextlib.closing(connection):
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, response.read()


def call(world, errand, *args, **kwargs):
    status, body = request(world, "POST", f"/{errand}", json.dumps([args, kwargs], default=str))
    if status != 200:
        raise AppError(json.loads(body))
    return json.loads(body)


def contents(folder):
    """Every file under it but vinv's own."""
    files = (Path(top, name) for top, _, names in os.walk(folder) for name in names)
    return {f: f.read_bytes() for f in files if ".vinv" not in f.parts and f.is_file()}


def scratch_of(world):
    mirror = next(
        folder for folder in Path(world.access.source_root).parents if folder.name == "fs"
    )
    return mirror.parent


def processes_of(scratch):
    """Those that were started in a world's jail, wherever they have gone since."""
    found, since = [], psutil.Process().create_time()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.create_time() >= since and process.environ().get("VINV_SCRATCH") == str(
                scratch
            ):
                found += [process, *process.children(recursive=True)]
    return list(dict.fromkeys(found))


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result
