import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.exercise.wire import Reply
from vinv.waste.answers import Answer, Expectation

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


def run(body, media_type="application/json", status=200):
    data = body if isinstance(body, bytes) else body.encode()
    reply = Reply("answered", status=status, headers={"content-type": media_type}, body=data)
    return [Answer("GET /", "at rest", reply)]


def differences(first, second, new):
    expectation = Expectation(first)
    expectation.learn(second)
    return [difference.field for difference in expectation.differences(new)]


@given(JSON, JSON)
def test_steady_json_must_match_byte_for_byte(old, new):
    old, new = json.dumps(old), json.dumps(new)
    assert bool(differences(run(old), run(old), run(new))) == (old != new)


@given(st.binary(max_size=12), st.binary(max_size=12))
def test_and_so_must_any_other_body(old, new):
    runs = (run(body, "image/png") for body in (old, old, new))
    assert bool(differences(*runs)) == (old != new)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ('{"at": 3, "sum": 1.0}', []),
        ('{"at": 3, "sum": 1}', ["/sum"]),
        ('{"at": 3, "sum": "1.0"}', ["/sum"]),
        ('{"sum": 1.0, "at": 3}', ["a key in the body"]),
        ('{"at":3,"sum":1.0}', ["the spacing"]),
    ],
)
def test_only_the_field_that_varied_is_excused(new, expected):
    old = (run(f'{{"at": {at}, "sum": 1.0}}') for at in (1, 2))
    assert differences(*old, run(new)) == expected


def test_a_token_in_a_page_is_excused_and_its_text_is_not():
    def page(token, total):
        return run(f'<input value="{token}"><b>{total}</b>', "text/html")

    assert not differences(page("a", 5), page("b", 5), page("c", 5))
    assert differences(page("a", 5), page("b", 5), page("c", 6))


def test_answers_with_no_steady_shape_say_nothing():
    expectation = Expectation(run("[1]"))
    expectation.learn(run("[1, 2]"))
    assert expectation.says_nothing_of("GET /")
