import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.pythons import find_python
from tests.services.support import AppError, available_tiers, call, make_repo, make_world, serving
from vinv.messages.errors import VinvError
from vinv.sandbox.ladder import LEAKS

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
USERS = ["root", "nobody"] if os.getuid() == 0 else ["ordinary"]
PROJECT = Path(__file__).parents[2]


def runs_as_nobody(python):
    try:
        return subprocess.run([python, "-c", "import ssl"], check=False, **NOBODY).returncode == 0
    except PermissionError:
        return False


@pytest.fixture(scope="module")
def public_python():
    """This interpreter, with vinv, where any user can read both."""
    with tempfile.TemporaryDirectory(dir="/tmp") as made:
        folder = Path(made)
        folder.chmod(0o755)
        for name in ("vinv", "msgspec", "psutil", "dotenv"):
            source = Path(importlib.util.find_spec(name).origin).parent
            shutil.copytree(source, folder / "site" / name)
        shutil.copytree(PROJECT / "tests/services", folder / "site/tests/services")
        python = Path(sys.executable).resolve()
        env = {"PYTHONPATH": str(folder / "site"), "PATH": os.defpath}
        if not runs_as_nobody(python):
            library = Path(sysconfig.get_path("stdlib"))
            unused = ("test", "site-packages", "config-*", "idlelib", "lib2to3", "*.opt-?.pyc")
            target = folder / "python/lib"
            shutil.copytree(library, target / library.name, ignore=shutil.ignore_patterns(*unused))
            for shared in library.parent.glob("*.so*"):
                shutil.copy(shared, target, follow_symlinks=False)
            (folder / "python/bin").mkdir()
            python = shutil.copy(python, folder / "python/bin")
            env["LD_LIBRARY_PATH"] = str(target)
        yield python, env


@pytest.mark.parametrize("tier", available_tiers())
@pytest.mark.parametrize("user", USERS)
def test_a_tier_stops_what_it_claims_and_admits_the_rest(user, tier, request):
    if user == "nobody":
        python, env = request.getfixturevalue("public_python")
        options = {"cwd": "/", **NOBODY}
    else:
        python, env, options = sys.executable, os.environ, {"cwd": PROJECT}
    # Root's ways of running PostgreSQL are tested with the other stores.
    extra = ["--postgres"] if user == "nobody" and tier == available_tiers()[0] else []
    ran = subprocess.run(
        [python, "-m", "tests.services.outsider", *extra],
        env={**env, "VINV_ISOLATION": tier},
        capture_output=True,
        text=True,
        check=False,
        **options,
    )
    assert ran.returncode == 0, ran.stderr
    report = json.loads(ran.stdout)
    assert report["tier"] == tier
    assert report["own_write"] and report["saw_canary"] and report["spooled"]
    assert report["leaked"] == []
    assert report["python"] == []
    admitted = [leak for leak in ("file", "tcp", "unix") if LEAKS[leak] in str(report["limits"])]
    assert report["native"] == admitted
    if tier in ("bwrap", "unshare"):
        assert report["limits"] == []
    if tier == "shim":
        assert admitted == ["file", "tcp", "unix"]


def test_the_strongest_tier_is_the_default(tmp_path, monkeypatch):
    monkeypatch.delenv("VINV_ISOLATION", raising=False)
    with serving(make_repo(tmp_path)) as world:
        assert world.access.isolation == ("bwrap" if sys.platform == "linux" else "sandbox-exec")


@pytest.mark.parametrize("tier", [t for t in available_tiers() if t in ("bwrap", "unshare")])
def test_a_tier_with_mounts_shows_only_what_is_needed(tier, tmp_path, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", tier)
    (tmp_path / "private").write_text("")
    with serving(make_repo(tmp_path / "repo")) as world:
        assert call(world, "listing", tmp_path) == ["repo"]
        assert call(world, "read", "/etc/os-release") == Path("/etc/os-release").read_text()
        writable = {"/etc": True, "/etc/os-release": False, "/usr": False, sys.prefix: False}
        assert {path: call(world, "may_write", path) for path in writable} == writable
        assert "CapEff:\t0000000000000000" in call(world, "read", "/proc/self/status")


@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_the_shim_holds_on_other_pythons(version, tmp_path, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", "shim")
    with serving(make_repo(tmp_path / "repo"), python=find_python(version), traced=True) as world:
        world.reset()
        call(world, "write", "own/file")
        call(world, "write", "/dev/stdout")
        with pytest.raises(AppError, match="Read-only"):
            call(world, "write", tmp_path / "outside")


def test_the_shim_refuses_what_it_cannot_hold(tmp_path, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", "shim")
    repo = make_repo(tmp_path, {"MySQLdb.py": "version = 1"})
    with serving(repo) as world, pytest.raises(AppError, match="cannot stop MySQLdb"):
        call(world, "imported", "MySQLdb", "version")
    with pytest.raises(VinvError, match="Only Python can be contained"):
        make_world(repo, python=None, command=("sleep", "1")).start()
