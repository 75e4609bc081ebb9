import ast
import itertools

from hypothesis import given
from hypothesis import strategies as st

from tests.verify.support import sides_of
from vinv.messages.verdict import GATES, Gate, ruling_of
from vinv.verify.aim import aim_of
from vinv.verify.change import change_between
from vinv.verify.statements import edits_of, statements_of

SIMPLE = st.sampled_from(["x = 1", "x = 2", "g(x)", "import a", "from a import b", "pass"])
HEADS = st.sampled_from(["if x:", "if y:", "while x:", "def f():", "def g():", "class A:"])
BLOCKS = st.recursive(
    st.lists(SIMPLE, min_size=1, max_size=3),
    lambda inner: st.builds(
        lambda h, a, b: [h, *(f" {line}" for line in a), *b], HEADS, inner, inner
    ),
    max_leaves=4,
)
SHOP = """\
LIMIT = 5
class Order:
    quantity = Field(le=LIMIT)
def price(order):
    return 1
def buy(order: Order):
    return price(order)
def hours():
    return 9
"""


def forms(lines):
    return [each.form for each in statements_of("a.py", ast.parse("\n".join(lines)))]


@given(BLOCKS, BLOCKS)
def test_statements_are_alike_exactly_when_the_code_is(one, other):
    assert (forms(one) == forms(other)) == (one == other)


@given(BLOCKS)
def test_comments_and_blank_lines_are_no_change(lines):
    assert forms([f"{line}  # why\n" for line in lines]) == forms(lines)


def aim(folder, changes):
    sides = sides_of(folder, {"shop.py": SHOP}, changes)
    change = change_between(sides.base.folder, sides.candidate.folder)
    return aim_of(change, edits_of(change), sides.candidate.folder)


def test_a_constant_leads_through_its_class_to_the_handler(tmp_path):
    found = aim(tmp_path, {"shop.py": SHOP.replace("5", "6")})
    assert (found.everywhere, found.near) == (False, {("shop.py", "buy")})


def test_a_function_leads_to_its_callers(tmp_path):
    found = aim(tmp_path, {"shop.py": SHOP.replace("return 1", "return 2")})
    assert {function for _, function in found.near} == {"price", "buy"}


def test_a_template_may_bear_on_anything(tmp_path):
    assert aim(tmp_path, {"page.html": "<p>"}).everywhere


def test_no_missing_or_unfinished_gate_verifies():
    outcomes = ("passed", "failed", "not-applicable", "not-run")
    for chosen in itertools.product(outcomes, repeat=len(GATES)):
        gates = list(map(Gate, GATES, chosen))
        is_clean = set(chosen) <= {"passed", "not-applicable"}
        assert (ruling_of(gates) == "verified") == is_clean
        assert ruling_of(gates[:-1]) != "verified"
