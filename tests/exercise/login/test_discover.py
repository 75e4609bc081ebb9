import shutil
from pathlib import Path

import pytest
from flask import Flask, request

from tests.exercise.login.apps import notebook
from tests.exercise.login.support import ADMIN_ACCOUNT, Served, entered, logged_in, step, traced
from vinv.exercise.catalog import load_catalog
from vinv.exercise.login.discover import log_in
from vinv.exercise.login.session import Session
from vinv.exercise.runner import Runner
from vinv.messages.case import ADMIN, OTHER_USER, USER
from vinv.messages.codec import to_json
from vinv.messages.plan import Credential

EVERYONE = {USER, OTHER_USER, ADMIN}
APPS = Path(__file__).parent / "apps"


def owners(runner, identities):
    replies = [runner.step(step("POST /notes", who, json={"text": "x"})) for who in identities]
    assert [reply.status for reply in replies] == [201] * len(identities)
    return {reply.json["owner"] for reply in replies}


@pytest.mark.parametrize(
    "style", ["oauth2", "invited", "basic", "basic_for_a_token", "forms", "double_submit"]
)
def test_three_different_people_get_in_and_again_after_a_reset(style):
    with entered(style, ADMIN_ACCOUNT) as (served, runner, outcome):
        assert (logged_in(outcome), outcome.unchecked) == (EVERYONE, ())
        assert len(owners(runner, EVERYONE)) == 3

        runner.reset()
        assert served.app.store.seen == []
        assert len(owners(runner, EVERYONE)) == 3
        assert runner.step(step("GET /me")).denied


def test_a_key_handed_out_at_sign_up():
    with entered("key_at_sign_up") as (_, runner, outcome):
        runner.reset()
        assert len(owners(runner, logged_in(outcome))) == 2


@pytest.mark.parametrize(("key", "accepted"), [(notebook.API_KEY, True), ("wrong-key", False)])
def test_given_headers_are_checked_before_they_are_trusted(key, accepted):
    with entered("given_key", Credential(headers={"X-Notebook": key})) as (_, runner, outcome):
        assert (USER in runner.identities) == accepted
        assert bool(outcome.unchecked) != accepted


def test_a_guessed_account_gets_in_by_its_address_if_not_by_its_name():
    email, password = notebook.ADMIN
    with entered("oauth2", Credential("chief", password, email=email, guessed=True)) as entry:
        assert entry[1].login.recipe(USER).credential == 0


def test_a_guessed_account_that_was_never_made_is_no_loss():
    guess = Credential("chief", "never-made", admin=True, guessed=True)
    with entered("oauth2", guess) as (_, _, outcome):
        assert (logged_in(outcome), outcome.unchecked) == ({USER, OTHER_USER}, ())
        assert ADMIN not in [report.name for report in outcome.identities]


def test_the_plan_and_the_reports_hold_no_secret():
    with entered("oauth2", ADMIN_ACCOUNT) as (served, runner, outcome):
        store = served.app.store
        written = (to_json(runner.login) + to_json(outcome)).decode()
        secrets = [*store.tokens, *(user["password"] for user in store.users.values())]

        assert len(secrets) >= 6
        assert not [secret for secret in (*secrets, notebook.ADMIN[0]) if secret[:12] in written]
        assert set(map(runner.redact, secrets)) == {"<redacted>"}


def test_a_login_that_fails_is_said_loudly():
    with entered("unverified") as (_, runner, outcome):
        assert runner.identities == ("anonymous",)
        [warning] = outcome.unchecked
        assert "Could not log in" in warning
        assert "POST /login/access-token answered 401" in warning
        assert "vinv.toml" in warning


def test_an_app_with_no_login_gives_no_warning():
    with entered("no_login") as (served, _, outcome):
        assert (outcome.identities, outcome.unchecked) == ((), ())
        assert {method for method, _ in served.app.store.seen} == {"GET"}


def test_a_login_that_opens_nothing_is_not_trusted():
    def make_app():
        app = notebook.create_app("oauth2")
        app.before_request(app.store.tokens.clear)
        return app

    with Served(make_app) as served, Runner(served) as runner:
        outcome = log_in(runner, served.catalog(runner))

    assert logged_in(outcome) == set()
    assert "opened nothing" in outcome.unchecked[0]


def test_a_redirect_to_another_host_is_not_followed():
    def send_away():
        app = Flask(__name__)
        app.get("/login")(lambda: ("", 302, {"Location": "http://sso.invalid/elsewhere"}))
        app.get("/elsewhere", endpoint="followed")(lambda: followed.append(1) or "")
        return app

    followed = []
    with Served(send_away) as served, Runner(served) as runner:
        _, reply = runner.courier.browse("/login", Session())

    assert (reply.status, followed) == (302, [])


