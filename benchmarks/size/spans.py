"""Half a million and five million calls, traced and then ranked."""

import sys
from pathlib import Path

from benchmarks.size.cost import cost_of, outgrowths
from benchmarks.traces import write_app


def measure(folder: Path) -> list[str]:
    traced, ranked, missed = [], [], []
    for spans in (500_000, 5_000_000):
        (root := folder / str(spans)).mkdir()
        write_app(root, spans)
        traced.append(cost_of(root, "trace", "--", sys.executable, "drive.py"))
        ranked.append(cost_of(root, "runtime", "rank-suspects"))
        stored = cost_of(root, "runtime", "coverage-of").document["calls"]
        missed += [f"all of {spans:,} spans"] * (stored < spans)
    return missed + outgrowths("trace", *traced) + outgrowths("rank-suspects", *ranked)
