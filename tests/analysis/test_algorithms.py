import itertools
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.analysis.chunks import pack_calls, unpack_calls
from vinv.analysis.graph import RESTART, CallGraph, reach, way_back
from vinv.analysis.summaries import describe_range, magnitudes
from vinv.tracer.spool import CALL, Tag

nodes = st.integers(0, 7)
edges = st.lists(st.tuples(nodes, nodes, st.integers(1, 10**9)), max_size=20)


@given(edges, st.sets(nodes, min_size=1))
def test_relevance_solves_the_pagerank_equation(edges, seeds):
    weights = np.zeros((8, 8))
    for caller, callee, calls in edges:
        if caller != callee:
            weights[[caller, callee], [callee, caller]] += np.log1p(calls)
    restart = np.isin(range(8), list(seeds)) / len(seeds)
    walk = np.array([row / row.sum() if row.any() else restart for row in weights])
    exact = np.linalg.solve(np.eye(8) - (1 - RESTART) * walk.T, RESTART * restart)
    scores = CallGraph(edges).relevance(seeds)
    assert [scores.get(node, 0) for node in range(8)] == pytest.approx(exact, abs=1e-5)


@given(edges, nodes)
def test_reach_finds_shortest_paths_made_of_real_calls(edges, start):
    calls = {(caller, callee) for caller, callee, _ in edges}
    reached = reach([start], CallGraph(edges).callers)
    for node, step in reached.items():
        path = way_back(reached, node)
        assert (path[-1], len(path)) == (start, step.hops + 1)
        assert set(itertools.pairwise(path)) <= calls
    for caller, callee in calls:
        assert callee not in reached or reached[caller].hops <= reached[callee].hops + 1


@given(st.lists(st.floats(allow_nan=False).filter(bool), min_size=2, unique=True))
def test_a_range_of_floats_survives_being_kept_as_integers(numbers):
    bits = np.frombuffer(struct.pack(f"={len(numbers)}d", *numbers), np.int64)
    sizes = magnitudes(np.full(len(numbers), Tag.FLOAT), bits).tolist()
    assert describe_range(Tag.FLOAT, min(sizes), max(sizes)) == f"{min(numbers)} to {max(numbers)}"


@given(st.integers(0, 9000), st.integers(0, 100))
def test_packing_keeps_every_byte(count, seed):
    data = np.random.default_rng(seed).bytes(count * CALL.itemsize)
    chunks = pack_calls("writer", np.frombuffer(data, CALL))
    assert b"".join(unpack_calls(chunk.data).tobytes() for chunk in chunks) == data
