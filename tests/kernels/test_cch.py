"""The hierarchy's kernels under any order, against NetworkX."""

import math
import multiprocessing
import signal
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qroute.graph import Graph
from qroute.routes import Paths
from qroute_worker.engine.algorithms.algorithm import MatrixProblem
from qroute_worker.engine.algorithms.cch import AStar, CchQuery
from qroute_worker.engine.weighting.weighting import get_weighted_graph
from qroute_worker.kernels.cch import order
from qroute_worker.kernels.cch.astar import Potentials
from qroute_worker.kernels.cch.phast import compute_table_by_phast
from qroute_worker.kernels.cch.verification import verify_customization
from qroute_worker.kernels.q_learning.table import sum_along_table
from qroute_worker.kernels.q_learning.verification import verify_q_table
from qroute_worker.kernels.virtual_edges import Seeds
from tests.support import shapes
from tests.support.oracle import close_to, samples
from tests.support.search_graphs import (
    EXTREME_WEIGHTS,
    check_cheapest_of_groups,
    check_path,
    compute_expected_costs,
    create_cch_query,
    create_node_waypoints,
    create_waypoints,
    create_weighting,
    do_nothing,
    find_node_path,
)


def patch_weights(cch, weights):
    weighting = cch.weighting.replace_edge_weights(weights)
    return CchQuery(weighting, cch.context, cch.metric.patch_metric(weighting, 10**9))


def prune_arcs(cch):
    return CchQuery(cch.weighting, cch.context, cch.metric.prune_metric())


def create_astar(cch, weighting):
    hierarchy = cch.metric.hierarchy
    return AStar(weighting, cch.context, Potentials(hierarchy.tree, hierarchy.up, hierarchy.down))


def compute_matrix(cch, waypoints):
    return cch.plan_matrix(MatrixProblem(waypoints, waypoints, True)).compute_rows(None)


def run_phast(cch, goals):
    """Return the backward graph and the table of `goals`, which is None if PHAST gives up."""
    graph = get_weighted_graph(cch.weighting, cch.context, is_forward=False)
    hierarchy, search_graph = cch.metric.hierarchy, cch.weighting.model.graph
    return graph, compute_table_by_phast(hierarchy, search_graph, graph, goals, is_forward=False)


def find_batch_costs(cch, starts, goals):
    paths = Paths.concatenate(list(cch.find_paths(*map(create_node_waypoints, (starts, goals)))))
    return np.where(np.diff(paths.first_run) > 0, paths.costs, math.inf).tolist()


def check_every_kernel(cch):
    costs = compute_expected_costs(cch.weighting)
    nodes = np.arange(len(costs))
    assert compute_matrix(cch, create_node_waypoints(nodes)) == close_to(costs)
    for (start, goal), cost in np.ndenumerate(costs):
        check_path(cch, start, goal, cost)
    assert find_batch_costs(cch, *np.divmod(np.arange(costs.size), len(nodes))) == close_to(
        costs.ravel()
    )
    goals = Seeds(nodes[:2].astype(np.uint32), np.array([0.0, 1.5])[: len(nodes)])
    graph, table = run_phast(cch, goals)
    if table:
        assert table.cost == close_to((costs[:, :2] + goals.costs).min(axis=1))
        assert sum_along_table(graph, table.best_arc, graph.weight, goals) == close_to(table.cost)


@st.composite
def draw_cch_queries(draw):
    graph = draw(samples(weights=EXTREME_WEIGHTS, max_nodes=12, max_edges=30)).graph
    return create_cch_query(graph, draw(st.permutations(range(graph.node_count))))


def change_weights(data, weights, values=EXTREME_WEIGHTS):
    weights = weights.copy()
    for _ in range(data.draw(st.integers(0, 3)) if len(weights) else 0):
        weights[data.draw(st.integers(0, len(weights) - 1))] = data.draw(values)
    return weights


@given(draw_cch_queries(), st.data())
def test_any_order_gives_shortest_paths_through_any_patches(cch, data):
    versions = [cch]
    for _ in range(3):
        old = data.draw(st.sampled_from(versions))
        versions.append(patch_weights(old, change_weights(data, old.weighting.model.edge_weights)))
    for version in versions:
        tree, topology, customization, *_ = version.metric.hierarchy
        assert verify_customization(tree, topology, version.metric.arc_costs, customization)
        check_every_kernel(version)
        check_every_kernel(prune_arcs(version))


