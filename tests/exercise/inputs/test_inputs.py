import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.exercise.catalog.shape import Shape
from vinv.exercise.inputs.complaints import read_complaints
from vinv.exercise.inputs.draft import MISSING, Draft, lookup, put
from vinv.exercise.inputs.hostile import BIG, hostile_values
from vinv.exercise.inputs.operands import Substitutions, solve_linear
from vinv.exercise.inputs.patterns import matching
from vinv.exercise.inputs.values import DATE, MOMENT, valid_value
from vinv.messages.feedback import Comparison

atoms = st.sampled_from(["a", r"\d", r"\w", "[^a-z]", "[A-F0-9]", r"\.", "(?:x|yz)", ".", r"\S"])
repeats = st.sampled_from(["", "+", "*", "?", "{2}", "{3,5}", "+?"])
patterns = st.lists(st.tuples(atoms, repeats).map("".join), min_size=1, max_size=5).map("".join)
keys = st.text("ab", min_size=1, max_size=2)
trees = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=12,
)


@given(patterns, st.integers())
def test_made_text_matches_its_pattern(pattern, seed):
    assert re.fullmatch(pattern, matching(f"^{pattern}$", random.Random(seed)))


@pytest.mark.parametrize("pattern", ["(", "(a{999}){999}", "a" * 2000])
def test_a_pattern_that_is_broken_or_huge_gives_nothing(pattern):
    assert matching(pattern, random.Random(0)) is None


@given(st.integers(-(10**6), 10**6), st.integers(0, 50), st.sampled_from(["", "page", "email"]))
def test_valid_values_keep_their_bounds(low, span, name):
    number = valid_value(Shape("integer", minimum=low, maximum=low + span), name, random.Random(0))
    text = valid_value(Shape("string", min_size=span, max_size=span + 2), name, random.Random(0))
    assert low <= number <= low + span
    assert span <= len(text) <= span + 2


@given(trees, st.lists(keys, min_size=1, max_size=3).map(tuple))
def test_put_changes_a_copy(tree, address):
    before = repr(tree)
    changed = put(tree, address, "new")
    assert lookup(changed, address) == "new"
    assert lookup(put(changed, address, MISSING), address) is MISSING
    assert repr(tree) == before


def test_the_first_values_hold_the_kinds_that_break_real_apps():
    draft = Draft({"body": {"name": "x", "age": 3}}, "json", "user")

    def first(kind, name):
        return [v.value for v in hostile_values(Shape(kind), draft, ("body", name)) if v.first]

    assert {None, BIG, 2**31, -1, 0, MISSING} <= set(first("integer", "age"))
    assert {None, "a\x00b", "a\ud800", "x" * 300, "", 7, MISSING} <= set(first("string", "name"))


@pytest.mark.parametrize(
    ("value", "comparison", "wanted"),
    [
        ("Blue", ("==", "blue", "teal"), "teal"),
        ("12", ("<", 12, 500), "501"),
        ("abc", ("in", "abc", ("csv", "xml")), "xml"),
        ("abc", ("startswith", "abc", "EXT/"), "EXT/zq"),
        ("abc", (">", 3, 5), "abcccc"),
        ("ab:cd", ("==", "cd", "desc"), "ab:desc"),
        ("abc", ("in", "@", "abc"), "abc@zq"),
        ("2031-03-14", ("<", "2031-03-14", "2020-01-01"), "2019-12-31"),
        ([1], ("==", 1, 3), [1, 1, 1]),
    ],
)
def test_an_operand_shows_what_to_send(value, comparison, wanted):
    found = Substitutions({"body": {"field": value}}, str).for_values(Comparison(1, *comparison))
    assert wanted in found["body", "field"]


def test_a_secret_operand_is_never_sent():
    found = Substitutions(
        {"body": {"mode": "abc", "password": "abc"}}, lambda text: text.replace("hunter2", "*")
    )
    assert found.for_values(Comparison(1, "in", "abc", ("hunter2", "plain"))) == {
        ("body", "mode"): ["plain"]
    }


@given(st.integers(-999, 999).filter(bool), st.integers(-999, 999), st.integers(-9999, 9999))
def test_a_linear_guard_is_solved_from_two_requests(slope, offset, root):
    def seen(x):
        return [Comparison(1, "==", slope * x + offset, slope * root + offset)]

    assert list(solve_linear(seen(5), seen(6), 5, 1)) == [(1, pytest.approx(root))]


@pytest.mark.parametrize(
    ("body", "address", "missing"),
    [
        (
            {"detail": [{"loc": ["body", "to", 0], "msg": "Field required"}]},
            ("body", "to", 0),
            True,
        ),
        ({"owner": ["This field is required."]}, ("body", "owner"), True),
        ({"error": "size must be one of S, M"}, ("body", "size"), False),
        ({"message": "Missing field: colour"}, ("body", "colour"), True),
    ],
)
def test_a_refusal_names_its_field(body, address, missing):
    [complaint] = read_complaints(body, "", {"body": {"size": "x"}}, "body")
    assert complaint.address == address
    assert complaint.suggestions() == ([] if missing else ["S", "M"])


@pytest.mark.parametrize(
    ("message", "value"),
    [
        ("Datetime has wrong format. Use one of these formats instead: YYYY-MM-DDThh:mm.", MOMENT),
        ("Not a valid date.", DATE),
        ("Must be a valid boolean.", True),
    ],
)
def test_a_refusal_that_names_a_kind_gets_a_value_of_it(message, value):
    [complaint] = read_complaints({"ended": [message]}, "", {"body": {"ended": "x"}}, "body")
    assert complaint.suggestions() == [value]


@given(trees | st.fixed_dictionaries({"loc": trees, "msg": trees}), st.text(max_size=30))
def test_any_refusal_can_be_read(body, text):
    for complaint in read_complaints(body, text, {"body": {"a": 1}}, "body"):
        assert complaint.address[0] in ("body", "query", "headers")
        assert len(complaint.suggestions()) <= 8
