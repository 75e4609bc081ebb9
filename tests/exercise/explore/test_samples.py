import json

import pytest

from vinv.exercise.explore.samples import MAX_CHARACTERS, MAX_EXCHANGES, Samples
from vinv.exercise.login.session import Vault
from vinv.exercise.wire import Reply
from vinv.messages.case import Inputs, Step
from vinv.messages.codec import to_json

SECRET = 'tide"pool'


def answered(body, media_type="application/json", status=200, **headers):
    return Reply("answered", "", status, {"content-type": media_type, **headers}, [], body.encode())


def kept(reply, inputs=None, contents=True):
    samples = Samples(Vault([SECRET]).redact, contents)
    samples.note(Step("POST", "/a", inputs or Inputs()), "", reply, False)
    (exchange,) = samples.tried()["POST /a"].exchanges
    return exchange


@pytest.mark.parametrize(
    "reply",
    [
        answered(json.dumps({"seen": [{"note": f"is {SECRET}"}]})),
        answered(json.dumps({"seen": {"password": {"plain": "tidewater"}}})),
        answered(json.dumps({"seen": "tide@harbour.test"})),
        answered("seen token=tidewater", "text/plain"),
        answered('<input data-on="a->b" value="tidewater"><p>seen tide&quot;pool', "text/html"),
        answered("<script>let key = 'tidewater'</script><!-- > tidewater -->seen", "text/html"),
        answered("", status=302, location="/seen?token=tidewater"),
    ],
)
def test_an_answer_is_kept_without_its_secrets(reply):
    answer = kept(reply).answer
    assert "seen" in answer and "tide" not in answer


def test_inputs_are_kept_without_their_secrets_and_can_be_stored():
    body = {"password": "tidewater", "name": "\ud800", "long": "x" * 100_000}
    inputs = Inputs({"token": "tidewater"}, {"q": SECRET}, {"X-Api-Key": "tidewater"}, body, "json")
    exchange = kept(answered("[" + "1," * 10_000 + "1]"), inputs)
    assert b"tide" not in to_json(exchange)
    assert len(exchange.body) <= MAX_CHARACTERS and exchange.answer == '[1, 1, 1, "… 9998 more"]'


def test_a_service_with_real_data_leaves_only_statuses():
    exchange = kept(answered('{"name": "tide"}'), Inputs(query={"q": "tide"}), contents=False)
    assert exchange.status == 200 and b"tide" not in to_json(exchange)


def test_a_late_status_still_gets_an_example():
    samples = Samples(str, True)
    for status in (200, 401, 404, 422, 500):
        for cause in "abcde":
            samples.note(Step("GET", "/a"), cause, answered("1", status=status), status == 500)
    (tried,) = samples.tried().values()
    assert tried.statuses == dict.fromkeys((200, 401, 404, 422, 500), 5)
    assert {each.status for each in tried.exchanges} == set(tried.statuses)
    assert len(tried.exchanges) == MAX_EXCHANGES
