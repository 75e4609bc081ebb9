"""Which part of an app's start is done once, and which at every reset."""

import sys

import psutil
import pytest

from tests.services.support import (
    call,
    make_repo,
    processes_of,
    request,
    scratch_of,
    serving,
)

FORKS = sys.platform == "linux"
HOLDINGS = {
    "a database": "import sqlite3; held = sqlite3.connect('held.db'); held.execute('VACUUM')",
    "a thread": "import threading; threading.Timer(600, print).start()",
    "a pool": "import concurrent.futures as f; held = f.ThreadPoolExecutor(); held.submit(int)",
    "an event loop": "import asyncio; held = asyncio.new_event_loop()",
    "a file": "held = open('main.py')",
    "shared memory": "import mmap; held = mmap.mmap(-1, 8)",
}
# A file and shared memory come with no warning, and a pool's thread under a lock.
FORESEEN = ("a database", "a thread", "an event loop")
MAIN = """\
import os, runpy, time, uuid

def mark(name):
    os.environ[name] = uuid.uuid4().hex
    with open(name, "x") as file:
        file.write(os.environ[name])
    until = time.process_time() + 0.06
    while time.process_time() < until:
        pass

mark("BEFORE")
{holding}
mark("AFTER")
runpy.run_path("errands.py", run_name="__main__")
"""


def times_run(root, holding):
    """How often each part ran over three starts. What it wrote is always there."""
    repo = make_repo(root, {"main.py": MAIN.format(holding=holding)})
    marks = {"BEFORE": set(), "AFTER": set()}
    with serving(repo, command=("{python}", "main.py", "{port}")) as world:
        for _ in range(3):
            for name, seen in marks.items():
                seen.add(mark := call(world, "environment")[name])
                assert call(world, "read", name) == mark
                call(world, "remove", name)
            world.reset()
    return tuple(map(len, marks.values()))


def test_an_app_that_closed_what_it_opened_is_loaded_once(tmp_path):
    closed = HOLDINGS["a database"] + "; held.close()"
    assert times_run(tmp_path, closed) == ((1, 1) if FORKS else (3, 3))


@pytest.mark.parametrize("holding", HOLDINGS)
def test_what_an_app_holds_is_made_anew_at_each_reset(holding, tmp_path):
    before = 1 if FORKS and holding in FORESEEN else 3
    assert times_run(tmp_path, HOLDINGS[holding]) == (before, 3)


def test_an_error_in_looking_for_a_safe_point_never_reaches_the_app(tmp_path):
    odd_module_name = "import sqlite3, sys; sys.modules[0] = sys; sqlite3.connect(':memory:')"
    assert times_run(tmp_path, odd_module_name) == (3, 3)


def test_an_asgi_app_forgets_what_was_in_its_memory(tmp_path):
    main = (
        "import itertools, fastapi\n"
        "app, counter = fastapi.FastAPI(), itertools.count(1)\n"
        "app.get('/')(lambda: next(counter))\n"
    )
    command = ("uvicorn", "main:app", "--port", "{port}")
    with serving(make_repo(tmp_path, {"main.py": main}), command=command, traced=True) as world:
        for _ in range(3):
            assert [request(world, "GET", "/")[1] for _ in range(2)] == [b"1", b"2"]
            world.reset()
        app = psutil.Process(world.pid)
        twins = [p for p in processes_of(scratch_of(world)) if p.cmdline() == app.cmdline()]
        assert len(twins) == (2 if FORKS else 1)


def test_a_library_imported_late_is_loaded_before_the_next_fork(tmp_path):
    main = (
        "import os, runpy, sys, threading\n"
        "threading.Timer(600, print).start()\n"
        "os.environ['LOADED'] = str('jinja2' in sys.modules)\n"
        "import jinja2\n"
        "runpy.run_path('errands.py', run_name='__main__')"
    )
    command = ("{python}", "main.py", "{port}")
    with serving(make_repo(tmp_path, {"main.py": main}), command=command) as world:
        assert call(world, "environment")["LOADED"] == "False"
        world.reset()
        assert call(world, "environment")["LOADED"] == str(FORKS)
