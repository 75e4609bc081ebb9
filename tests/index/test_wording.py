import pytest

from tests.index.indexed import indexed
from vinv.index.search import search
from vinv.index.wording import Wording
from vinv.messages.index import CodeSymbol

CLUB = {
    "club.py": """
        def add_member(club, member): ...
        def delete_member(club, member): ...
        def member_locked(member): ...
        def is_locked(member): ...

        class Locker:
            def __repr__(self): ...
            def _reset(self): ...
            def __init__(self): ...

        class TowelRack: ...
        def rack_towel(): ...

        def charge_fee(amount):
            def fee_charge(amount): ...
    """,
    "gym.ts": "class Bench { wipe() {}\n constructor() {} }\n",
}


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    return indexed(tmp_path_factory.mktemp("club"), CLUB)


def signs(query, name, kind="function", decorators=()):
    symbol = CodeSymbol(0, "a.py", "python", "a", name, kind, 1, 1, 2, "", decorators)
    return Wording(query).signs(symbol)


@pytest.mark.parametrize(
    ("query", "better", "worse"),
    [
        ("where do we remove a member", "delete_member", "add_member"),
        ("registers members", "add_member", "delete_member"),
        ("whether it is locked", "is_locked", "member_locked"),
        ("create a locker", "Locker.__init__", "Locker._reset"),
        ("construct a bench", "Bench.constructor", "Bench.wipe"),
        ("gym locker", "Locker._reset", "Locker.__repr__"),
        ("a rack for towels", "TowelRack", "rack_towel"),
        ("hang a towel on the rack", "rack_towel", "TowelRack"),
        ("fee to charge", "charge_fee", "charge_fee.<locals>.fee_charge"),
    ],
)
def test_wording_chooses_among_definitions_with_the_same_keywords(club, query, better, worse):
    names = [hit.symbol.partition(".")[2] for hit in search(club, query, 20).results]
    assert names.index(better) < names.index(worse)


@pytest.mark.parametrize(
    ("name", "query", "share"),
    [
        ("parse_date", "parsing dates", 1),
        ("auth_header", "who is authorised", 0.5),
        ("to_json", "total of the json", 0.5),
        ("_", "anything", 0),
        ("total", "?", 0),
    ],
)
def test_a_name_is_recognised_when_inflected_or_spelled_out(name, query, share):
    assert signs(query, name).name_said == share


def test_an_underscore_counts_against_a_name_unless_the_query_says_it():
    assert signs("empty the cart", "Cart._enter").private
    assert signs("empty the cart", "Cart.__enter__").special
    assert signs("enter the cart", "Cart._enter") == signs("enter the cart", "Cart.enter")
    assert signs("enter the cart", "Cart.__enter__") == signs("enter the cart", "Cart.enter")


@pytest.mark.parametrize(
    "query", ["connection pool", "where is the pool", "retry logic", "call stack", "parse tree"]
)
def test_a_class_is_neither_raised_nor_lowered_unless_the_query_shows_its_kind(query):
    found = signs(query, "Pool", "class")
    assert not found.is_the_thing and not found.cannot_act


def test_a_property_answers_for_the_thing_that_it_gives():
    assert signs("the size of it", "Pool.size", "method", ("cached_property",)).is_the_thing
    assert not signs("the size of it", "Pool.size", "method").is_the_thing
