import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from vinv.stats.mcnemar import exact_mcnemar

counts = st.integers(0, 12) | st.integers(0, 700)


@given(st.tuples(counts, counts).filter(any))
def test_it_agrees_with_scipys_exact_binomial_test(pairs):
    expected = binomtest(pairs[0], sum(pairs), 0.5).pvalue
    assert exact_mcnemar(*pairs) == pytest.approx(expected, rel=1e-9, abs=1e-300)


def test_no_discordant_pair_is_no_evidence():
    assert exact_mcnemar(0, 0) == 1
