import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vinv.stats.bootstrap import bootstrap


@settings(max_examples=25)
@given(st.lists(st.integers(-1000, 1000), min_size=2, max_size=20))
def test_the_interval_of_a_mean_lies_within_the_data(values):
    interval = bootstrap([values], resamples=199)
    assert min(values) <= interval.low <= interval.high <= max(values)


def test_rows_stay_paired():
    noise = np.random.default_rng(0).normal(0, 1000, 30)
    interval = bootstrap([noise + 1, noise], lambda a, b, axis: (a - b).mean(axis))
    assert 0.999 < interval.low <= interval.high < 1.001


def test_one_row_bounds_nothing():
    assert bootstrap([[3.0]]).low == -math.inf


def test_a_lower_bound_has_no_upper_end():
    interval = bootstrap([[1, 2, 3, 9]], alternative="greater")
    assert (1 < interval.low < interval.estimate, interval.high) == (True, math.inf)
