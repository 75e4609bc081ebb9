import os
import subprocess
import sys

import pytest
from flask import request
from msgspec.structs import replace

from tests.exercise.login.support import ADMIN_ACCOUNT, entered, step
from tests.exercise.reproduce.support import ADMIN_SETTINGS, STYLES, crash
from vinv.exercise.export import pytest_file
from vinv.messages.case import ADMIN, ANONYMOUS, USER, Case
from vinv.messages.errors import VinvError
from vinv.messages.finding import Breach, Finding

FINDING = Finding("abc123", "server-error", "POST /notes/{note_id}/initial", "", status=500)


def exported_test(finding, url, monkeypatch):
    for name, value in {"BASE_URL": url, **ADMIN_SETTINGS}.items():
        monkeypatch.setenv(name, value)
    namespace = {}
    exec(pytest_file([finding]), namespace)
    [test] = [value for name, value in namespace.items() if name.startswith("test_")]
    return test


def test_pytest_runs_the_file_without_vinv(tmp_path):
    with entered("forms") as (served, runner, _):
        hostile = replace(FINDING, unit='GET /"""\n\\', file="a\n'.py", line=1)
        text = pytest_file([replace(hostile, case=crash(USER), login=runner.login, trigger=0)])
        (tmp_path / "test_found.py").write_text(text)
        (tmp_path / "conftest.py").write_text("import sys\nsys.modules['vinv'] = None\n")

        def run():
            env = {**os.environ, "BASE_URL": served.url, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
            command = [sys.executable, "-m", "pytest", "-q"]
            return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

        assert "assert 500 < 500" in run().stdout
        served.app.config["FIXED"] = True
        assert "1 passed" in run().stdout


@pytest.mark.parametrize(("style", "who"), [*((style, USER) for style in STYLES), ("forms", ADMIN)])
def test_it_fails_now_and_passes_once_fixed(style, who, monkeypatch):
    with entered(style, ADMIN_ACCOUNT) as (served, runner, _):
        finding = replace(FINDING, case=crash(who), login=runner.login, trigger=0)
        test = exported_test(finding, served.url, monkeypatch)
        with pytest.raises(AssertionError, match=r"^500 "):
            test()
        served.app.config["FIXED"] = True
        test()


def test_a_failed_login_does_not_pass_for_a_fix(monkeypatch):
    with entered("oauth2", ADMIN_ACCOUNT) as (served, runner, _):
        finding = replace(FINDING, case=crash(ADMIN), login=runner.login)
        test = exported_test(finding, served.url, monkeypatch)
        served.app.before_request_funcs[None].append(served.app.store.tokens.clear)
        with pytest.raises(AssertionError, match="could not log in"):
            test()


def test_an_account_that_is_forbidden_does_not_pass_for_a_fix(monkeypatch):
    with entered("oauth2", ADMIN_ACCOUNT) as (served, runner, _):
        finding = replace(FINDING, case=crash(ADMIN), login=runner.login)
        test = exported_test(finding, served.url, monkeypatch)
        served.app.before_request_funcs[None].append(
            lambda: ("", 403) if request.path.endswith("/initial") else None
        )
        with pytest.raises(AssertionError, match="forbidden: use the account from the test"):
            test()


def test_a_refused_first_step_is_a_fix_only_if_it_held_the_bad_value(monkeypatch):
    with entered("no_login") as (served, _, _):
        served.app.before_request_funcs[None].append(lambda: ("", 422))
        finding = replace(FINDING, case=crash(ANONYMOUS))
        exported_test(replace(finding, trigger=0), served.url, monkeypatch)()
        with pytest.raises(AssertionError, match="cannot set up"):
            exported_test(finding, served.url, monkeypatch)()


def test_a_broken_schema_is_checked_without_the_schema(monkeypatch):
    finding = replace(
        FINDING, kind="contract-violation", status=200, case=Case((step("GET /notes"),))
    )
    with entered("no_login") as (served, _, _):
        broken = replace(finding, breach=Breach(("*", "text"), "NoneType"))
        test = exported_test(broken, served.url, monkeypatch)
        served.app.store.notes[1] = {"text": None}
        with pytest.raises(AssertionError):
            test()
        served.app.store.notes[1] = {"text": ""}
        test()


def test_a_test_that_could_not_fail_is_not_written():
    unseen = replace(FINDING, id="def456", status=200, case=crash("anonymous"))
    text = pytest_file([unseen, replace(unseen, id="abc123", answered=False)])
    assert "def test_abc123" in text
    assert "# Not exported: def456" in text
    with pytest.raises(VinvError, match="answers 200 whether or not it is fixed"):
        pytest_file([unseen])
