"""The copy, the app's surroundings, and resets."""

import contextlib
import os
import signal
import sqlite3
import sys
import venv
from pathlib import Path

import psutil
import pytest

from tests.services.support import (
    BOTH_KINDS,
    AppError,
    call,
    contents,
    eventually,
    has_ended,
    make_repo,
    processes_of,
    request,
    scratch_of,
    serving,
)
from vinv.messages.plan import PrepareStep
from vinv.services.dial import Dialer


@pytest.fixture(params=BOTH_KINDS)
def tier(request, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", request.param)
    return request.param


def python_step(code, **options):
    return PrepareStep(("{python}", "-c", code), **options)


def make_database(path):
    path.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (1)")
    return path


def test_a_reset_undoes_everything_since_prepare(tier, tmp_path):
    repo = make_repo(tmp_path / "café shop", {".env": "A=1", "data/kept.txt": "kept"})
    make_database(repo / "app.db")
    before = contents(tmp_path)
    seed = python_step("import errands; errands.sql('app.db', 'INSERT INTO t VALUES (2)')")
    with serving(repo, prepare=(seed,)) as world:
        home = call(world, "environment")["HOME"]
        assert scratch_of(world).stat().st_mode & 0o777 == 0o700
        for _ in range(2):
            assert call(world, "remember", "x") == ["x"]
            assert call(world, "sql", "app.db", "SELECT x FROM t") == [[1], [2]]
            assert (call(world, "read", ".env"), call(world, "listing", home)) == ("A=1", [])
            assert call(world, "listing", "data") == ["kept.txt"]
            call(world, "sql", "app.db", "DROP TABLE t")
            call(world, "write", ".env", "A=2")
            call(world, "write", f"{home}/.history")
            call(world, "write", "data/new/upload")
            call(world, "remove", "data/kept.txt")
            call(world, "daemonize")
            running = processes_of(scratch_of(world))
            daemon = next(p for p in running if p.name() in ("sh", "sleep"))
            world.reset()
            assert has_ended(daemon)
    assert contents(tmp_path) == before


def test_paths_in_settings_and_links_lead_to_the_copy(tier, tmp_path):
    repo = tmp_path / "my repo"
    by_url, by_file = (make_database(tmp_path / "dé ta" / n) for n in ("url", "file.sqlite3"))
    (tmp_path / "uploads").mkdir()
    (tmp_path / "app.cfg").write_text(f"LOG = '{repo}/app.log'")
    make_repo(repo, {"settings.py": f"DATABASE = {str(by_file)!r}\nMEDIA = '{repo}/media'"})
    (repo / "uploads").symlink_to(tmp_path / "uploads")
    (repo / "linked.db").symlink_to(make_database(tmp_path / "linked.db"))
    (repo / "dangling").symlink_to(tmp_path / "not-yet")
    (repo / "own").symlink_to(repo / "settings.py")
    before = contents(tmp_path)
    env = {"URL": f"sqlite:///{by_url}", "CONFIG": str(tmp_path / "app.cfg"), "OUT": f"{repo}/out"}
    with serving(repo, env=env) as world:
        seen = call(world, "environment")
        named = call(world, "imported", "settings", "DATABASE")
        for database in (seen["URL"].removeprefix("sqlite:///"), named, "linked.db"):
            assert call(world, "sql", database, "DELETE FROM t RETURNING x") == [[1]]
        log = call(world, "read", seen["CONFIG"]).split("'")[1]
        media = call(world, "imported", "settings", "MEDIA")
        for path in (seen["OUT"], log, media, "uploads/new", "dangling", "own"):
            call(world, "write", path)
        assert {"out", "app.log", "media"} <= set(os.listdir(world.access.source_root))
    assert contents(tmp_path) == before


def test_a_linked_environment_is_read_and_never_written(tier, tmp_path):
    repo = make_repo(tmp_path / "repo", {"src/shop/__init__.py": "", "lib/cart.py": ""})
    environment = tmp_path / "else where"
    venv.create(environment, symlinks=True)
    (repo / ".venv").symlink_to(environment)
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "library.py").write_text("VALUE = 7")
    (packages / "shop.pth").write_text(f"{repo}/src\nimport __editable___cart_finder\n")
    (packages / "__editable___cart_finder.py").write_text(
        "import importlib.util, sys\n"
        f"MAPPING = {{'cart': '{repo}/lib/cart.py'}}\n"
        "def find_spec(name, *_):\n"
        "    if name in MAPPING:\n"
        "        return importlib.util.spec_from_file_location(name, MAPPING[name])\n"
        "sys.meta_path.append(sys.modules[__name__])\n"
    )
    before = contents(tmp_path)
    with serving(repo, python=str(repo / ".venv/bin/python")) as world:
        assert call(world, "imported", "library", "VALUE") == 7
        for module, file in (("shop", "src/shop/__init__.py"), ("cart", "lib/cart.py")):
            Path(world.access.source_root, file).write_text("WHERE = 'copy'")
            assert call(world, "imported", module, "WHERE") == "copy"
        for path in (packages / "library.py", ".venv/pyvenv.cfg"):
            with pytest.raises(AppError, match="Read-only"):
                call(world, "write", path)
        with pytest.raises(AppError, match="No module named 'msgspec'"):
            call(world, "imported", "msgspec", "__name__")
        assert os.path.dirname(sys.executable) not in call(world, "environment")["PATH"].split(":")
    assert contents(tmp_path) == before
    assert list((repo / ".vinv/cache").rglob("library.*.pyc"))


