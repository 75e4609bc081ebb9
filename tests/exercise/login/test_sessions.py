import time

import pytest

from tests.exercise.login.support import ADMIN_ACCOUNT, entered, step
from vinv.exercise.login.session import Session
from vinv.messages.case import ADMIN, OTHER_USER, USER, Case

WRECKERS = {
    "logout": step("POST /logout", USER),
    "password change": step("PATCH /me", USER, json={"password": "something else"}),
    "deactivation": step("POST /me/deactivate", USER),
    "self-deletion": step("DELETE /me", USER),
}
WRITE = step("POST /notes", USER, json={"text": "x"})


@pytest.mark.parametrize("style", ["oauth2", "forms", "basic"])
@pytest.mark.parametrize("wrecker", WRECKERS)
def test_a_lost_login_is_noticed_and_the_step_lands_once(style, wrecker):
    with entered(style) as (served, runner, _):
        for round_number in (1, 2):
            assert runner.step(WRECKERS[wrecker]).normal
            assert runner.step(WRITE).status == 201
            assert len(served.app.store.notes) == round_number


def test_an_expired_token_is_renewed_for_the_same_account():
    with entered("oauth2") as (served, runner, _):
        before = runner.step(step("GET /me", USER)).json
        served.app.store.tokens.clear()
        assert runner.step(step("GET /me", USER)).json == before


def test_an_honest_403_costs_no_new_login():
    with entered("invited", ADMIN_ACCOUNT) as (served, runner, _):
        tokens = len(served.app.store.tokens)
        replies = [runner.step(step("POST /users", USER, json={})) for _ in range(5)]
        assert {(reply.status, reply.denied) for reply in replies} == {(403, True)}
        assert len(served.app.store.tokens) == tokens


def test_only_in_haste_is_a_usual_answer_not_doubted_each_time():
    rounds = 20

    def checks():
        served.app.store.seen.clear()
        for number in range(rounds):
            assert runner.step(step("POST /me/greeting", USER)).normal
            missing = step("GET /notes/{id}", USER, path={"id": 900 + number})
            assert runner.step(missing).status == 404
        return len(served.app.store.seen) - 2 * rounds

    with entered("oauth2") as (served, runner, _):
        runner.step(WRITE)
        with runner.in_haste():
            assert 0 < checks() < rounds
        assert checks() == rounds


def test_being_kept_out_of_a_strangers_account_casts_no_doubt_on_the_login():
    with entered("rooms") as (served, runner, _), runner.in_haste():
        own = step("GET /rooms/{room_id}", USER, path={"room_id": {"$identity": "user id"}})
        assert runner.step(own).status == 200
        served.app.store.seen.clear()
        assert runner.step(step("GET /rooms/{room_id}", USER, path={"room_id": "attic"})).denied
        assert served.app.store.seen == [("GET", "/rooms/attic")]


def test_a_wrecked_admin_is_lost_until_the_next_reset():
    with entered("oauth2", ADMIN_ACCOUNT) as (_, runner, _):
        runner.step(step("DELETE /me", ADMIN))
        reply = runner.step(step("GET /me", ADMIN))
        assert (reply.outcome, runner.lost) == ("not-sent", True)
        assert ADMIN not in runner.identities

        runner.reset()
        assert runner.step(step("GET /me", ADMIN)).status == 200


def test_logging_in_as_a_step_leaves_the_next_case_anonymous():
    own = {name: {"$identity": f"user {name}"} for name in ("username", "password")}
    with entered("forms") as (_, runner, _):
        case = Case((step("POST /login", form=own), step("GET /me")))
        assert runner.run(case)[1].status == 200
        assert runner.step(step("GET /me")).denied


@pytest.mark.parametrize(
    "reference", ["0 body /id", "0 location -1", "0 location 1", "1 link /notes/{n}/initial n"]
)
def test_references_reach_earlier_answers(reference):
    read = step("GET /notes/{note_id}", OTHER_USER, path={"note_id": {"$from": reference}})
    with entered("oauth2") as (_, runner, _):
        runner.step(WRITE)
        made, _, found = runner.run(Case((WRITE, step("GET /index"), read)))
        assert found.json == made.json


@pytest.mark.parametrize(
    "reference",
    [{"$from": text} for text in ("0 body /nope", "0 body /id/x", "5 body", "x", "0 location 9")]
    + [{"$identity": "admin id"}, {"$identity": "user shoe"}],
)
def test_a_reference_with_no_value_is_not_sent(reference):
    with entered("oauth2") as (served, runner, _):
        delete = step("DELETE /notes/{note_id}", USER, path={"note_id": reference})
        assert runner.run(Case((WRITE, delete)))[1].outcome == "not-sent"
        assert served.app.store.seen[-1] == ("POST", "/notes")


def test_a_short_retry_after_is_waited_out():
    with entered("no_login") as (served, runner, _):
        served.app.config["RETRY_AFTER"] = "1"
        served.app.store.closed_until = time.monotonic() + 0.9
        assert runner.step(step("GET /notes")).status == 200
        assert time.monotonic() > served.app.store.closed_until


@pytest.mark.parametrize("stated", ["3600", "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_a_long_retry_after_puts_the_route_aside(stated):
    with entered("no_login") as (served, runner, _):
        served.app.config["RETRY_AFTER"] = stated
        served.app.store.closed_until = float("inf")
        served.app.store.seen.clear()
        first, second = (runner.step(step("GET /notes")) for _ in range(2))
        assert (first.status, second.outcome) == (429, "not-sent")
        assert len(served.app.store.seen) == 1


@pytest.mark.parametrize(
    "removal", ["a=; Path=/", "a=x; Max-Age=0", "a=x; expires=Thu, 01 Jan 1970 00:00:00 GMT"]
)
def test_cookies_can_be_removed(removal):
    session = Session()
    for header in ("a=1; Secure", "b=2=3; Expires=nonsense", removal):
        session.store_cookie(header)
    assert session.cookies == {"b": "2=3"}
