import pytest

from vinv.exercise.confirm.linking import with_references
from vinv.exercise.wire import Reply
from vinv.messages.case import Case, Inputs, Step

MADE = Reply("answered", status=201, body=b'{"id": 1}')


@pytest.mark.parametrize(
    ("maker", "guess", "sent"),
    [
        ("/trips/", 1, {"$from": "0 body /id"}),
        ("/clubs/7/trips", "1", {"$from": "0 body /id"}),
        ("/trips", 2, 2),
        ("/tags", 1, 1),
    ],
)
def test_a_guessed_id_refers_only_to_the_step_that_made_it(maker, guess, sent):
    read = Step("GET", "/trips/{trip_id}/summary", Inputs(path={"trip_id": guess}))

    linked = with_references(Case((Step("POST", maker), read)), [MADE])

    assert linked.steps[1].inputs.path == {"trip_id": sent}
