import itertools
import re
from time import monotonic

import pytest
from flask import Flask, request

from tests.exercise.login.support import Served, step
from vinv.exercise.confirm.confirming import Confirmation
from vinv.exercise.explore.journal import Entry, Ref, Thing
from vinv.exercise.explore.sightings import Sighting
from vinv.exercise.inputs.draft import Cause
from vinv.exercise.inputs.hostile import UNBALANCED
from vinv.exercise.runner import Runner
from vinv.exercise.survey import survey
from vinv.messages.settings import IgnoreSettings

SIGN_UP, VISIT = step("POST /members", json={}), step("POST /visits", json={})
PAY = step("POST /payments", json={"to": 2})


def create_app():
    app, members = Flask(__name__), []
    app.logger.disabled = True

    @app.post("/members")
    def add_member():
        members.append(len(members) + 1)
        return {"id": members[-1]}

    @app.post("/visits")
    def visit():
        return {}

    @app.post("/payments")
    def pay():
        if request.json.get("to") in members:
            raise LookupError
        return {}, 404

    @app.post("/invitations")
    def invite():
        return {"to": members[request.json["to"] - 1]}

    @app.post("/sort")
    def sort():
        by = request.json.get("by", "name")
        return {"name": {}}[by]

    @app.post("/search")
    def search():
        return {"pattern": re.compile(request.json.get("by", "")).pattern}

    return app


def sight_after_a_long_history(served, runner):
    """The last step fails for a member that was made long before, and that it does not refer to."""
    _, bench = survey(runner, served.access, IgnoreSettings())
    steps = [SIGN_UP, SIGN_UP, *[VISIT] * 600, PAY]
    journal = [
        Entry(number, each, [], changed=True, made_something=each is SIGN_UP)
        for number, each in enumerate(steps)
    ]
    *_, reply = (bench.step(each) for each in (SIGN_UP, SIGN_UP, PAY))
    sighting = Sighting(
        bench.judge.defect([PAY], reply, None), journal[-1], journal[-1:], journal, True
    )
    return Confirmation(bench, sighting, 5.0, itertools.count(1).__next__)


def test_a_guessed_id_is_confirmed_from_the_first_things_made():
    with Served(create_app) as served, Runner(served) as runner:
        confirmation = sight_after_a_long_history(served, runner)
        found = confirmation.run(monotonic() + 60, monotonic() + 60)
        assert (found.repeats, found.case.steps) == ("confirmed", (SIGN_UP, SIGN_UP, PAY))
        assert runner.requests < 100


def test_a_borrowed_id_that_named_nothing_is_sent_as_it_was():
    invite = step("POST /invitations", json={"to": 7})
    maker = Entry(0, SIGN_UP, [], changed=True)
    ref = Ref(7, Thing("visit", "anonymous", {}), maker, "body /id")
    journal = [maker, Entry(1, invite, [(("body", "to"), ref)])]
    with Served(create_app) as served, Runner(served) as runner:
        _, bench = survey(runner, served.access, IgnoreSettings())
        sighted = bench.judge.defect([invite], bench.step(invite), None)
        sighting = Sighting(sighted, journal[-1], journal, journal, True)
        confirmation = Confirmation(bench, sighting, 5.0, itertools.count(1).__next__)
        found = confirmation.run(monotonic() + 60, monotonic() + 60)
    assert (found.repeats, len(found.case.steps)) == ("confirmed", 1)


def test_a_search_that_ran_out_of_time_can_go_on():
    with Served(create_app) as served, Runner(served) as runner:
        confirmation = sight_after_a_long_history(served, runner)
        assert confirmation.run(0, 0).repeats == "unconfirmed"
        assert confirmation.run(monotonic() + 60, monotonic() + 60).repeats == "confirmed"


def test_a_refused_step_is_dropped_even_with_no_time_to_shrink():
    steps = [PAY, SIGN_UP, SIGN_UP, PAY]
    journal = [Entry(number, each, [], changed=True) for number, each in enumerate(steps)]
    with Served(create_app) as served, Runner(served) as runner:
        _, bench = survey(runner, served.access, IgnoreSettings())
        *_, reply = (bench.step(each) for each in steps)
        sighted = bench.judge.defect([PAY], reply, None)
        sighting = Sighting(sighted, journal[-1], journal, journal, True)
        confirmation = Confirmation(bench, sighting, 5.0, itertools.count(1).__next__)
        found = confirmation.run(0, monotonic() + 60)
    assert (found.repeats, found.case.steps) == ("confirmed", (SIGN_UP, SIGN_UP, PAY))


@pytest.mark.parametrize(
    ("path", "value", "cause"), [("/sort", "worda", ""), ("/search", "(", UNBALANCED)]
)
def test_an_odd_value_is_the_cause_only_if_a_plain_word_passes(path, value, cause):
    odd = step(f"POST {path}", json={"by": "("})
    entry = Entry(0, odd, [], causes=(Cause(UNBALANCED, ("body", "by")),))
    with Served(create_app) as served, Runner(served) as runner:
        _, bench = survey(runner, served.access, IgnoreSettings())
        defect = bench.judge.defect([odd], bench.step(odd), None)
        sighting = Sighting(defect, entry, [entry], [entry], True)
        confirmation = Confirmation(bench, sighting, 5.0, itertools.count(1).__next__)
        found = confirmation.run(monotonic() + 60, monotonic() + 60)
    assert (found.case.steps[0].inputs.body, found.cause) == ({"by": value}, cause)
