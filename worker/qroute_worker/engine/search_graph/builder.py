"""Builds the `SearchGraph` of a topology.

With turn costs it is edge-based: a vertex for each direction of an edge, and an arc for each turn.
Turn rules name nodes, so parallel edges share a vertex. A rule of more than three nodes adds a
vertex for each of its longer prefixes.
"""

from typing import Any

import numpy as np

from qroute.graph.expansion import check_expansion_limit, get_expansion_limit
from qroute.graph.labels import Indices
from qroute.graph.parts import Topology, digest_of
from qroute.graph.shapes import offsets, ranges
from qroute.graph.turns import ADDED_ARCS, Turns
from qroute.settings import Limits
from qroute_worker.engine.context import Key
from qroute_worker.engine.search_graph.rule_automaton import (
    LIMIT_REMEDY,
    Keys,
    RuleAutomaton,
    find_keys,
    pack_keys,
    sort_distinct,
)
from qroute_worker.kernels.graph import NO_TURN, U_TURN, Adjacency, SearchGraph
from qroute_worker.kernels.jit import Floats

CACHE_BYTES_PER_TURN_ARC = 1000
"""Turn costs may add one arc for this much cache budget, which is ten times its peak memory."""
MAX_TURNS_PER_NODE = 1024
"""If U-turns are free, the edges into a hub with more turns share a vertex, unless in a rule."""

_NO_TURNS: list[Any] = [np.empty(0, dtype) for dtype in "IIi?pp"]


def get_search_graph_key(topology: Topology, turns: Turns | None) -> Key:
    """Return a key that stays the same when only the costs of `turns` change."""
    if turns is None:
        return "search graph", topology.digest
    flags = f"{turns.junctions_only} {turns.minds_u_turns} {len(turns.first)}".encode()
    return "search graph", topology.digest, digest_of(flags, turns.first.data, turns.nodes.data)


def build_search_graph(topology: Topology, turns: Turns | None, cache_bytes: int) -> SearchGraph:
    """Raises `LimitExceeded` if `turns` add too many arcs for the graph and `cache_bytes`."""
    ends = topology.sources.view(np.uint32), topology.targets.view(np.uint32)
    adjacency = Adjacency.from_edges(len(topology.labels), *ends, is_directed=topology.directed)
    if turns is None:
        return SearchGraph(*adjacency, len(topology.labels), *_NO_TURNS)
    max_arcs = max(
        get_expansion_limit(len(adjacency.head)), cache_bytes // CACHE_BYTES_PER_TURN_ARC
    )
    return _build_edge_based_graph(adjacency, turns, max_arcs)


def _build_edge_based_graph(adjacency: Adjacency, turns: Turns, max_arcs: int) -> SearchGraph:
    node_count = len(adjacency.first_out) - 1
    degrees = np.diff(adjacency.first_out).astype(np.int64)
    pairs = sort_distinct(pack_keys(adjacency.tail, adjacency.head))
    pair_heads = pairs & 0xFFFFFFFF
    is_hub = np.bincount(pair_heads, minlength=node_count) * degrees > MAX_TURNS_PER_NODE
    automaton = RuleAutomaton(node_count, turns, pairs[turns.minds_u_turns | ~is_hub[pair_heads]])

    # The vertices that enter one node are numbered consecutively.
    states = np.r_[
        np.arange(node_count), node_count + automaton.node[node_count:].argsort(kind="stable")
    ]
    vertex_of, node = states.argsort().astype(np.uint32), automaton.node[states].astype(np.uint32)
    first_entry = node_count + offsets(np.bincount(node[node_count:], minlength=node_count))
    arc_counts = degrees[node]
    added_arc_count = int(arc_counts[node_count:].sum())
    Limits().check("max_edges", added_arc_count, ADDED_ARCS)
    check_expansion_limit(added_arc_count, max_arcs, ADDED_ARCS, LIMIT_REMEDY)

    # Each vertex has a copy of the arcs of its node.
    copied = ranges(adjacency.first_out[node].astype(np.int64), arc_counts)
    tail = np.arange(len(node), dtype=np.uint32).repeat(arc_counts)
    head = vertex_of[automaton.advance_states(adjacency.tail, adjacency.head)][copied]
    edge, head_node = adjacency.edge[copied], adjacency.head[copied]
    del copied
    prefix_arcs = np.flatnonzero(automaton.is_prefix[states][tail])
    moves = states[tail[prefix_arcs]], head_node[prefix_arcs]
    head[prefix_arcs] = vertex_of[automaton.advance_states(*moves)]

    previous_node = automaton.previous_node[states].astype(np.int32)
    is_u_turn = (previous_node[tail] == head_node) & (node[tail] != head_node)
    matched_moves, rules = automaton.match_rules(*moves, max_arcs)
    rule_arcs, rule_turns = np.unique(prefix_arcs[matched_moves], return_inverse=True)
    turn = np.where(is_u_turn, np.int32(U_TURN), np.int32(NO_TURN))
    turn[rule_arcs] = U_TURN + 1 + np.arange(len(rule_arcs))
    u_turns = np.r_[U_TURN, turn[rule_arcs[is_u_turn[rule_arcs]]]]
    is_restricted = turns.junctions_only & (_count_neighbors(pairs, node_count) == 2)
    return SearchGraph(
        offsets(arc_counts).astype(np.uint32),
        tail,
        head,
        edge,
        node_count,
        node,
        first_entry.astype(np.uint32),
        turn,
        is_u_turn & is_restricted[node][tail],
        np.r_[U_TURN + 1 + rule_turns, u_turns].astype(np.intp),
        np.r_[rules + 1, np.zeros_like(u_turns)].astype(np.intp),
    )


def _count_neighbors(pairs: Keys, node_count: int) -> Indices:
    tails, heads = pairs >> 32, pairs & 0xFFFFFFFF
    is_one_way = find_keys(pairs, pack_keys(heads, tails)) < 0
    return np.bincount(np.r_[tails[tails != heads], heads[is_one_way]], minlength=node_count)


def compute_turn_costs(graph: SearchGraph, turns: Turns | None, weight_name: str) -> Floats:
    """Return the cost of each turn type of `graph` under one weight."""
    if turns is None:
        return np.zeros(U_TURN + 1)
    return np.bincount(graph.rule_turn, turns.under(weight_name)[graph.rule_row]).astype(np.float64)
