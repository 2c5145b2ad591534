"""Checks a list of edges and brings it to the one form that is hashed."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidGraph, quoted
from qroute.graph.labels import Indices, Label, Labels, Values
from qroute.graph.parts import NO_ID, Topology
from qroute.graph.weights import Columns
from qroute.settings import Limits


def number_labels(values: Values, what: str, limits: Limits) -> tuple[Labels, Indices]:
    """`Labels.number`, with the errors and limits of a graph."""
    try:
        labels, indices = Labels.number(values)
    except ValueError as error:
        raise InvalidGraph(f"bad {what}: {error}") from None
    limits.check("max_label_bytes", labels.longest(), f"bytes in one {what}")
    return labels, indices


def edge_name(source: Label, target: Label, directed: bool) -> str:
    """An edge as messages name it: `b -> c`. A label is quoted only if it would be unclear."""
    ends = [
        end if isinstance(end, str) and end.isidentifier() else quoted(end)
        for end in (source, target)
    ]
    return (" -> " if directed else " - ").join(ends)


def number_ids(ids: Values | None, limits: Limits) -> tuple[Labels, Indices]:
    """Number the edge ids, of which any may be None."""
    if ids is None:
        return Labels([]), np.empty(0, np.int32)
    present = np.ones(len(ids), bool)
    if not isinstance(ids, np.ndarray) or ids.dtype == object:
        present = np.fromiter((id_ is not None for id_ in ids), bool, len(ids))
        ids = [id_ for id_ in ids if id_ is not None]
    labels, numbers = number_labels(ids, "edge id", limits)
    if not len(labels):
        return number_ids(None, limits)
    # A pair names an edge by its ends, so an id cannot be one. Tuples are numbered last.
    if isinstance(last := labels[len(labels) - 1], tuple):
        raise InvalidGraph(f"bad edge id: {quoted(last)} is not an integer or a string")
    indices = np.full(len(present), NO_ID, np.int32)
    indices[present] = numbers
    return labels, indices


def pair_keys(sources: Indices, targets: Indices, directed: bool) -> NDArray[np.int64]:
    """One integer for each pair of nodes, which sorts as edges do."""
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return targets.astype(np.int64) << 32 | sources


def sorted_topology(
    labels: Labels,
    sources: Indices,
    targets: Indices,
    weights: Columns,
    ids: tuple[Labels, Indices],
    directed: bool,
    tie_breaks: Callable[[Indices], list[Indices]],
) -> tuple[Topology, Indices]:
    """Sort the edges. Also returns, for each sorted edge, its position in the input."""
    id_labels, id_indices = ids
    keys = pair_keys(sources, targets, directed)
    order = keys.argsort()
    keys = keys[order]

    # Only parallel edges need the slow sort on several keys, and they are few.
    same = keys[1:] == keys[:-1]
    if same.any():
        tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
        edges = order[tied]
        by_id = [id_indices[edges]] if len(id_indices) else []
        by_weight = [values[edges] for values in reversed(weights.values())]
        order[tied] = edges[np.lexsort([*tie_breaks(edges), *by_weight, *by_id, keys[tied]])]

    topology = Topology(
        labels,
        bool(directed),
        sources=keys.astype(np.int32),
        targets=(keys >> 32).astype(np.int32),
        ids=id_labels,
        id_indices=(id_indices[order] if len(id_indices) else id_indices).astype(np.int32),
    )
    return topology, order
