import pytest

from vinv.exercise.bank.compare import changes
from vinv.messages.bank import Baseline


@pytest.mark.parametrize(
    ("today", "same_code", "differs"),
    [('"b, a"', True, False), ('"b, c"', True, True), ('"b, a"', False, True)],
)
def test_the_same_code_may_join_a_set_in_another_order(today, same_code, differs):
    before, now = (
        Baseline(200, True, "application/json", {}, {"/allow": text}) for text in ('"a, b"', today)
    )
    assert bool(changes(before, now, same_code, (0, 0))) == differs
