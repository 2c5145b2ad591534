"""Dijkstra's algorithm, from one side and from both, and its verification."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

from qroute.errors import JobFailed
from qroute_worker.engine.algorithms.dijkstra import Dijkstra
from qroute_worker.kernels.q_learning.sweep import learn_by_sweep
from qroute_worker.kernels.q_learning.verification import verify_q_table
from qroute_worker.kernels.search import bidirectional
from qroute_worker.kernels.search.dijkstra import NO_TARGETS, DijkstraWorkspace
from qroute_worker.kernels.search.verification import verify_search
from qroute_worker.kernels.virtual_edges import Seeds
from tests.support import shapes
from tests.support.oracle import WEIGHTS, close_to, samples
from tests.support.search_graphs import (
    EXTREME_WEIGHTS,
    check_cheapest_of_groups,
    check_path,
    compute_expected_costs,
    create_weighted_graph,
    create_weighting,
    do_nothing,
    find_node_path,
)


@given(samples(weights=EXTREME_WEIGHTS, max_nodes=12, max_edges=30), st.data())
def test_bidirectional_search_agrees_with_networkx(sample, data):
    algorithm = Dijkstra(*create_weighting(sample.graph))
    costs = compute_expected_costs(algorithm.weighting)
    for (start, goal), cost in np.ndenumerate(costs):
        check_path(algorithm, start, goal, cost)
    vertices = st.lists(st.integers(0, len(costs) - 1), min_size=1, max_size=3, unique=True)
    groups = [
        [(vertex, index / 2) for index, vertex in enumerate(data.draw(vertices))] for _ in range(2)
    ]
    check_cheapest_of_groups(algorithm, *groups, costs)


@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_bidirectional_search_agrees_with_scipy_on_every_shape(shape):
    graph, rng = shape(4900), np.random.default_rng(0)
    algorithm, starts = Dijkstra(*create_weighting(graph)), rng.integers(4900, size=20)
    for start, costs in zip(
        starts, dijkstra(shapes.scipy_matrix(graph), indices=starts), strict=True
    ):
        goal = rng.integers(4900)
        assert find_node_path(algorithm, start, goal).cost == close_to(costs[goal])


def test_search_for_nearby_nodes_settles_few():
    grid, workspaces = shapes.unit_grid(10_000), [DijkstraWorkspace(10_000) for _ in range(2)]
    graphs = create_weighted_graph(grid, is_forward=True), create_weighted_graph(grid)
    start, goal = Seeds.from_vertices([5050]), Seeds.from_vertices([5060])
    assert bidirectional.find_meeting_vertex(graphs, start, goal, *workspaces)[1] == 10
    assert sum(each.visited_count for each in workspaces) < 2 * 10**2  # as one side alone settles

    def count_settled(targets, max_count):
        options = {
            "targets": Seeds.from_vertices(targets),
            "visits_all": True,
            "max_count": max_count,
        }
        return len(workspaces[0].run_search(graphs[0], start, **options).settled)

    assert count_settled([5051, 5055], 10_000) <= 61
    assert workspaces[0].cost[[5051, 5055]].tolist() == [1, 5]
    assert count_settled([0, 5051], 1000) == 1000


@pytest.mark.parametrize("error", ["stops early", "a label is too high", "the result is too low"])
def test_wrong_bidirectional_search_fails_verification(monkeypatch, error):
    def run_wrongly(*arguments):
        vertex, cost, settled_count, *others = run_correctly(*arguments)
        arguments[4].cost[1] += error == "a label is too high"
        cost -= error == "the result is too low"
        return vertex, cost, settled_count // (2 if error == "stops early" else 1), *others

    run_correctly = bidirectional._run_bidirectional
    monkeypatch.setattr(bidirectional, "_run_bidirectional", run_wrongly)
    with pytest.raises(JobFailed, match="failed verification"):
        find_node_path(Dijkstra(*create_weighting(shapes.grid(400))), 0, 399)


def draw_seeds(data, sample):
    """Return a cost for each of some nodes, and the same as `Seeds`."""
    costs = data.draw(st.dictionaries(st.sampled_from(sample.nodes), WEIGHTS, min_size=1))
    costs = dict(sorted(costs.items(), key=lambda item: item[1]))
    vertices = sample.graph.labels.indices(list(costs)).astype(np.uint32)
    return costs, Seeds(vertices, np.array(list(costs.values()), float))


def is_verified(graph, origins, workspace, result, targets=NO_TARGETS):
    return verify_search(graph, origins, targets, workspace.buffers, result)


@given(samples(), st.data())
def test_search_begins_and_ends_at_vertices_with_costs(sample, data):
    (start_costs, starts), (goal_costs, goals) = draw_seeds(data, sample), draw_seeds(data, sample)
    graph, costs, labels = (
        create_weighted_graph(sample.graph),
        sample.costs(),
        list(sample.graph.labels),
    )
    expected = {n: min(costs[n, goal] + cost for goal, cost in goal_costs.items()) for n in labels}
    table = learn_by_sweep(graph, goals, do_nothing)
    assert table.cost.tolist() == close_to(list(expected.values()))
    assert verify_q_table(graph, goals, table)

    workspace, limit = DijkstraWorkspace(len(labels)), data.draw(WEIGHTS)
    result = workspace.run_search(graph, goals, targets=starts)
    assert is_verified(graph, goals, workspace, result, starts)
    target = result.target
    cost = workspace.cost[target] + start_costs[labels[target]] if target >= 0 else math.inf
    assert cost == close_to(min(cost + expected[start] for start, cost in start_costs.items()))

    result = workspace.run_search(graph, goals, limit)
    assert is_verified(graph, goals, workspace, result)
    assert sorted(result.settled) == np.flatnonzero(table.cost <= limit).tolist()
    assert workspace.cost[result.settled].tolist() == sorted(table.cost[result.settled])
    assert np.array_equal(workspace.cost, np.where(table.cost <= limit, table.cost, math.inf))


@given(samples(), st.data())
def test_changed_search_fails_verification(sample, data):
    graph, origins = create_weighted_graph(sample.graph), Seeds.from_vertices([0])
    workspace = DijkstraWorkspace(len(sample.nodes))
    result = workspace.run_search(graph, origins, data.draw(WEIGHTS))
    vertex = data.draw(st.sampled_from(result.settled.tolist()))
    reachable_count = np.isfinite(learn_by_sweep(graph, origins, do_nothing).cost).sum()
    is_complete = len(result.settled) == reachable_count
    assert is_verified(graph, origins, workspace, result._replace(bound=math.inf)) == is_complete
    assert not is_verified(graph, origins, workspace, result, Seeds.from_vertices([vertex]))

    cost = workspace.cost[vertex]
    others = [0, 1, math.inf, math.nan, *np.nextafter(cost, [-1, math.inf])]
    workspace.cost[vertex] = data.draw(st.sampled_from([each for each in others if each != cost]))
    assert not is_verified(graph, origins, workspace, result)
