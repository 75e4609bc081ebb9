import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.exercise.login.support import logged_in, step, traced
from vinv.exercise.catalog import load_catalog
from vinv.exercise.login.discover import log_in
from vinv.exercise.login.letters import codes_in
from vinv.exercise.reproduce import shell_lines
from vinv.exercise.runner import Runner
from vinv.messages.case import OTHER_USER, USER, Case

POSTAL = Path(__file__).parent / "apps/postal.py"


@contextlib.contextmanager
def entered(root, style):
    command = f"-m flask --app postal:create_app('{style}') run --port {{port}}"
    with traced(root, POSTAL, command) as world, Runner(world) as runner:
        yield runner, log_in(runner, load_catalog(world.access, runner.describe(), runner.fetch))


@pytest.mark.parametrize("style", ["link", "page", "fragment", "digits", "answer"])
def test_new_accounts_are_activated_and_again_after_a_reset(tmp_path, style):
    with entered(tmp_path, style) as (runner, outcome):
        assert (logged_in(outcome), outcome.unchecked) == ({USER, OTHER_USER}, ())
        assert "activated at" in outcome.identities[0].detail
        runner.reset()
        assert [runner.step(step("GET /me", who)).status for who in (USER, OTHER_USER)] == [200] * 2
    lines = shell_lines(Case((step("GET /me", USER),)), runner.login)
    assert "${USER_PASSWORD:?set it first}" in lines
    assert "/login" in lines and "/register" not in lines


def test_a_code_that_never_shows_is_said_loudly(tmp_path):
    with entered(tmp_path, "text-message") as (_, outcome):
        [warning] = outcome.unchecked
    assert "Could not log in" in warning and "POST /login answered 401" in warning


@given(st.text(), st.from_regex(r"[A-Za-z0-9][A-Za-z0-9_-]{3,60}", fullmatch=True))
def test_a_links_code_is_found_whatever_follows_it(rest, code):
    codes = codes_in([f"Open https://shop.example/activate/MQ/{code}/. {rest}"], None)
    assert (codes["segment -2"], codes["segment -1"]) == ("MQ", code)
