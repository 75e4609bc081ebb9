import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vinv.stats.paired import compare

ROUNDS = (20,) * 8


class Meter:
    """`luck` multiplies the cost in each of its processes, in turn."""

    def __init__(self, cost, noise=0.0, seed=0, luck=()):
        self.cost, self.noise, self.rng, self.luck = cost, noise, random.Random(seed), iter(luck)

    def restart(self):
        self.factor = next(self.luck, 1)

    def read(self):
        return self.cost * self.factor * self.rng.lognormvariate(0, self.noise)


def ruling(old, new):
    return compare(old, new, ROUNDS, 0, math.inf).ruling


@settings(max_examples=15)
@given(st.floats(0.001, 1e6), st.floats(0, 0.89) | st.floats(0.91, 3))
def test_without_noise_a_tenth_decides(cost, ratio):
    assert ruling(Meter(cost), Meter(cost * ratio)) == ("proven" if ratio < 0.9 else "no-faster")


@pytest.mark.parametrize("seed", range(10))
def test_noise_neither_makes_nor_hides_a_gain(seed):
    assert ruling(Meter(1, 0.3, seed), Meter(1, 0.3, seed + 100)) != "proven"
    assert ruling(Meter(1, 0.3, seed), Meter(0.75, 0.3, seed + 100)) == "proven"


def test_overwhelming_noise_is_named():
    assert ruling(Meter(1, 3, 1), Meter(0.9, 3, 2)) == "too-noisy"


@pytest.mark.parametrize("luck", [(0.3,), (1, 1, 0.3), (0.75, 0.75), (0.75, 0.75, 1, 0.75)])
def test_a_few_lucky_processes_prove_nothing(luck):
    assert ruling(Meter(1), Meter(1, luck=luck)) != "proven"


def test_nothing_is_gained_on_what_cost_nothing():
    assert ruling(Meter(0), Meter(0)) == "no-faster"
