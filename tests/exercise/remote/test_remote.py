import contextlib
import copy
import socket

import pytest
from flask import request

from tests.exercise.login.apps import notebook
from tests.exercise.login.support import ADMIN_ACCOUNT, Served, logged_in, step
from vinv.exercise.login.discover import log_in
from vinv.exercise.remote.target import RemoteTarget
from vinv.exercise.runner import Runner
from vinv.messages.case import ADMIN, OTHER_USER, USER, Case
from vinv.messages.errors import VinvError

THEIRS = 77
ADD = step("POST /notes", ADMIN, json={"text": "x"})
MADE = {"$from": "0 body /id"}


def live_app():
    app = notebook.create_app("oauth2")
    app.store.notes[THEIRS] = {"id": THEIRS, "text": "precious"}
    app.settings = {"theme": "dark"}
    app.post("/purge", endpoint="purge")(lambda: app.store.notes.clear() or {})
    app.get("/notes/clear", endpoint="clear")(lambda: app.store.notes.clear() or {})
    app.post("/sessions", endpoint="book")(lambda: app.store.notes.clear() or {})
    app.post("/pins", endpoint="find")(lambda: app.store.notes[THEIRS])
    app.delete("/pins/<int:id>", endpoint="unpin")(lambda id: app.store.notes.pop(id))
    app.post("/stamps", endpoint="stamp")(lambda: ({"id": 5}, 201))
    app.get("/stamps/<int:id>", endpoint="stamped")(lambda id: {})

    @app.post("/settings")
    def put_setting():
        app.settings[request.json["key"]] = request.json["value"]
        return request.json, 201

    @app.route("/settings/<key>", methods=["GET", "DELETE"])
    def setting(key):
        if key not in app.settings:
            return "", 404
        return app.settings[key] if request.method == "GET" else app.settings.pop(key)

    return app


def data_of(app):
    return copy.deepcopy((app.store.notes, app.store.users, app.settings))


@contextlib.contextmanager
def live(**options):
    with Served(live_app) as served:
        before = data_of(served.app)
        target = RemoteTarget(served.url, credentials=(ADMIN_ACCOUNT,), **options)
        with Runner(target) as runner:
            outcome = log_in(runner, served.catalog(runner))
            yield served.app, target, runner, outcome
        assert data_of(served.app) == before


HARMFUL = [
    step("DELETE /notes/{note_id}", ADMIN, path={"note_id": THEIRS}),
    step(f"PUT /notes/{THEIRS}", ADMIN, json={"text": ""}),
    step("POST /notes/{note_id}/initial", ADMIN, path={"note_id": THEIRS}),
    step("POST /notes", ADMIN, json={"id": THEIRS, "text": ""}),
    step("POST /notes", ADMIN, json={"text": "", "links": [{"noteIds": [THEIRS]}]}),
    step("POST /settings", json={"key": "theme", "value": "light"}),
    step("POST /purge"),
    step("GET /notes/clear"),
    step("GET /notes", ADMIN, query={"_method": "DELETE"}),
    step("GET /notes", ADMIN, headers={"X-HTTP-Method-Override": "DELETE"}),
    step("GET /notes/{note_id}", ADMIN, path={"note_id": "../x"}),
    step("DELETE /me", ADMIN),
    step("PATCH /me", ADMIN, json={"password": "x"}),
]


@pytest.mark.parametrize("allow_writes", [False, True])
def test_what_was_there_is_never_changed(allow_writes):
    with live(allow_writes=allow_writes) as (app, target, runner, _):
        runner.step(ADD)
        app.store.seen.clear()
        assert {runner.step(each).outcome for each in HARMFUL} == {"not-sent"}
        assert {method for method, _ in app.store.seen} <= {"GET"}
    assert target.leftovers == ()


def test_by_default_it_only_reads_and_logs_in():
    with live() as (app, _, runner, outcome):
        assert logged_in(outcome) == {ADMIN}
        assert "--allow-writes" in runner.step(ADD).detail
        assert runner.step(step("GET /notes", ADMIN)).status == 200
    assert {path for method, path in app.store.seen if method != "GET"} == {"/login/access-token"}


def test_its_own_records_and_accounts_are_changed_then_removed():
    change = step("PUT /notes/{note_id}", USER, path={"note_id": MADE}, json={"note_id": MADE})
    setting = step("POST /settings", json={"key": "new", "value": "x"})
    with live(allow_writes=True) as (app, target, runner, outcome):
        assert logged_in(outcome) == {ADMIN, USER, OTHER_USER}
        assert [reply.status for reply in runner.run(Case((ADD, change, setting)))] == [
            201,
            200,
            201,
        ]
        runner.reset()
        assert list(app.store.notes) == [THEIRS]
        assert runner.step(ADD).status == 201
    assert target.leftovers == ()


def test_a_write_is_recorded_before_it_is_sent():
    ledger = []

    def record(write):
        ledger.append((write.state, len(store.notes)))

    with Served(live_app) as served:
        store = served.app.store
        target = RemoteTarget(
            served.url, allow_writes=True, credentials=(ADMIN_ACCOUNT,), record=record
        )
        with Runner(target) as runner:
            log_in(runner, served.catalog(runner))
            ledger.clear()
            runner.step(ADD)
            assert ledger == [("pending", 1), ("planted", 2)]


def test_what_it_cannot_or_must_not_remove_is_listed():
    with live(allow_writes=True) as (_, target, runner, _):
        runner.step(step("POST /stamps", json={}))
        runner.step(step("POST /pins", json={}))
        runner.step(step("POST /notes", ADMIN, json=["text"]))
    assert [(write.path, write.record, write.detail) for write in target.leftovers] == [
        ("/stamps", "/stamps/5", "no route deletes it"),
        ("/pins", "/pins/77", "its answer names a record that may have been there before"),
        ("/notes", "", "it answered 500, and may have made a record"),
    ]


def test_it_stops_making_what_it_cannot_remove():
    with live(allow_writes=True) as (_, target, runner, _):
        outcomes = [runner.step(step("POST /pins", json={})).outcome for _ in range(5)]
    assert (outcomes.count("answered"), len(target.leftovers)) == (3, 3)


@pytest.mark.parametrize(
    "url",
    [
        "http://api.invalid",
        "192.0.2.1:80",
        "http://127.0.0.1.invalid",
        "http://localhost@x.invalid",
    ],
)
def test_other_hosts_need_a_flag(url):
    with pytest.raises(VinvError, match="--allow-remote"):
        RemoteTarget(url)
    assert RemoteTarget(url, allow_remote=True).access.port == 80


@pytest.mark.parametrize(
    "url", ["", "ftp://localhost", "http://u:hunter2@localhost:x", "http://[", "localhost/?a=1"]
)
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(VinvError, match="--base-url") as raised:
        RemoteTarget(url)
    assert "hunter2" not in str(raised.value)


def test_the_parts_of_a_url():
    access = RemoteTarget("HTTPS://ann:p%40ss@[::1]/api/").access
    assert (access.host, access.port, access.tls, access.base_path) == ("::1", 443, True, "/api")
    assert access.credentials[0].password == "p@ss"


def test_nothing_listening():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(VinvError, match="Nothing answers"):
            RemoteTarget(f"127.0.0.1:{unused.getsockname()[1]}").check()
