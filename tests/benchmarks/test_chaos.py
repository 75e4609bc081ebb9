"""A short slice of `scripts/chaos`."""

from benchmarks.chaos.passes import calm_index, stormy_pass
from benchmarks.chaos.storm import Tally


def test_faults_while_indexing_and_exercising_break_no_promise(tmp_path):
    tally, quotas = Tally(), [("index", 3), ("exercise", 4)]
    stormy_pass(tmp_path / "storm", 1, quotas, calm_index(tmp_path / "calm"), tally, print)
    assert tally.blows.total() >= 4
