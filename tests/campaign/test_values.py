import ast
import random

from hypothesis import given
from hypothesis import strategies as st

from vinv.campaign import expressions
from vinv.campaign.agreement import disagreement
from vinv.campaign.guest._vinv_campaign.shrinking import simpler_values
from vinv.messages.campaign import Outcome

SCALARS = st.integers() | st.text() | st.binary() | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    SCALARS | st.none(), lambda inner: st.lists(inner) | st.tuples(inner), max_leaves=6
)


@given(VALUES)
def test_a_simpler_value_is_shorter_and_of_the_same_type(value):
    for source in simpler_values(repr(value)):
        assert len(source) < len(repr(value))
        assert type(ast.literal_eval(source)) is type(value)


@given(VALUES)
def test_a_value_agrees_with_itself_and_not_with_a_list_of_it(value):
    same, wrapped = Outcome("returned", repr(value)), Outcome("returned", repr([value, 1]))
    assert not disagreement(same, same, "it")
    assert disagreement(same, wrapped, "it")


@given(st.integers())
def test_every_drawn_expression_parses(seed):
    assert ast.parse(expressions.draw(random.Random(seed)), mode="eval")
