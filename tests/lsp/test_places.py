from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pygls.workspace import PositionCodec

from tests.report import samples
from vinv.lsp.anchors import LINE_CHANGED, NEARBY_CHANGED, Anchor, lines_of, locate
from vinv.lsp.diagnostics import diagnostic
from vinv.lsp.pointing import Pointed, pointed_at
from vinv.messages.finding import SourceLine

LINES = ["def mean(xs):", "    n = len(xs)", "    return sum(xs) / n", "", "LIMIT = 3"]
FINDING = samples.finding(
    "aaaaa1", "app", line=3, excerpt=tuple(SourceLine(*each) for each in enumerate(LINES, 1))
)
SOURCE = """\
from .db import connect as opened
class Cart:
    def total(self, rate: float = 1):
        self.check(rate=rate * 2)
        other.check()
        return opened(helper(
"""
others = st.lists(st.sampled_from(["", "pass", "\f", LINES[2]]), max_size=8)


@given(others, others, st.sampled_from(["\n", "\r\n", "\r"]))
def test_a_finding_follows_its_code_past_twins_of_its_line(above, below, ending):
    lines = lines_of("\ufeff" + ending.join([*above, *LINES, *below]))
    assert locate(FINDING, lines) == Anchor(len(above) + 2)


@pytest.mark.parametrize(("edited", "stale"), [(1, NEARBY_CHANGED), (2, LINE_CHANGED)])
def test_an_edit_marks_it_stale(edited, stale):
    lines = ["import os", *LINES[:edited], "    pass", *LINES[edited + 1 :]]
    assert locate(FINDING, lines) == Anchor(3, stale)


@given(st.text(max_size=40))
def test_any_text_has_a_place_for_it(text):
    lines = lines_of(text)
    assert 0 <= locate(FINDING, lines).row < len(lines)


def test_columns_count_utf16_units():
    shown = diagnostic(FINDING, Anchor(0), ["\tx = '😀' "], Path("/app"), PositionCodec())
    assert (shown.range.start.character, shown.range.end.character) == (1, 9)


@pytest.mark.parametrize(
    ("at", "pointed"),
    [
        ("total", Pointed("shop/cart.py:Cart.total")),
        ("rate * 2", Pointed("shop/cart.py:Cart.total", "rate")),
        ("check(rate", Pointed("shop/cart.py:Cart.check")),
        ("opened(", Pointed("shop.db.connect")),
        ("helper", Pointed("shop/cart.py:helper")),
        ("rate=", None),
        ("check()", None),
        ("return", None),
    ],
)
def test_a_position_in_half_typed_code_names_only_what_the_source_settles(at, pointed):
    before = SOURCE[: SOURCE.index(at)].split("\n")
    assert pointed_at("shop/cart.py", lines_of(SOURCE), len(before) - 1, len(before[-1])) == pointed
