import math
import random

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from qroute import Graph, InvalidGraph, InvalidRequest, LimitExceeded
from qroute.graph.edits import Changes
from tests.support.edits import edited
from tests.support.oracle import named_samples

EDGES = [(0, 1, {"s": 9, "m": 80}), (1, 2, {"s": math.inf, "m": 5})]
GRAPH = Graph.from_edges(EDGES)


def test_every_constructor_takes_named_weights():
    graphs = [
        Graph.from_edges([(1, 2, {"s": "Infinity", "m": 5}), (1, 0, {"m": 80, "s": 9})]),
        Graph.from_arrays(
            [0, 1], [1, 2], {"s": np.array([9, np.inf]), "m": [80, 5]}, directed=False
        ),
        Graph.from_networkx(nx.Graph(EDGES), weight=["s", "m"]),
    ]
    assert {graph.hash for graph in graphs} == {GRAPH.hash}
    assert GRAPH.weight_names == ("s", "m")
    assert Graph.from_networkx(nx.Graph(), weight=["s", "m"]).weight_names == ("s", "m")


def test_a_lone_unnamed_weight_is_called_weight():
    graphs = [
        Graph.from_edges([(0, 1, 80), (1, 2, 5)]),
        Graph.from_edges([(0, 1, {"weight": 80}), (1, 2, 5)]),
        Graph.from_networkx(nx.Graph(EDGES), weight="m"),
    ]
    assert {(graph.hash, graph.weight_names) for graph in graphs} == {(graphs[0].hash, ("weight",))}


def test_the_hash_tells_names_and_the_default_apart():
    weights = [1, {"s": 1}, {"m": 1}, {"s": 1, "m": 1}, {"m": 1, "s": 1}, {"s": 1, "m": 2}]
    assert len({Graph.from_edges([(0, 1, weight)]).hash for weight in weights}) == len(weights)


@given(named_samples(max_nodes=2))
def test_the_hash_ignores_the_order_of_parallel_edges(sample):
    edges = [(u, v, {name: w[name] for name in sample.names}) for u, v, w, _ in sample.edges]
    shuffled = random.Random(0).sample(edges, len(edges))
    assert Graph.from_edges(edges).hash == Graph.from_edges(shuffled).hash


@pytest.mark.parametrize(
    "weight", [{"s": 1}, 1, None, {"s": 1, "m": None}, {"s": 1, "m": math.nan}], ids=repr
)
def test_a_missing_weight_names_itself_and_its_edge(weight):
    with pytest.raises(InvalidGraph, match=r"weight '[sm]' of b - c is missing"):
        Graph.from_edges([("a", "b", {"s": 1, "m": 1}), ("b", "c", weight)])


@pytest.mark.parametrize(
    ("weight", "error", "cause"),
    [
        ({}, InvalidGraph, "missing"),
        ({7: 1}, InvalidGraph, "cannot name a weight"),
        ({"": 1}, InvalidGraph, "cannot name a weight"),
        ({"a\nb": 1}, InvalidGraph, "cannot name a weight"),
        ({"s": {"van": 1}}, InvalidGraph, "not a number"),
        ({"s": 10**400}, InvalidGraph, "too large"),
        (dict.fromkeys(map(str, range(65)), 1), LimitExceeded, "64"),
    ],
)
def test_bad_weights_are_refused(weight, error, cause):
    with pytest.raises(error, match=cause):
        Graph.from_edges([(0, 1, weight)])


def test_a_bar_does_not_hide_a_sum_that_overflows():
    with pytest.raises(InvalidGraph, match="add up"):
        Graph.from_edges([(0, 1, math.inf), (1, 2, 1e308), (2, 3, 1e308)])


def test_changing_one_weight_shares_every_other_part():
    for change, name in (({"m": 7}, "m"), (7, "s")):
        changed = edited(GRAPH, Changes(weights={(0, 1): change}))
        assert [part for part in changed.parts if part not in GRAPH.parts] == [changed.weight(name)]
        assert changed == Graph.from_edges([(0, 1, EDGES[0][2] | {name: 7}), EDGES[1]])


def test_added_and_removed_edges_keep_every_weight():
    changed = edited(GRAPH, Changes(remove=[(0, 1)], add=[(3, 0, {"m": 2, "s": 1})]))
    assert changed == Graph.from_edges([EDGES[1], (0, 3, {"s": 1, "m": 2})])


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"weights": {(0, 1): {"km": 1}}}, InvalidRequest, "no weight 'km'; it has 's', 'm'"),
        ({"add": [(0, 2, {"s": 1, "m": 1, "km": 1})]}, InvalidRequest, "no weight 'km'"),
        ({"weights": [((0, 1), 1), ((1, 0), {"s": 2})]}, InvalidRequest, "two weights"),
        ({"weights": {(0, 1): {"m": None}}}, InvalidGraph, "'m' .* is missing"),
        ({"weights": {(0, 1): {}}}, InvalidGraph, "not a number"),
        ({"add": [(0, 2, 1)]}, InvalidGraph, "'m' of 0 - 2 is missing"),
    ],
)
def test_a_bad_change_of_weights_names_the_cause(changes, error, cause):
    with pytest.raises(error, match=cause):
        edited(GRAPH, Changes(**changes))