@given(draw_cch_queries(), st.data())
def test_astar_is_exact_under_any_higher_weights(cch, data):
    weights = cch.weighting.model.edge_weights
    increases = change_weights(data, np.zeros(len(weights)), st.sampled_from([0.1, 2, math.inf]))
    weighting = cch.weighting.replace_edge_weights(weights + increases)
    astar = create_astar(prune_arcs(cch) if data.draw(st.booleans()) else cch, weighting)
    for (start, goal), cost in np.ndenumerate(compute_expected_costs(weighting)):
        check_path(astar, start, goal, cost)


@given(draw_cch_queries(), st.data())
def test_waypoint_may_be_several_vertices_with_costs(cch, data):
    costs = compute_expected_costs(cch.weighting)
    seeds = st.tuples(st.integers(0, len(costs) - 1), st.sampled_from([0, 1, 2.5, math.inf]))
    groups = data.draw(st.lists(st.lists(seeds, min_size=1, max_size=4), min_size=2, max_size=4))
    expected = [
        [min(a + costs[u, v] + b for u, a in s for v, b in t) for t in groups] for s in groups
    ]
    assert compute_matrix(cch, create_waypoints(groups)) == close_to(np.array(expected))
    for algorithm in (cch, prune_arcs(cch), create_astar(cch, cch.weighting)):
        check_cheapest_of_groups(algorithm, *groups[:2], costs)


@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_metis_orders_every_shape(shape):
    cch, goals = prune_arcs(create_cch_query(shape(900))), Seeds.from_vertices([7])
    graph, table = run_phast(cch, goals)
    assert cch.metric.hierarchy.tree.height < 300
    assert shape is shapes.wide_weights or table
    for start in range(0, 900, 50) if table else ():
        assert find_node_path(cch, start, 7).cost == close_to(table.cost[start])
    if shape in (shapes.roads, shapes.unit_grid):  # whose sums are exact
        assert verify_q_table(graph, goals, table)


def get_adjacency(graph):
    return create_weighting(graph)[0].model.graph.adjacency


def test_fork_does_not_block_ordering():
    def fork_once():
        if not forks:
            forks.append(
                multiprocessing.get_context("fork").Process(target=signal.pause, daemon=True)
            )
            forks[0].start()

    forks = []
    assert len(order.compute_order(get_adjacency(shapes.grid(10_000)), fork_once)) == 10_000
    assert forks[0].is_alive()
    forks[0].kill()


def test_metis_gets_no_dead_ends_or_small_components():
    u, v = shapes.lattice(400)
    sources, targets = np.r_[u, 0, 400, 400, 401, 402, 403], np.r_[v, 400, 0, 400, 402, 403, 401]
    adjacency = get_adjacency(Graph.from_arrays(sources, targets, nodes=range(450)))
    with mock.patch.object(order, "_run_metis", wraps=order._run_metis) as run_metis:
        assert sorted(order.compute_order(adjacency, do_nothing)) == list(range(450))
    assert [call.args[0][0] for call in run_metis.call_args_list] == [400]


def test_phast_handles_zero_weights():
    (u, v), goals = shapes.lattice(400), Seeds.from_vertices([7])
    cch = create_cch_query(shapes.two_way(u, v, np.random.default_rng(0).integers(0, 3, len(u))))
    graph, table = run_phast(cch, goals)
    assert verify_q_table(graph, goals, table)


def test_zero_weight_cycle_that_rounding_favors_is_removed():
    (u, v), rng = shapes.lattice(144), np.random.default_rng(0)
    cch = prune_arcs(create_cch_query(shapes.two_way(u, v, rng.choice([0, 0.1, 0.2, 0.7], len(u)))))
    costs = compute_expected_costs(cch.weighting)
    for start, goal in rng.integers(144, size=(500, 2)).tolist():
        check_path(cch, start, goal, costs[start, goal])


def test_path_may_exceed_initial_buffer():
    graph = Graph.from_arrays(np.arange(199_999), np.arange(1, 200_000))
    numbers = np.arange(1, 200_001)
    cch = create_cch_query(graph, (numbers & -numbers).argsort(kind="stable"))
    assert find_node_path(cch, 0, 199_999).nodes.tolist() == list(range(200_000))
    costs = find_batch_costs(cch, [0, 5, 0, 9, 1], [80_000, 100_005, 199_999, 0, 2])
    assert costs == [80_000, 100_000, 199_999, math.inf, 1]
