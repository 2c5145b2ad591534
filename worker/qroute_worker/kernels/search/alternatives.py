"""Alternative paths, found by spur searches that the goal's Q-table guides.

The searches run on reduced costs: how much an arc adds to the best path from its tail. Best arcs
add nothing, so a search heads for the goal and visits little else.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from qroute.graph.labels import Indices
from qroute.graph.shapes import ranges
from qroute_worker.kernels.graph import NO_ARC, U_TURN, SearchGraph, WeightedGraph
from qroute_worker.kernels.jit import (
    Floats,
    Int32s,
    Int64s,
    MutableFloats,
    MutableInt64s,
    UInt32s,
    kernel,
)
from qroute_worker.kernels.search.dijkstra import DijkstraWorkspace
from qroute_worker.kernels.tolerance import compute_reduced_cost
from qroute_worker.kernels.virtual_edges import Seeds

PENALTY = 0.25
"""The part of its weight that an edge gains each time a search for a different path uses it."""
ATTEMPTS_PER_PATH = 12


class Candidate(NamedTuple):
    """A path in the graph that is searched, before it becomes a `Path`."""

    vertices: Int64s
    arcs: Int64s
    cost: float


class _Branch(NamedTuple):
    """The paths that follow `stem` up to its vertex at `fork`, and then take no `banned` arc."""

    stem: Candidate
    fork: int
    reduced_cost: float
    """Of the stem, up to the fork."""
    banned: tuple[int, ...]
    cheapest: Candidate | None = None


class AlternativeSearch:
    """Enumerates paths from `start` to `goal`, which it must be able to reach.

    `graph` is `search_graph` with its costs, perhaps with extra vertices for the start and goal.
    """

    def __init__(
        self,
        search_graph: SearchGraph,
        graph: WeightedGraph,
        goal_costs: Floats,
        start: int,
        goal: int,
        workspace: DijkstraWorkspace,
    ) -> None:
        self._search_graph, self._weight = search_graph, graph.weight
        self._start, self._goal = Seeds.from_vertices([start]), Seeds.from_vertices([goal])
        self._reduced = _compute_reduced_costs(graph, goal_costs)
        self._graph, self._dijkstra = graph._replace(weight=self._reduced), workspace
        self._dijkstra.run_search(self._graph, self._start, targets=self._goal)
        self._shortest = self._extend_stem(
            Candidate(np.array([start]), np.empty(0, np.intp), 0.0), 0
        )

    def iterate_cheapest(self, checkpoint: Callable[[], None]) -> Iterator[Candidate]:
        """Yield the loop-free paths in order of cost: Yen's algorithm with Lawler's partition.

        A branch is queued under a lower bound. It is searched only when that is the lowest, and
        then only up to a few times that bound.
        """
        order = itertools.count(0, -1)
        queue = [(0.0, next(order), _Branch(self._shortest, 0, 0.0, (), self._shortest))]
        while queue:
            checkpoint()
            bound, _, branch = heapq.heappop(queue)
            if branch.cheapest is None:
                found = [self._search_branch(branch, 4 * max(bound, queue[0][0] if queue else 0))]
            else:
                yield branch.cheapest
                found = list(self._split_branch(branch.cheapest, branch))
            for bound, branch in found:
                if bound < math.inf:
                    heapq.heappush(queue, (bound, next(order), branch))

    def iterate_different(
        self, max_overlap: float, checkpoint: Callable[[], None]
    ) -> Iterator[Candidate]:
        """Yield paths that share little with any before, by the penalty method."""
        chosen: list[Candidate] = []
        path, attempt_count = self._shortest, 0
        while attempt_count < ATTEMPTS_PER_PATH:
            checkpoint()
            if all(self._is_different(path, other, max_overlap) for other in chosen):
                chosen.append(path)
                attempt_count = 0
                yield path
            attempt_count += 1
            # Every turn into a used edge is penalized, or a U-turn spur would evade the penalty.
            vertices, steps = self._list_siblings(path.vertices[:-1])
            arcs, owners = self._list_out_arcs(vertices)
            arcs = arcs[self._graph.edge[arcs] == self._graph.edge[path.arcs[steps[owners]]]]
            # The minimum moves the search off a path of zero weight.
            penalty = PENALTY * attempt_count * self._weight[arcs]
            self._reduced[arcs] += np.maximum(penalty, math.ulp(path.cost))
            if self._dijkstra.run_search(self._graph, self._start, targets=self._goal).target < 0:
                return  # The penalties have overflowed.
            path = self._extend_stem(path, 0)

    def _is_different(self, path: Candidate, other: Candidate, max_overlap: float) -> bool:
        # The result is sorted by cost, and the limit is a part of the later path's cost.
        is_shared = np.isin(self._graph.edge[path.arcs], self._graph.edge[other.arcs])
        shared_cost = float(self._weight[path.arcs[is_shared]].sum())
        limit = max_overlap * max(path.cost, other.cost)
        return shared_cost <= limit and not np.array_equal(path.arcs, other.arcs)

    def _split_branch(self, path: Candidate, parent: _Branch) -> Iterator[tuple[float, _Branch]]:
        """Partition the other paths of `parent` by where they first leave `path`, its cheapest."""
        arcs, owners = self._list_out_arcs(path.vertices[:-1])
        reduced, is_taken = self._reduced[arcs], arcs == path.arcs[owners]
        prefix_costs = np.r_[0.0, reduced[is_taken].cumsum()]

        sorter, heads = path.vertices.argsort(), self._graph.head[arcs]
        steps = sorter[path.vertices.searchsorted(heads, sorter=sorter).clip(max=len(sorter) - 1)]
        closes_cycle = (path.vertices[steps] == heads) & (steps <= owners)
        is_open = ~is_taken & ~closes_cycle & (owners >= parent.fork) & (reduced < math.inf)
        bounds = np.full(len(path.arcs), math.inf)
        np.minimum.at(bounds, owners[is_open], (prefix_costs[owners] + reduced)[is_open])
        for fork in np.flatnonzero(bounds < math.inf).tolist():
            banned = (*(parent.banned if fork == parent.fork else ()), int(path.arcs[fork]))
            yield float(bounds[fork]), _Branch(path, fork, float(prefix_costs[fork]), banned)

    def _search_branch(self, branch: _Branch, max_cost: float) -> tuple[float, _Branch]:
        """Search up to the reduced cost `max_cost`, for the cheapest path or a better bound."""
        stem, fork, prefix_cost, banned = *branch[:3], list(branch.banned)
        saved = self._reduced[banned]
        self._reduced[banned] = math.inf
        origin = Seeds.from_vertices(stem.vertices[fork : fork + 1])
        limit = max(max_cost - prefix_cost, 0.0)
        blocked = self._list_blocked_vertices(stem, fork)
        result = self._dijkstra.run_search(self._graph, origin, limit, self._goal, blocked)
        self._reduced[banned] = saved
        if result.target < 0:
            return prefix_cost + result.bound, branch
        cost = prefix_cost + self._dijkstra.cost.item(result.target)
        return cost, branch._replace(cheapest=self._extend_stem(stem, fork))

    def _list_blocked_vertices(self, stem: Candidate, fork: int) -> Int64s:
        """Return the vertices that a spur from `fork` must not enter, or it would repeat a node.

        A node may repeat where a turn rule applies, or where `stem` itself needs that.
        """
        graph, vertices = self._search_graph, stem.vertices[: fork + 1]
        if not graph.is_edge_based:
            return vertices[:-1]
        inner = stem.vertices[stem.vertices < graph.vertex_count]
        nodes, counts = np.unique(graph.node[inner], return_counts=True)
        first = graph.first_out[inner].astype(np.intp)
        arcs = ranges(first, graph.first_out[inner + 1] - first)
        repeatable = np.r_[
            nodes[counts > 1], graph.node[graph.tail[arcs[graph.turn[arcs] > U_TURN]]]
        ]
        siblings = self._list_siblings(vertices[vertices < graph.vertex_count])[0]
        siblings = siblings[~np.isin(graph.node[siblings], repeatable) & (siblings != vertices[-1])]
        return np.concatenate([vertices[:-1], siblings])

    def _list_siblings(self, vertices: Indices) -> tuple[Indices, Indices]:
        """Return every vertex at the node of one of `vertices`, and the index of that one."""
        graph, indices = self._search_graph, np.arange(len(vertices))
        if not graph.is_edge_based:
            return vertices, indices
        is_entry = (vertices >= graph.node_count) & (vertices < graph.vertex_count)
        nodes = graph.node[vertices[is_entry]]
        first = graph.first_entry[nodes].astype(np.intp)
        counts = graph.first_entry[nodes + 1] - first
        owners = np.r_[indices[~is_entry], indices[is_entry].repeat(counts)]
        return np.r_[vertices[~is_entry], ranges(first, counts)], owners

    def _list_out_arcs(self, vertices: Indices) -> tuple[Indices, Indices]:
        """Return the arcs that leave `vertices`, and for each the index of its tail in those."""
        first = self._graph.first_out[vertices].astype(np.intp)
        counts = self._graph.first_out[vertices + 1] - first
        return ranges(first, counts), np.repeat(np.arange(len(vertices)), counts)

    def _extend_stem(self, stem: Candidate, fork: int) -> Candidate:
        """Return `stem` up to `fork`, followed by the path that the last search found."""
        spur = _list_tree_arcs(
            self._graph.tail, self._dijkstra.parent_arc, self._goal.vertices.item()
        )
        vertices = np.concatenate(
            [stem.vertices[: fork + 1], self._graph.head[spur]], dtype=np.intp
        )
        arcs = np.concatenate([stem.arcs[:fork], spur])
        return Candidate(vertices, arcs, math.fsum(self._weight[arcs].tolist()))


@kernel
def _list_tree_arcs(tail: UInt32s, parent_arc: Int32s, vertex: int) -> MutableInt64s:
    arcs = [0][:0]
    while parent_arc[vertex] != NO_ARC:
        arcs.append(parent_arc[vertex])
        vertex = tail[parent_arc[vertex]]
    return np.array(arcs[::-1])


@kernel
def _compute_reduced_costs(graph: WeightedGraph, goal_costs: Floats) -> MutableFloats:
    reduced = np.empty(len(graph.head))
    for arc in range(len(reduced)):
        cost = graph.weight[arc] + goal_costs[graph.head[arc]]
        reduced[arc] = compute_reduced_cost(goal_costs[graph.tail[arc]], cost)
    return reduced
