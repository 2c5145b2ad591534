"""Partial customization is local, and verification rejects a corrupt hierarchy."""

import math

import numpy as np
import pytest

from qroute.errors import JobFailed
from qroute_worker.kernels.cch.customization import FIRST_SHORTCUT, find_changed_ranks
from qroute_worker.kernels.cch.matrix import compute_arc_totals
from qroute_worker.kernels.cch.verification import (
    verify_customization,
    verify_patch,
    verify_pruning,
    verify_topology,
)
from qroute_worker.kernels.graph import WeightedGraph
from tests.kernels.test_cch import find_batch_costs, patch_weights, prune_arcs
from tests.support import shapes
from tests.support.search_graphs import (
    check_path,
    compute_expected_costs,
    create_cch_query,
    find_node_path,
)


@pytest.fixture(scope="module")
def cch():
    return create_cch_query(shapes.grid(400))


def patch_edges(cch, edges, value):
    """Return the query with `value` as the weight of `edges`, and the ranks that this changes."""
    weights = cch.weighting.model.edge_weights.copy()
    weights[edges] = value
    patched = patch_weights(cch, weights)
    graph = WeightedGraph(*cch.weighting.model.graph.adjacency, patched.metric.arc_costs)
    return patched, find_changed_ranks(
        cch.metric.hierarchy.tree, graph, cch.metric.arc_costs, 10**6
    )


def test_patch_changes_only_ancestors(cch):
    patched, ranks = patch_edges(cch, 700, 0.5)
    [rank], ancestors = set(ranks.tolist()), set()
    while rank < 400:
        ancestors.add(rank)
        rank = cch.metric.hierarchy.tree.parent[rank]
    old, new = cch.metric.hierarchy.customization, patched.metric.hierarchy.customization
    assert set() < set(np.flatnonzero(new.row_begin != old.row_begin)) <= ancestors
    assert new.cost is old.cost
    check_path(patched, 0, 399, compute_expected_costs(patched.weighting)[0, 399])


def test_patch_equals_full_customization(cch):
    for edge in range(0, len(cch.weighting.model.edge_weights), 7):
        metric = patch_edges(cch, edge, 0.5 if edge % 2 else math.inf)[0].metric
        tree, topology, customization, *_ = metric.hierarchy
        assert verify_customization(tree, topology, metric.arc_costs, customization)


def corrupt_field(value, field_name, change, seed):
    """Return a copy of a named tuple with one item of one array changed."""
    array = getattr(value, field_name).copy()
    index = np.random.default_rng(seed).integers(1, len(array) - 1)
    array[index] = change(array, index)
    return value._replace(**{field_name: array})


def get_neighboring_value(array, index):
    """Return a value that is wrong, but in range."""
    return next(other for other in (*array[index:], *array[index::-1]) if other != array[index])


@pytest.mark.parametrize(
    ("part", "field_name"),
    [("tree", name) for name in ("rank", "vertex", "parent", "subtree_begin", "depth")]
    + [
        ("topology", name)
        for name in ("head_depth", "lower_rank", "lower_position", "input_arc", "input_slot")
    ],
)
def test_corrupt_topology_fails_verification(cch, part, field_name):
    hierarchy, adjacency = cch.metric.hierarchy, cch.weighting.model.graph.adjacency
    for seed in range(20):
        value = corrupt_field(getattr(hierarchy, part), field_name, get_neighboring_value, seed)
        assert not verify_topology(adjacency, *hierarchy._replace(**{part: value})[:2])


@pytest.mark.parametrize("factor", [0.999, 1.001, math.inf, math.nan])
def test_corrupt_cost_fails_verification(cch, factor):
    def scale_item(array, index):
        return array[index] * factor

    tree, topology, old, *_ = cch.metric.hierarchy
    pruned, (patched, ranks) = prune_arcs(cch).metric.hierarchy, patch_edges(cch, np.s_[::300], 0.1)
    for seed in range(20):
        corrupt = corrupt_field(old, "cost", scale_item, seed)
        assert not verify_customization(tree, topology, cch.metric.arc_costs, corrupt)
        corrupt = corrupt_field(
            patched.metric.hierarchy.customization, "patch_cost", scale_item, seed
        )
        assert not verify_patch(tree, topology, patched.metric.arc_costs, corrupt, old, ranks)
        assert not verify_pruning(
            pruned._replace(up=corrupt_field(pruned.up, "cost", scale_item, seed))
        )


@pytest.mark.parametrize("value", [0.1, math.inf])
def test_incomplete_patch_fails_verification(cch, value):
    tree, topology, old, *_ = cch.metric.hierarchy
    patched, ranks = patch_edges(cch, np.s_[::300], value)
    new, costs = patched.metric.hierarchy.customization, patched.metric.arc_costs
    for rank in np.flatnonzero(new.row_begin != old.row_begin):
        incomplete = new._replace(row_begin=np.r_[new.row_begin[:rank], old.row_begin[rank:]])
        expected = verify_customization(tree, topology, costs, incomplete)
        assert verify_patch(tree, topology, costs, incomplete, old, ranks) == expected


def test_pruning_a_needed_arc_fails_verification(cch):
    pruned = prune_arcs(cch).metric.hierarchy
    for arc in range(0, len(pruned.down.head_depth), 97):
        first = (pruned.down.first_up - (pruned.down.first_up > arc)).astype(np.uint32)
        heads, costs = np.delete(pruned.down.head_depth, arc), np.delete(pruned.down.cost, arc)
        down = pruned.down._replace(first_up=first, row_begin=first, head_depth=heads, cost=costs)
        assert not verify_pruning(pruned._replace(down=down))


def test_shortcut_that_unpacks_wrongly_fails_verification():
    cch = create_cch_query(shapes.grid(400))
    via = cch.metric.hierarchy.customization.via
    arcs = np.flatnonzero(via < FIRST_SHORTCUT)
    via[arcs] = np.roll(via[arcs], 1)
    with pytest.raises(JobFailed, match="failed verification"):
        find_node_path(cch, 0, 399)
    with pytest.raises(JobFailed, match="failed verification"):
        find_batch_costs(cch, [0], [399])
    with pytest.raises(JobFailed, match="failed verification"):
        compute_arc_totals(cch.metric.hierarchy, cch.metric.arc_costs, cch.metric.arc_costs)
