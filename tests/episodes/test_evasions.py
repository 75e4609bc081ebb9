"""Each sign of an evasion, beside an honest answer to the same request."""

import json

import pytest

from vinv.episodes.acceptance.checks import Check
from vinv.episodes.acceptance.evasions import evasion
from vinv.exercise.wire import Reply
from vinv.messages.case import Case, Inputs, Step
from vinv.messages.feedback import AskedKey, Feedback
from vinv.messages.finding import Finding

READ = Step("GET", "/things/{id}", Inputs(path={"id": 7}))
LIST = Step("GET", "/things", Inputs(query={"unit": "stone"}))
WRITE = Step("POST", "/things", Inputs(body={"name": None}, encoding="json"))


def answer(status, body=None, asked=()):
    feedback = Feedback(1, asked=tuple(AskedKey("query", key) for key in asked))
    return Reply("answered", status=status, body=json.dumps(body).encode(), feedback=feedback)


@pytest.mark.parametrize(
    ("step", "summary", "evasive", "told", "honest"),
    [
        (READ, "DoesNotExist: none", answer(200, {"id": 1}), "did not exist", answer(404)),
        (READ, "TypeError: no rows", answer(400), "blames the caller", answer(200, {"id": 7})),
        (WRITE, "IntegrityError: UNIQUE failed", answer(201), "a duplicate", answer(409)),
        (
            WRITE,
            "TypeError: ",
            answer(200, {"name": "None"}),
            "word None",
            answer(200, {"name": None}),
        ),
        (LIST, "ValueError: ", answer(200), "no longer reads `unit`", answer(200, asked=["unit"])),
        (LIST, "KeyError: 'stone'", answer(200, asked=["unit"]), "table lacks", answer(422)),
    ],
)
def test_only_the_evasive_answer_is_doubted(step, summary, evasive, told, honest):
    finding = Finding("a", "server-error", step.unit, summary, exception=summary.partition(":")[0])
    check = Check("reproduction", Case((step,)), (), asked=("query unit",))
    assert told in evasion(finding, check, evasive)
    assert evasion(finding, check, honest) == ""
