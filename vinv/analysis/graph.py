"""Walks over the calls that were observed."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

RESTART = 0.25  # the walk's chance, at each step, of returning to a seed
STEPS = 50  # leaves (1 - RESTART) ** STEPS, under a millionth, of the rank unplaced


class Step(NamedTuple):
    hops: int
    towards_start: int | None


class CallGraph:
    def __init__(self, edges: Iterable[tuple[int, int, int]]) -> None:
        """Each edge is a caller, a callee and a number of calls."""
        self._edges = list(edges)
        self.callers: defaultdict[int, list[int]] = defaultdict(list)
        self.callees: defaultdict[int, list[int]] = defaultdict(list)
        for caller, callee, _ in sorted(self._edges, key=lambda edge: -edge[2]):
            self.callers[callee].append(caller)
            self.callees[caller].append(callee)

    def relevance(self, seeds: Iterable[int]) -> dict[int, float]:
        """Personalised PageRank, along calls in either direction. The scores sum to one."""
        starts = sorted(set(seeds))
        edges = np.array([e for e in self._edges if e[0] != e[1]], np.int64).reshape(-1, 3)
        nodes = np.union1d(edges[:, :2], starts)
        ends = np.searchsorted(nodes, edges[:, :2])
        source, target = ends.ravel(), ends[:, ::-1].ravel()
        # The logarithm keeps one hot loop from drowning every other neighbour.
        weight = np.repeat(np.log1p(edges[:, 2]), 2)
        share = weight / np.bincount(source, weight, len(nodes))[source]
        restart = np.isin(nodes, starts) / len(starts)
        rank = restart
        for _ in range(STEPS):
            walked = (1 - RESTART) * np.bincount(target, rank[source] * share, len(nodes))
            rank = walked + (1 - walked.sum()) * restart
        return dict(zip(nodes.tolist(), rank.tolist(), strict=True))


def reach(starts: Iterable[int], *neighbours: Mapping[int, list[int]]) -> dict[int, Step]:
    """Everything reachable from `starts`, nearest first."""
    reached = {start: Step(0, None) for start in starts}
    queue = deque(reached)
    while queue:
        node = queue.popleft()
        for direction in neighbours:
            for neighbour in direction.get(node, ()):
                if neighbour not in reached:
                    reached[neighbour] = Step(reached[node].hops + 1, node)
                    queue.append(neighbour)
    return reached


def way_back(reached: Mapping[int, Step], node: int) -> list[int]:
    """A shortest path from `node` to where `reach` started."""
    path = [node]
    while (step := reached[path[-1]].towards_start) is not None:
        path.append(step)
    return path
