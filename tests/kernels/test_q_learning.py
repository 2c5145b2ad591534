import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

from qroute import Graph, NotConverged, Sampling, Sweep
from qroute_worker.kernels.q_learning.sweep import learn_by_sweep
from qroute_worker.kernels.q_learning.table import QTable
from qroute_worker.kernels.q_learning.verification import verify_q_table
from qroute_worker.kernels.virtual_edges import Seeds
from tests.support import shapes
from tests.support.oracle import EIGHT, HOPS_TO_SEVEN, close_to, samples
from tests.support.search_graphs import create_weighted_graph, do_nothing

REFERENCE_Q = [
    [0, 64, 0, 0, 0, 0, 0, 0],
    [51.2, 0, 80, 0, 80, 64, 0, 0],
    [0, 64, 0, 64, 0, 0, 0, 100],
    [0, 0, 80, 0, 0, 0, 0, 0],
    [0, 64, 0, 0, 0, 64, 0, 100],
    [0, 64, 0, 0, 80, 0, 51.2, 0],
    [0, 0, 0, 0, 0, 64, 0, 0],
    [0, 0, 80, 0, 80, 0, 0, 100],
]


def run_sweep(graph, goal):
    backward, goals = create_weighted_graph(graph), Seeds.from_vertices([goal])
    return backward, goals, learn_by_sweep(backward, goals, do_nothing)


def test_the_reference_example_learns_its_q_matrix(service):
    training = service.train(EIGHT, 7, method=Sampling(steps=5000))
    assert (training.converged, training.steps) == (True, 5000)
    np.testing.assert_allclose(training.q_matrix(normalized=True), REFERENCE_Q, rtol=1e-6)
    assert training.scores[-1] == pytest.approx(np.sum(REFERENCE_Q))


@pytest.mark.parametrize("method", [Sweep(), Sampling()], ids=repr)
def test_the_reference_example_has_its_hop_counts(service, method):
    routes = [service.solve(EIGHT, start, 7, method=method) for start in range(8)]
    assert [len(route.nodes) - 1 for route in routes] == HOPS_TO_SEVEN


@pytest.mark.parametrize("method", [Sweep(), Sampling()], ids=repr)
@given(sample=samples())
def test_both_methods_agree_with_networkx(service, method, sample):
    costs, goal = sample.costs(), sample.nodes[0]
    pairs = [(start, goal) for start in sample.nodes]
    routes = service.solve_many(sample.graph, pairs, method=method)
    for pair, route in zip(pairs, routes, strict=True):
        sample.check(route, *pair, costs[pair])


@given(samples(weights=st.sampled_from([0, 5e-324, 1e-300, 1e-12, 1e-3, 1, 1e9, 1e17, 1e200])))
def test_sweep_takes_weights_of_any_size(sample):
    graph, costs = sample.graph, sample.costs()
    backward, goals, table = run_sweep(graph, 0)
    assert table.cost.tolist() == close_to([costs[node, graph.labels[0]] for node in graph.labels])
    assert verify_q_table(backward, goals, table)


@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_sweep_agrees_with_scipy_on_every_shape(shape):
    graph = shape(20_000, seed=5)
    expected = dijkstra(shapes.scipy_matrix(graph).T, indices=17)
    np.testing.assert_allclose(run_sweep(graph, 17)[2].cost, expected, rtol=1e-9)


def test_a_chain_of_100_000_nodes(service):
    graph = shapes.chain(100_000)
    route = service.solve(graph, 0, 99_999)
    assert route.nodes == list(range(100_000))
    assert route.cost == close_to(dijkstra(shapes.scipy_matrix(graph), indices=0)[-1])


def test_sampling_repeats_from_its_seed(service, cluster):
    def scores(client, seed):
        return client.train(EIGHT, 7, method=Sampling(steps=300, seed=seed)).scores

    assert scores(service, 1) == scores(cluster.client(), 1) != scores(service, 2)


@pytest.mark.parametrize("steps", [1, 40, 500])
def test_the_running_score_is_that_of_the_matrix(service, steps):
    training = service.train(EIGHT, 7, method=Sampling(steps=steps))
    assert training.score_steps == list(range(1, steps + 1))
    assert training.scores[-1] == pytest.approx(training.q_matrix(normalized=True).sum())


def test_a_long_score_curve_is_thinned(service):
    training = service.train(EIGHT, 7, method=Sampling(steps=1_000_003))
    assert 100 < len(training.scores) < 5000
    assert training.score_steps[-1] == 1_000_003


def test_too_few_steps_never_give_a_longer_route(service):
    graph, outcomes = Graph.from_grid(np.ones((5, 5)), diagonal=False), set()
    for steps, seed in itertools.product((0, 50, 300, 600, 5000), range(4)):
        try:
            route = service.solve(graph, (0, 0), (4, 4), method=Sampling(steps=steps, seed=seed))
            outcomes.add(route.cost)
        except NotConverged as error:
            outcomes.add("steps" in str(error) and "names the remedy")
    assert outcomes == {8, "names the remedy"}


def test_a_goal_too_far_for_the_discount_is_refused_promptly(service):
    graph = Graph.from_arrays(np.arange(5000), np.arange(1, 5001), directed=False)
    with pytest.raises(NotConverged, match="gamma"):
        service.solve(graph, 0, 5000, method=Sampling())


@given(samples(), st.data())
def test_verification_rejects_a_changed_cost(sample, data):
    backward, goals, table = run_sweep(sample.graph, 0)
    cost, node = table.cost.copy(), data.draw(st.integers(0, len(sample.nodes) - 1))
    others = [0, 1, math.inf, math.nan, *np.nextafter(cost[node], [-1, math.inf])]
    cost[node] = data.draw(st.sampled_from([other for other in others if other != cost[node]]))
    assert not verify_q_table(backward, goals, QTable(cost, table.best_arc, 0))


@pytest.mark.parametrize("arc", [-1, 1, 2, 99])
def test_verification_rejects_a_wrong_best_arc(arc):
    graph = Graph.from_edges([(0, 1, 1), (0, 2, 5), (1, 2, 1)], directed=True)
    backward, goals, table = run_sweep(graph, 2)
    assert table.best_arc.tolist() == [0, 2, -1]
    assert not verify_q_table(
        backward, goals, QTable(table.cost, np.array([arc, 2, -1], np.int32), 0)
    )


def test_verification_rejects_a_cycle_of_zero_weights():
    graph = Graph.from_edges([(0, 1, 0), (1, 0, 0), (1, 2, 7)], directed=True)
    backward, goals, table = run_sweep(graph, 2)
    assert verify_q_table(backward, goals, table)
    assert not verify_q_table(
        backward, goals, QTable(table.cost, np.array([0, 1, -1], np.int32), 0)
    )


@pytest.mark.parametrize("method", [Sweep(), Sampling()])
def test_a_training_prints_its_normalized_matrix(service, method):
    graph = Graph.from_edges([(0, 1, 2), (1, 2, 3), (0, 2, 9), (1, 3, 1)], directed=True)
    training = service.train(graph, 2, method=method)
    matrix = training.q_matrix(normalized=True)
    assert training.to_dict()["q_matrix"] == np.where(np.isinf(matrix), None, matrix).tolist()
