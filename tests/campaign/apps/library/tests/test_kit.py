import pytest
from kit import faulty, sound


@pytest.mark.parametrize("rows", [[["a", "b"]], [["a", None]]])
def test_table(rows):
    assert faulty.table(rows) == sound.table(rows) == rows


def test_width():
    assert faulty.table([["abc"]], width=2) == sound.table([["abc"]], width=2) == [["ab"]]


def test_nothing_to_take():
    with pytest.raises(IndexError):
        sound.expected_by_a_test([])


def test_initials():
    assert faulty.initials("Bearer ghp_a1B2a1B2a1B2a1B2a1B2") == "Bg"
