import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.index.indexed import indexed
from vinv.index.ranking import (
    KEYWORD_WEIGHT,
    Ranked,
    across_files,
    by_name,
    fuse,
    with_callers_raised,
)
from vinv.index.search import search
from vinv.index.words import share_said, split
from vinv.messages.index import CodeEdge, CodeSymbol

IDS = st.integers(0, 9)
KEYWORDS = st.dictionaries(IDS, st.floats(1e-6, 50))
COSINES = st.dictionaries(IDS, st.integers(-100, 100).map(lambda n: n / 100))


@given(KEYWORDS, COSINES)
def test_every_candidate_is_scored_and_better_on_both_sides_is_never_behind(keywords, cosines):
    scores = fuse(keywords, cosines, set())
    assert scores.keys() == keywords.keys() | cosines.keys()
    assert all(0 <= score <= 1 + KEYWORD_WEIGHT for score in scores.values())
    for a in scores:
        for b in scores:
            if all(side.get(a, -2) >= side.get(b, -2) for side in (keywords, cosines)):
                assert scores[a] >= scores[b]


@given(KEYWORDS, COSINES)
def test_a_model_s_range_of_cosines_does_not_matter(keywords, cosines):
    squeezed = {id: 0.8 + cosine / 10 for id, cosine in cosines.items()}
    assert fuse(keywords, squeezed, set()) == pytest.approx(fuse(keywords, cosines, set()))


def test_the_best_keyword_match_does_not_sink_while_it_waits_for_a_vector():
    keywords, cosines = {1: 9.0, 2: 3.0}, {2: 0.8, 3: 0.5}
    waiting, far = fuse(keywords, cosines, {1}), fuse(keywords, cosines, set())
    assert waiting[1] > waiting[2] == far[2] > far[1]


def test_a_call_to_a_good_match_breaks_a_near_tie_and_no_more():
    scores = {1: 1.0, 2: 0.61, 3: 0.6, 4: 0.6}
    edges = [(3, 1, "calls"), (4, 1, "imports"), (1, 1, "calls"), (9, 1, "calls")]
    raised = with_callers_raised(scores, [CodeEdge(*edge, line=1) for edge in edges])
    assert sorted(raised, key=raised.get, reverse=True) == [1, 3, 2, 4]
    assert raised[1] == 1.0


def test_overload_stubs_do_not_crowd_the_results(tmp_path):
    stub = "@t.overload\ndef parse_date(text: str): ...\n"
    source = f"{stub}{stub}def parse_date(text):\n    return text\ndef date(): ...\n"
    found = search(indexed(tmp_path, {"dates.py": source}), "parse a date", 2)
    assert [(hit.symbol, hit.line) for hit in found.results] == [
        ("dates.parse_date", 5),
        ("dates.date", 7),
    ]


def symbol(name, file="a.py"):
    return CodeSymbol(0, file, "python", "a", name, "function", 1, 1, 2, "")


@pytest.mark.parametrize(
    ("name", "query", "share"),
    [
        ("parse_date", "parsing dates", 1),
        ("auth_header", "who is authorised", 0.5),
        ("to_json", "total of the json", 0.5),
        ("_", "anything", 0),
    ],
)
def test_a_name_is_recognised_when_inflected_or_spelled_out(name, query, share):
    assert share_said(split(name), split(query)) == share


def test_an_underscore_counts_against_a_name_unless_the_query_says_it():
    def gains(query):
        names = ("Cart.enter", "Cart._enter", "Cart.__enter__")
        return [by_name(symbol(name), split(query)) for name in names]

    public, private, special = gains("empty the cart")
    assert public > private > special
    assert len(set(gains("enter the cart"))) == 1


def test_a_close_match_in_another_file_is_not_buried_under_one_file_s_functions():
    crowd = [Ranked(symbol(f"f{n}"), 1 - n / 100) for n in range(6)]
    ranked = across_files([*crowd, Ranked(symbol("g", "b.py"), 0.8)])
    assert [each.symbol.name for each in ranked] == ["f0", "f1", "g", "f2", "f3", "f4", "f5"]
