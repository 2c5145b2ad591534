"""A stored Q-table in a client that has no engine, and so no compiler to follow it with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.client.result_cache import estimate_key_bytes
from qroute.errors import no_route
from qroute.graph import Graph, Label
from qroute.graph.labels import Indices
from qroute.graph.points import Point
from qroute.queries import Answer, ErrorAnswer, NearestQuery, Query, RouteAnswer, RouteQuery
from qroute.queries.query import CacheKey
from qroute.routes import END, GraphColumns, Path, Paths, RouteSet

BYTES_PER_NODE = 25
"""The stored best edge, five jump pointers, and the goal flag."""
_TABLE_FIELDS = frozenset({"kind", "start", "goal", "goals", "method", "weight", "radius"})
"""A stored table accounts for these. A query that sets any other field cannot use one."""


class QTableKey(NamedTuple):
    graph_hash: str
    query: CacheKey
    """Every field but the start."""

    @classmethod
    def from_query(cls, graph_hash: str, query: Query) -> QTableKey:
        return cls(graph_hash, tuple((query.__dict__ | {"start": None}).values()))

    def size(self, table: FetchedQTable) -> int:
        return table.nbytes + estimate_key_bytes(self.query)


class MissCountKey(NamedTuple):
    table: QTableKey

    def size(self, miss_count: int) -> int:
        return estimate_key_bytes(self.table.query)


def get_table_goals(query: RouteQuery | NearestQuery) -> tuple[Label, ...] | None:
    """Return the goals of the stored Q-table that would answer `query`, if one can."""
    model_fields = type(query).model_fields
    if any(
        value != model_fields[name].default for name, value in query if name not in _TABLE_FIELDS
    ):
        return None
    goals = query.goals if isinstance(query, NearestQuery) else (query.required_goal,)
    labels = tuple(goal for goal in goals if not isinstance(goal, Point))
    return labels if len(labels) == len(goals) else None


class FetchedQTable:
    """Each node's best edge. Costs are the sums along those.

    A Python loop is slow per step, so it jumps sixteen nodes at a time, and NumPy fills the gaps.
    """

    def __init__(self, graph: Graph, goals: Sequence[Label], best_edges: NDArray[np.int32]) -> None:
        self._goals, self._best_edges = goals, best_edges
        self._is_goal = np.zeros(len(best_edges), bool)
        self._is_goal[graph.labels.indices(goals)] = True
        self.nbytes = BYTES_PER_NODE * len(best_edges)

        # The last item is at index END, so a path that has ended stays there.
        successors = np.full(len(best_edges) + 1, END, np.int32)
        nodes = np.flatnonzero(best_edges >= 0)
        edges = best_edges[nodes]
        # One end of the edge is the node itself, so XOR leaves the other.
        successors[nodes] = nodes ^ graph.topology.sources[edges] ^ graph.topology.targets[edges]
        self._jumps: list[tuple[int, NDArray[np.int32]]] = []
        for length in (1, 2, 4, 8):
            self._jumps.insert(0, (length, successors))
            successors = successors.take(successors)
        self._longest_jumps = successors.data

    def find_route(self, graph: Graph, start: Label, weight_name: str | None) -> Answer:
        """Return the route from `start`, or the error that a worker would give."""
        if (node := graph.labels.find(start)) < 0:
            return ErrorAnswer.from_error(graph.labels.unknown(start))
        nodes = self._list_nodes(node)
        if not self._is_goal[nodes.item(-1)]:
            return ErrorAnswer.from_error(no_route(start, self._goals))
        edges, weight, cost = self._best_edges.take(nodes), graph.weight(weight_name), 0.0
        if len(nodes) > 1:  # Summed from the goal, so that it equals an engine's to the last bit.
            cost = np.add.accumulate(weight.values.take(edges[-2::-1])).item(-1)
        paths = Paths.from_path(Path(nodes, edges, cost))
        return RouteAnswer(RouteSet(paths, GraphColumns(graph, nodes, edges), weight.name))

    def _list_nodes(self, node: int) -> Indices:
        landings, jumps = [], self._longest_jumps
        for _ in range(len(jumps)):  # Only a corrupt table has a cycle.
            landings.append(node)
            if (node := jumps[node]) == END:
                break
        nodes = np.empty(16 * len(landings), np.intp)
        nodes[::16] = landings
        for length, successors in self._jumps:
            nodes[length :: 2 * length] = successors.take(nodes[:: 2 * length])
        return nodes[: len(nodes) - nodes[-16:].tolist().count(END)]
