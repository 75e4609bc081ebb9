import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vinv.messages.advice import Scaling
from vinv.stats.scaling import fit_scaling, throughput
from vinv.stats.trend import slope

CLIENTS = (1, 2, 4, 8, 16)


@settings(max_examples=30)
@given(st.floats(1, 5000), st.floats(0.01, 0.99), st.floats(0, 0.05))
def test_the_law_is_recovered_from_its_own_curve(rate, contention, coherency):
    rates = [throughput(Scaling(rate, contention, coherency, 0), n) for n in CLIENTS]
    fitted = fit_scaling(CLIENTS, rates)
    assert fitted.contention == pytest.approx(contention, abs=0.01)
    assert fitted.ceiling >= max(rates) * 0.99


@settings(max_examples=30)
@given(st.integers(-5000, 5000), st.integers(0, 6), st.integers(-(10**9), 10**9))
def test_one_wild_reading_does_not_move_a_slope(rate, where, wild):
    values = [rate * x for x in range(7)]
    values[where] += wild
    assert slope(range(7), values).estimate == rate


def test_a_step_is_not_growth():
    assert slope(range(7), [0, 0, 0, 9000, 9000, 9000, 9000]).low <= 0
