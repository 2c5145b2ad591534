import math
import random
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from scipy import sparse

from qroute import Graph, InvalidGraph, LimitExceeded
from tests.support.oracle import samples

EDGES = [(0, 1, 2), (1, 2, 0), (2, 0, 4.5)]


@given(samples())
def test_the_hash_ignores_order_and_the_spelling_of_numbers(sample):
    edges = [
        (u, v, np.float64(weight), id_) if sample.directed else (v, u, float(weight), id_)
        for u, v, weight, id_ in sample.edges
    ]
    random.Random(0).shuffle(edges)
    other = Graph.from_edges(edges, directed=sample.directed, nodes=sample.nodes[::-1])
    assert other.hash == sample.graph.hash


@given(samples())
def test_labels_come_back_exactly_as_given(sample):
    assert sorted(map(repr, sample.graph.labels)) == sorted(map(repr, sample.nodes))


def test_the_hash_ignores_the_constructor():
    sources, targets, weights = map(np.array, zip(*EDGES, strict=True))
    peer = nx.DiGraph()
    peer.add_weighted_edges_from(EDGES)
    graphs = [
        Graph.from_edges(EDGES, directed=True),
        Graph.from_arrays(sources.astype(np.uint8), targets, weights),
        Graph.from_networkx(peer),
        Graph.from_scipy(sparse.csr_array((weights, (sources, targets)))),
    ]
    assert len({graph.hash for graph in graphs}) == 1


def test_the_hash_changes_with_whatever_can_change_an_answer():
    graphs = [
        Graph.from_edges(EDGES),
        Graph.from_edges(EDGES, directed=True),
        Graph.from_edges(EDGES, nodes=[9]),
        Graph.from_edges([*EDGES, EDGES[0]]),
        Graph.from_edges([(0, 1, 2.0000000000000004), *EDGES[1:]]),
        Graph.from_edges([(0, 1, 2, "id"), *EDGES[1:]]),
        Graph.from_edges([(str(u), str(v), weight) for u, v, weight in EDGES]),
        Graph.from_edges([((u,), (v,), weight) for u, v, weight in EDGES]),
    ]
    assert len({graph.hash for graph in graphs}) == len(graphs)


def test_no_weights_count_hops_and_minus_zero_is_zero():
    assert Graph.from_edges([(0, 1)]).hash == Graph.from_edges([(0, 1, 1)]).hash
    assert Graph.from_edges([(0, 1, -0.0)]).hash == Graph.from_edges([(0, 1, 0)]).hash


@pytest.mark.parametrize("weight", [None, -5, math.nan, -math.inf, "far"])
def test_a_bad_weight_names_its_edge(weight):
    with pytest.raises(InvalidGraph, match="m -> t"):
        Graph.from_edges([("s", "m", 2), ("m", "t", weight)], directed=True)


@pytest.mark.parametrize("label", [1.5, True, None, 2**63, ("a", 1), (), b"x"])
def test_a_label_of_another_kind_is_refused(label):
    with pytest.raises(InvalidGraph):
        Graph.from_edges([(0, label)])


def test_a_graph_is_not_changed_through_its_inputs():
    weights = np.array([1.0, 2.0])
    graph = Graph.from_arrays(np.array([0, 1]), np.array([1, 2]), weights)
    weights[0] = 9
    assert graph.weight().values.tolist() == [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        graph.weight().values[0] = 9


def test_a_grid_has_x_y_nodes_and_cuts_no_corner():
    graph = Graph.from_grid([[1, 1, 1], [1, 1, 0]])
    assert set(graph.labels) == {(0, 0), (1, 0), (2, 0), (0, 1), (1, 1)}
    assert sorted(graph.weight().values) == [1] * 5 + [math.sqrt(2)] * 2
    assert Graph.from_grid([[1, 1, 1], [1, 1, 0]], diagonal=False).edge_count == 5


@pytest.mark.parametrize("setting", ["QROUTE_MAX_EDGES", "QROUTE_MAX_NODES"])
def test_a_graph_past_a_limit_names_the_setting(setting, monkeypatch):
    monkeypatch.setenv(setting, "2")
    with pytest.raises(LimitExceeded, match=setting):
        Graph.from_edges(EDGES)


def test_a_label_may_have_a_kilobyte():
    assert Graph.from_edges([("é" * 512, "b")]).node_count == 2
    with pytest.raises(LimitExceeded, match="QROUTE_MAX_LABEL_BYTES"):
        Graph.from_edges([("é" * 513, "b")])


def test_the_library_loads_no_heavy_module():
    script = "from qroute import *; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "rq", "networkx", "scipy", "pandas", "matplotlib"} & set(loaded)
