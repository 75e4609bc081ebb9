import os
import subprocess
import sys

import pytest
from flask import Flask, request
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.exercise.login.apps import notebook
from tests.exercise.login.support import ADMIN_ACCOUNT, Served, entered, step
from tests.exercise.reproduce.support import ADMIN_SETTINGS, STYLES, crash
from vinv.exercise.reproduce import shell_lines
from vinv.exercise.runner import Runner
from vinv.messages.case import ADMIN, USER, Case, Inputs, Step
from vinv.messages.plan import Credential

TRAPS = [
    "'",
    '"',
    "$(touch x)",
    "`x`",
    "!!",
    "\\",
    "%s",
    "\n",
    "\x00",
    "\ud800x",
    "é",
    "@x",
    "-",
    "..",
]
texts = st.lists(st.sampled_from([*TRAPS, "A" * 200, "[" * 90, " ", "{1,2}"]), max_size=3).map(
    "".join
)


def paste(lines, shell="sh", **env):
    env = {"PATH": os.pathsep.join((os.path.dirname(sys.executable), os.environ["PATH"])), **env}
    return subprocess.run([shell], input=lines.encode("ascii"), env=env, capture_output=True)


@pytest.mark.parametrize("style", STYLES)
def test_the_lines_sign_up_log_in_and_repeat_the_fault(style):
    with entered(style, ADMIN_ACCOUNT) as (served, runner, _):
        lines = shell_lines(crash(USER), runner.login, served.url)
        held = [user["password"] for user in served.app.store.users.values()]
        assert not [secret for secret in (*held, *served.app.store.tokens) if secret in lines]

        runner.reset()
        for shell in ("sh", "bash"):  # the second time, the first account is still there
            done = paste(lines, shell, **ADMIN_SETTINGS)
            assert (done.stdout[:12], done.stderr) == (b"HTTP/1.1 500", b""), lines


@pytest.mark.parametrize("style", ["oauth2", "basic", "double_submit"])
def test_a_given_account_comes_from_the_environment(style):
    with entered(style, ADMIN_ACCOUNT) as (served, runner, _):
        lines = shell_lines(crash(ADMIN), runner.login, served.url)
        assert b"ADMIN_" in paste(lines).stderr
        assert paste(lines, **ADMIN_SETTINGS).stdout.startswith(b"HTTP/1.1 500"), lines


def test_given_headers_come_from_the_environment():
    key = Credential(headers={"X-Notebook": notebook.API_KEY})
    with entered("given_key", key) as (served, runner, _):
        lines = shell_lines(crash(USER), runner.login, served.url)
        assert notebook.API_KEY not in lines
        assert paste(lines, USER_X_NOTEBOOK=notebook.API_KEY).stdout.startswith(b"HTTP/1.1 500")


@pytest.mark.parametrize(
    "source",
    [
        "0 location -1",
        "0 location 1",
        "1 link /notes/{n}/initial n",
        "1 first-link /notes/{n}/initial n",
    ],
)
def test_values_are_read_from_redirects_and_pages(source):
    last = step("POST /notes/{note_id}/initial", path={"note_id": {"$from": source}})
    case = Case((step("POST /notes", json={"text": ""}), step("GET /index"), last))
    with entered("no_login") as (served, _, _):
        assert paste(shell_lines(case, base_url=served.url)).stdout.startswith(b"HTTP/1.1 500")


def test_one_plain_request_is_one_plain_line():
    case = Case((step("PATCH /items/{id}", path={"id": 7}, json={"name": None}),))
    assert shell_lines(case) == (
        "curl -sS -i -X PATCH http://127.0.0.1:8000/items/7"
        " -H 'content-type: application/json' --data-raw '{\"name\": null}'"
    )


@pytest.fixture(scope="module")
def mirror():
    def make_app():
        app = Flask(__name__)

        @app.before_request
        def keep():
            headers = (request.content_type, request.headers.get("x-note"))
            seen.append((request.method, request.environ["RAW_URI"], headers, request.get_data()))
            return ""

        return app

    seen = []
    with Served(make_app) as served, Runner(served) as runner:
        yield served, runner, seen


def assert_curl_sends_the_same(mirror, sent):
    served, runner, seen = mirror
    seen.clear()
    runner.step(sent, timeout=60)
    paste(shell_lines(Case((sent,)), base_url=served.url))
    by_vinv, by_curl = seen
    assert by_curl == by_vinv


@settings(max_examples=40)
@given(texts, texts, texts, st.sampled_from(["json", "form", "multipart", "raw"]))
def test_curl_sends_what_the_runner_sent(mirror, part, header, text, encoding):
    body = f"x{text}"[::-1] if encoding == "raw" else {"k": text}
    inputs = Inputs({"part": part}, {"q": text}, {"x-note": header}, body, encoding)
    assert_curl_sends_the_same(mirror, Step("PUT", "/a/{part}/b", inputs))


def test_a_body_too_long_for_an_argument_stays_a_short_line(mirror):
    sent = step("POST /", json={"text": "A" * 300_000})
    assert len(shell_lines(Case((sent,)))) < 300
    assert_curl_sends_the_same(mirror, sent)
