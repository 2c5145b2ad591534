"""Finds the nodes and edges that a caller names."""

import functools
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from qroute.errors import InvalidRequest, quoted
from qroute.graph import canonical
from qroute.graph.labels import Indices, Label, Labels, as_label, integer_column
from qroute.graph.parts import Topology
from qroute.graph.shapes import ranges

FEW = 1000
"""So many edges are found without sorting or keying all of them."""


def find_edges(
    topology: Topology, refs: Sequence[Any], *, one_pair: bool = False
) -> tuple[Indices, Indices]:
    """Return the edges that `refs` name, and for each the position of the ref that named it.

    Of equal refs only the first counts, so the result is never larger than twice the graph. With
    `one_pair`, an id is refused if it is on edges between different pairs of nodes.
    """
    is_pair = np.fromiter((isinstance(ref, tuple | list) for ref in refs), bool, len(refs))
    found: list[tuple[Indices, Indices]] = [(np.empty(0, np.intp), np.empty(0, np.intp))]
    by_id = functools.partial(_edges_with_ids, one_pair=one_pair)
    for find, chosen in ((_edges_between, is_pair), (by_id, ~is_pair)):
        if chosen.any():
            at = np.flatnonzero(chosen)
            edges, which = find(topology, refs if chosen.all() else [refs[i] for i in at.tolist()])
            found.append((edges, at[which]))
    return np.concatenate([e for e, _ in found]), np.concatenate([which for _, which in found])


def _edges_between(topology: Topology, pairs: Sequence[Any]) -> tuple[Indices, Indices]:
    if set(map(len, pairs)) != {2}:
        odd = next(pair for pair in pairs if len(pair) != 2)
        raise InvalidRequest(f"{quoted(odd)} is not an edge; give (u, v) or an id")
    u, v = (find_nodes(topology.labels, list(map(itemgetter(i), pairs))) for i in (0, 1))
    distinct = find_distinct_pairs(topology, u, v)
    edges, which, missing = edges_from_to(topology, u[distinct], v[distinct])
    if missing is not None:
        source, target = pairs[distinct[missing]]
        name = canonical.edge_name(source, target, topology.directed)
        raise InvalidRequest(f"the graph has no edge {name}")
    return edges, distinct[which]


def find_distinct_pairs(topology: Topology, u: Indices, v: Indices) -> Indices:
    """Return the index of the first occurrence of each pair of nodes."""
    return np.unique(canonical.pair_keys(u, v, topology.directed), return_index=True)[1]


def _edges_with_ids(
    topology: Topology, ids: Sequence[Any], one_pair: bool
) -> tuple[Indices, Indices]:
    wanted = topology.ids.find_all(_checked_labels(ids))
    if (wanted < 0).any():
        unknown = ids[int(wanted.argmin())]
        raise InvalidRequest(f"the graph has no edge with the id {quoted(unknown)}")
    distinct_ids, first_indices = np.unique(wanted, return_index=True)
    edges, which = edges_with_id(topology, distinct_ids)
    which = first_indices[which]
    pairs = canonical.pair_keys(topology.sources[edges], topology.targets[edges], directed=False)
    spans = (np.diff(pairs) != 0) & (np.diff(which) == 0)
    if one_pair and spans.any():
        raise InvalidRequest(
            f"the id {quoted(ids[which[spans.argmax()]])} is on edges between different pairs "
            "of nodes; name the edge as (u, v), or by a point on it"
        )
    return edges, which


def edges_from_to(
    topology: Topology, u: Indices, v: Indices
) -> tuple[Indices, Indices, int | None]:
    """The edges between numbered nodes, the pair that each is of, and a pair that has none."""
    wanted = canonical.pair_keys(u, v, topology.directed)
    if not 0 < len(wanted) <= FEW:
        return matches(canonical.pair_keys(topology.sources, topology.targets, True), wanted)
    ends = np.unique(v if topology.directed else np.maximum(u, v)).astype(topology.targets.dtype)
    edges = matches(topology.targets, ends)[0]
    keys = canonical.pair_keys(topology.sources[edges], topology.targets[edges], directed=True)
    places, which, missing = matches(keys, wanted)
    return edges[places], which, missing


def edges_with_id(topology: Topology, ids: Indices) -> tuple[Indices, Indices]:
    """The edges with these numbered ids, and the id that each is of."""
    numbers = topology.id_indices
    order = np.flatnonzero(np.isin(numbers, ids)) if len(ids) <= FEW else np.arange(len(numbers))
    order = order[numbers[order].argsort()]
    places, which, _ = matches(topology.id_indices[order], ids)
    return order[places], which


def matches(keys: Indices, wanted: Indices) -> tuple[Indices, Indices, int | None]:
    """Every place of each wanted key in the sorted `keys`, whose it is, and one that has none."""
    order = wanted.argsort()  # searching in order is several times faster
    begin = keys.searchsorted(wanted[order])
    counts = keys.searchsorted(wanted[order], side="right") - begin
    missing = None if counts.all() else int(order[counts.argmin()])
    return ranges(begin, counts), np.repeat(order, counts), missing


def _checked_labels(values: Sequence[Any]) -> list[Label]:
    try:
        return [as_label(value) for value in values]
    except ValueError as error:
        raise InvalidRequest(str(error)) from None


def find_nodes(labels: Labels, nodes: Sequence[Any]) -> Indices:
    """The index of each node, whose label need not have been checked."""
    return labels.indices(_checked_labels(nodes) if integer_column(nodes) is None else nodes)
