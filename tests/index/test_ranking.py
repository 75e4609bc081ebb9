import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.index.indexed import indexed
from vinv.index.ranking import (
    KEYWORD_WEIGHT,
    MEANING_WEIGHT,
    Ranked,
    across_files,
    fuse,
    with_callers_raised,
)
from vinv.index.search import search
from vinv.messages.index import CodeEdge, CodeSymbol

IDS = st.integers(0, 9)
KEYWORDS = st.dictionaries(IDS, st.floats(1e-6, 1))
COSINES = st.dictionaries(IDS, st.integers(-100, 100).map(lambda n: n / 100))


@given(KEYWORDS, COSINES)
def test_every_candidate_is_scored_and_better_on_both_sides_is_never_behind(keywords, cosines):
    scores = fuse(keywords, cosines, set())
    assert scores.keys() == keywords.keys() | cosines.keys()
    assert all(0 <= score <= MEANING_WEIGHT + KEYWORD_WEIGHT + 1e-9 for score in scores.values())
    for a in scores:
        for b in scores:
            if all(side.get(a, -2) >= side.get(b, -2) for side in (keywords, cosines)):
                assert scores[a] >= scores[b]


@given(KEYWORDS, COSINES)
def test_a_model_s_range_of_cosines_does_not_matter(keywords, cosines):
    squeezed = {id: 0.9 + cosine / 10 for id, cosine in cosines.items()}
    assert fuse(keywords, squeezed, set()) == pytest.approx(fuse(keywords, cosines, set()))


def test_keywords_decide_when_nothing_is_near_and_meaning_when_something_is():
    keywords = {1: 1.0, 2: 0.5}
    vague, clear = ({1: 0.6, 2: near} for near in (0.62, 0.9))
    assert fuse(keywords, vague, set())[1] > fuse(keywords, vague, set())[2]
    assert fuse(keywords, clear, set())[1] < fuse(keywords, clear, set())[2]


def test_the_best_keyword_match_does_not_sink_while_it_waits_for_a_vector():
    keywords, cosines = {1: 1.0, 2: 0.3}, {2: 0.8, 3: 0.5}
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


def test_a_close_match_in_another_file_is_not_buried_under_one_file_s_functions():
    def ranked(name, file, score):
        return Ranked(CodeSymbol(0, file, "python", "a", name, "function", 1, 1, 2, ""), score)

    crowd = [ranked(f"f{n}", "a.py", 1 - n / 100) for n in range(7)]
    spread = across_files([*crowd, ranked("g", "b.py", 0.5)])
    assert [each.symbol.name for each in spread] == ["f0", "f1", "f2", "f3", "f4", "g", "f5", "f6"]
    assert spread == sorted(spread, key=lambda each: -each.score)
