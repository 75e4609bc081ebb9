from app import share_of, tip_on


def test_share():
    assert share_of(100, 4) == 25


def test_tip():
    assert tip_on(100) == 10
