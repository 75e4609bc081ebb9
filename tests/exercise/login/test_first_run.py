import pytest
from flask import Flask, abort, redirect, request, session

from tests.exercise.login.apps import notebook
from tests.exercise.login.support import Served, logged_in, step
from vinv.exercise.login.discover import log_in
from vinv.exercise.runner import Runner
from vinv.messages.case import ADMIN, OTHER_USER, USER
from vinv.messages.plan import Credential

WIZARD = """<form method="post"><input name="username"><input type="password" name="password">
<input type="password" name="again"></form>"""


def gated(page, *wanted):
    """The notebook, whose only way to get an admin is its set-up."""
    app = notebook.create_app("invited")
    users = app.store.users
    users.clear()
    app.before_request(lambda: None if users or "setup" in request.path else redirect("/setup"))
    app.get("/setup", endpoint="page")(lambda: page)

    @app.route("/setup" if page else "/api/setup", methods=["POST" if page else "PUT"])
    def set_up():
        sent = notebook.required(request.form or request.json, "username", "password", *wanted)
        if users or "licence" in wanted:
            abort(403)
        app.store.add_user(*sent[:2])["admin"] = True
        return redirect("/")

    return app


@pytest.mark.parametrize("page", [WIZARD, ""])
def test_the_set_up_is_completed_and_again_after_a_reset(page):
    with (
        Served(lambda: gated(page, *["site_title"] * (not page))) as served,
        Runner(served) as runner,
    ):
        outcome = log_in(runner, served.catalog(runner))
        assert (logged_in(outcome), outcome.unchecked) == ({ADMIN, USER, OTHER_USER}, ())

        runner.reset()
        assert runner.step(step("GET /me")).status == 401
        assert runner.step(step("GET /me", ADMIN)).status == 200

        served.reset()
        with Runner(served, runner.login) as replaying:
            assert replaying.step(step("GET /me", USER)).status == 200


def test_a_set_up_that_cannot_be_completed_is_said_loudly():
    with Served(lambda: gated("", "licence")) as served, Runner(served) as runner:
        [warning] = log_in(runner, served.catalog(runner)).unchecked
    assert "to /setup to be set up" in warning
    assert "PUT /api/setup answered 403" in warning


def test_a_schema_behind_the_login_is_read():
    parameter = {"name": "colour", "in": "query", "schema": {"enum": ["red"]}}
    document = {"openapi": "3.0.0", "paths": {"/me": {"get": {"parameters": [parameter]}}}}

    def make_app():
        app = notebook.create_app("oauth2")
        app.get("/openapi.json")(lambda: document if notebook.under("Bearer") else abort(401))
        return app

    with Served(make_app) as served, Runner(served) as runner:
        catalog = served.catalog(runner)
        assert not catalog.operations["GET /me"].query.properties
        log_in(runner, catalog)
    assert catalog.operations["GET /me"].query.properties["colour"].enum == ["red"]


def test_one_password_for_everyone():
    def make_app():
        app = Flask(__name__)
        app.secret_key = "key"
        app.get("/", endpoint="home")(lambda: "home" if session else redirect("/login"))

        @app.route("/login", methods=["GET", "POST"])
        def enter():
            if request.form.get("word") == "open sesame":
                session["in"] = True
                return redirect("/")
            return '<form method="post"><input type="password" name="word"></form>'

        return app

    served = Served(make_app, credentials=(Credential(password="open sesame"),))
    with served, Runner(served) as runner:
        assert logged_in(log_in(runner, served.catalog(runner))) == {USER}
        assert runner.step(step("GET /", USER)).text == "home"
