"""Random graphs, and their answers by NetworkX and by brute force."""

import itertools
import math
from typing import NamedTuple

import networkx as nx
import pytest
from hypothesis import strategies as st

from qroute import Graph

EIGHT_EDGES = [(0, 1), (1, 2), (1, 4), (1, 5), (2, 3), (2, 7), (4, 5), (4, 7), (5, 6)]
EIGHT = Graph.from_edges(EIGHT_EDGES)
HOPS_TO_SEVEN = [3, 2, 1, 2, 1, 2, 3, 0]

MIXED_LABELS = [0, 1, 7, -3, 2**62 + 1, "7", "a", "", "é 東", (0, 0), (3, 4), (7,)]
WEIGHTS = st.sampled_from([0, 0, 1, 1, 2, 3, 0.1, 0.2, 0.3, 2.5]) | st.floats(0.01, 100)


class Sample(NamedTuple):
    """Each edge is (u, v, weight, id), and no two have the same id."""

    nodes: list
    edges: list
    directed: bool

    @property
    def graph(self):
        return Graph.from_edges(self.edges, directed=self.directed, nodes=self.nodes)

    def networkx(self, closed_nodes=()):
        peer = nx.MultiDiGraph()
        peer.add_nodes_from(self.nodes)
        for u, v, weight, id_ in self.edges:
            for tail, head in [(u, v)] if self.directed else [(u, v), (v, u)]:
                if head not in closed_nodes:
                    peer.add_edge(tail, head, id_, weight=weight)
        return peer

    def costs(self, closed_nodes=()):
        """{(start, goal): cost}, with inf where there is no route."""
        found = dict(nx.all_pairs_dijkstra_path_length(self.networkx(closed_nodes)))
        return {(u, v): found[u].get(v, math.inf) for u in self.nodes for v in self.nodes}

    def between(self, u, v):
        pairs = [(u, v)] if self.directed else [(u, v), (v, u)]
        return [edge for edge in self.edges if edge[:2] in pairs]

    def without(self, edges):
        return self._replace(edges=[edge for edge in self.edges if edge not in edges])

    def check(self, route, start, goal, cost):
        """The route is a real walk over these edges, and costs what it should."""
        if cost == math.inf:
            assert route is None
            return
        assert (route.nodes[0], route.nodes[-1]) == (start, goal)
        assert route.cost == close_to(cost)
        assert sum(route.weights) == close_to(cost)
        steps = zip(itertools.pairwise(route.nodes), route.weights, route.edge_ids, strict=True)
        for (u, v), weight, id_ in steps:
            assert (weight, id_) in [edge[2:] for edge in self.between(u, v)]


def close_to(expected):
    return pytest.approx(expected, rel=1e-9, abs=0)


@st.composite
def samples(draw, labels=MIXED_LABELS, weights=WEIGHTS, max_nodes=8, max_edges=20):
    """Directed or not, with zero weights, parallel edges, loops and unreachable parts."""
    nodes = draw(st.permutations(labels))[: draw(st.integers(1, max_nodes))]
    node, count = st.sampled_from(nodes), draw(st.integers(0, max_edges))
    edges = [(draw(node), draw(node), draw(weights), id_) for id_ in range(count)]
    return Sample(nodes, edges, draw(st.booleans()))


class NamedSample(NamedTuple):
    """Each edge is (u, v, {name: weight}, id)."""

    nodes: list
    edges: list
    directed: bool
    names: list

    @property
    def graph(self):
        sources, targets, weights, ids = zip(*self.edges, strict=True) if self.edges else [()] * 4
        columns = {name: [each[name] for each in weights] for name in self.names}
        return Graph.from_arrays(
            sources, targets, columns, directed=self.directed, ids=ids, nodes=self.nodes
        )

    def under(self, weight=None, avoid_nodes=(), avoid_edges=()):
        """The edges that a query with these options may take, one way each."""
        name, edges = weight or self.names[0], []
        for u, v, weights, id_ in self.edges:
            ways = [(u, v)] if self.directed else [(u, v), (v, u)]
            if weights[name] < math.inf and not {id_, *ways} & set(avoid_edges):
                edges += [(*way, weights[name], id_) for way in ways if way[1] not in avoid_nodes]
        return Sample(self.nodes, edges, directed=True)

    def check_totals(self, route):
        weights = {edge[3]: edge[2] for edge in self.edges}
        expected = {name: sum(weights[id_][name] for id_ in route.edge_ids) for name in self.names}
        assert list(route.totals) == self.names
        assert route.totals == close_to(expected)


@st.composite
def named_samples(draw, weights=WEIGHTS, **sizes):
    """With one to three named weights, each of which bars some edges."""
    names = draw(st.permutations(["seconds", "metres", "weight", "é.+"]))[: draw(st.integers(1, 3))]
    barred = st.one_of(weights, weights, weights, st.just(math.inf))
    each = st.fixed_dictionaries(dict.fromkeys(names, barred))
    return NamedSample(*draw(samples(weights=each, **sizes)), names)