def test_with_the_probe_it_learns_nested_members_and_a_made_up_scheme_word(tmp_path):
    command = "-m flask --app notebook:create_app('nested') run --port {port}"
    with traced(tmp_path / "repo", APPS / "notebook.py", command) as world, Runner(world) as runner:
        outcome = log_in(runner, load_catalog(world.access, runner.describe(), runner.fetch))
        assert "token as Quill" in outcome.identities[0].detail

        runner.reset()
        assert len(owners(runner, [USER, OTHER_USER])) == 2
        assert runner.step(step("GET /me", USER)).feedback.handler_ran


def test_an_account_that_is_a_resource():
    with Served(lambda: notebook.create_app("rooms")) as served, Runner(served) as runner:
        outcome = log_in(runner, served.catalog(runner))
        runner.reset()
        own = step("GET /rooms/{room_id}", USER, path={"room_id": {"$identity": "user id"}})

        assert logged_in(outcome) == {USER, OTHER_USER}
        assert runner.login.account_params == ("room_id",)
        assert runner.step(own).status == 200


@pytest.mark.parametrize("style", ["oauth2", "basic"])
def test_no_secret_reaches_a_fault_or_a_trace_though_the_app_raises_with_it(tmp_path, style):
    shutil.copy(APPS / "notebook.py", tmp_path)
    command = f"-m flask --app blurter:create_app('{style}') run --port {{port}}"
    body = {"password": {"$identity": "user password"}}
    with traced(tmp_path, APPS / "blurter.py", command) as world, Runner(world) as runner:
        log_in(runner, load_catalog(world.access, runner.describe(), runner.fetch))
        faults = [
            runner.step(step(f"POST /blurt/{what}", USER, json=body), timeout=60).feedback.fault
            for what in ("header", "credentials", "body")
        ]
        visitor = runner.keeper.visitor(USER)

    assert {fault.exception for fault in faults} == {"ValueError"}
    stored = [file.read_bytes() for file in (tmp_path / ".vinv").rglob("*") if file.is_file()]
    for secret in (visitor.account.password, visitor.session.headers["authorization"].split()[1]):
        assert not [fault.message for fault in faults if secret.encode() in to_json(fault)]
        assert not any(secret.encode() in content for content in stored)


def test_a_sign_up_that_only_an_admin_may_use():
    def make_app():
        app = notebook.create_app("oauth2")

        @app.before_request
        def keep_closed():
            sender = app.store.holder(notebook.under("Bearer")) or {}
            return ("", 401) if request.path == "/signup" and not sender.get("admin") else None

        return app

    with Served(make_app, credentials=(ADMIN_ACCOUNT,)) as served, Runner(served) as runner:
        assert logged_in(log_in(runner, served.catalog(runner))) == EVERYONE


@pytest.mark.parametrize(
    ("location", "refused"),
    [
        ("/prove-it?next=%2Fnotes%2F7", True),
        ("/prove-it?came_from=http://localhost/notes/7?x=1", True),
        ("/saved?next=/notes", False),
        ("/saved?note=/notes/7", False),
    ],
)
def test_a_redirect_that_promises_a_return_is_a_refusal(location, refused):
    def send_away():
        app = Flask(__name__)
        app.get("/notes/7")(lambda: ("", 302, {"Location": location}))
        return app

    with Served(send_away) as served, Runner(served) as runner:
        assert runner.step(step("GET /notes/{id}", path={"id": 7})).denied == refused


def test_a_login_is_checked_on_a_light_page():
    def checked_on(heavy_paths):
        def make_app():
            app = notebook.create_app("oauth2")

            @app.after_request
            def pad(response):
                response.data += b" " * 20_000 * (request.path in heavy_paths)
                return response

            return app

        with Served(make_app) as served, Runner(served) as runner:
            log_in(runner, served.catalog(runner))
            return [check.path for check in runner.login.recipe(USER).checks]

    usual = checked_on([])
    lighter = checked_on(usual)
    assert len(usual) == len(lighter) == 1
    assert lighter != usual


@pytest.mark.parametrize(("action", "is_login"), [("/secrets", False), ("/login", True)])
def test_a_lone_password_field_is_no_login_where_nothing_is_refused(action, is_login):
    def make_app():
        app = Flask(__name__)
        form = f'<form method=post action="{action}"><input type=password name=password></form>'
        app.add_url_rule("/", "home", lambda: form)
        app.add_url_rule(action, "take", lambda: ("", 400), methods=["POST"])
        return app

    with Served(make_app) as served, Runner(served) as runner:
        assert bool(log_in(runner, served.catalog(runner)).unchecked) == is_login
