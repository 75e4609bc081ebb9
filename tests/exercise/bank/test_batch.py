import threading

import pytest
from flask import Flask

from tests.exercise.login.support import Served, step
from vinv.exercise.bank.batch import play
from vinv.exercise.runner import Runner
from vinv.messages.case import Case

ADD, COUNT, JAM = step("POST /jars"), step("GET /count"), step("GET /jam")


@pytest.fixture
def jamming():
    """An app whose one bad request never lets go of the lock that all the others need."""
    over = threading.Event()

    def create_app():
        app, lock, jars = Flask(__name__), threading.Lock(), []

        @app.post("/jars")
        def add():
            with lock:
                jars.append("oats")
                return {}, 201

        @app.get("/count")
        def count():
            with lock:
                return str(len(jars))

        @app.get("/jam")
        def jam():
            with lock:
                over.wait()
                return ""

        return app

    with Served(create_app) as served:
        yield served
        over.set()


def test_a_hang_costs_later_cases_neither_their_answer_nor_their_data(jamming, monkeypatch):
    monkeypatch.setattr("vinv.exercise.bank.batch.TIMEOUT_S", 3.0)
    with Runner(jamming) as runner:
        _, jammed, after = play(runner, [Case((ADD,)), Case((ADD, JAM)), Case((COUNT,))])

    assert [reply.outcome for reply in jammed.replies] == ["answered", "timeout"]
    assert (after.replies[0].outcome, after.replies[0].body) == ("answered", b"2")