def test_the_app_gets_the_plan_and_nothing_of_the_shell(tier, tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://real")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "real")
    repo = make_repo(tmp_path / "repo", {"backend/README": ""})
    (tmp_path / "real.env").write_text("REAL=1")
    (repo / ".env").symlink_to(tmp_path / "real.env")
    with serving(
        repo,
        command=("{python}", "../errands.py", "{port}"),
        directory="backend",
        env={"OPTIONS": '{"port": {port}}'},
        files={".env": "PORT={port}"},
    ) as world:
        seen, port = call(world, "environment"), world.access.port
        assert call(world, "read", "../.env") == f"PORT={port}"
    assert seen["OPTIONS"] == f'{{"port": {port}}}'
    assert not {"DATABASE_URL", "AWS_SECRET_ACCESS_KEY"} & seen.keys()
    assert seen["HOME"] != str(Path.home()) and "vinv" in seen["TMPDIR"]
    assert (tmp_path / "real.env").read_text() == "REAL=1"


def test_a_killed_app_is_reported_once_and_keeps_its_data(tier, tmp_path):
    with serving(make_repo(tmp_path), env={"API_KEY": "hunter2-key"}) as world:
        call(world, "write", "note")
        request(world, "GET", "/hunter2-key")
        assert world.alive() and world.revive() is None
        first = world.pid
        assert "errands.py" in psutil.Process(first).cmdline()
        os.kill(first, signal.SIGKILL)
        assert eventually(lambda: not world.alive())
        ending = world.revive()
        assert ending.code == -signal.SIGKILL and "GET /[redacted]" in ending.output
        assert world.alive() and world.pid != first and world.revive() is None
        assert call(world, "read", "note") == "changed"


def test_a_guessed_step_may_fail(tmp_path):
    steps = (python_step("1 / 0", required=False), python_step("open('done', 'w')"))
    with serving(make_repo(tmp_path), prepare=steps) as world:
        assert "done" in call(world, "listing")
        assert "ZeroDivisionError" in world.limits[-1]


def test_a_shell_script_runs_whole_at_each_reset(tmp_path):
    script = 'python -c "print(1)" >> runs\npython errands.py "$1"\n'
    command = ("sh", "start.sh", "{port}")
    with serving(make_repo(tmp_path, {"start.sh": script}), command=command) as world:
        world.reset()
        assert call(world, "read", "runs") == "1\n"


def test_more_connections_than_one_batch_of_sockets(tmp_path):
    with serving(make_repo(tmp_path)) as world, contextlib.closing(Dialer(world.access)) as dialer:
        for _ in range(80):
            with dialer.connect(timeout=30) as connection:
                connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
                assert connection.recv(12) == b"HTTP/1.0 501"


def test_a_runaway_app_is_held(tmp_path):
    with serving(make_repo(tmp_path)) as world:
        if sys.platform == "linux":
            with pytest.raises(AppError, match="MemoryError"):
                call(world, "allocate", 3 << 30)
        call(world, "spin")
        world.reset()
        assert call(world, "remember", 1) == [1]
