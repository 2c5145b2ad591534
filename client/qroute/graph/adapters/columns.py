"""Reads the edges out of other shapes of graph: tuples, NetworkX, SciPy and grids."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qroute.errors import InvalidGraph, quoted
from qroute.graph import weights
from qroute.graph.canonical import pair_keys
from qroute.graph.weight_fields import sampled, usual_weight
from qroute.settings import Limits

Arrays = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]
"""Labels, then the sources and targets as positions among those labels, then the weights."""
EdgeColumns = tuple[list[Any], list[Any], list[Any] | dict[str, list[Any]] | None, list[Any]]
"""The sources, targets, weights and ids."""


def tuple_columns(edges: Iterable[Sequence[Any]]) -> list[list[Any]]:
    """Split `(source, target[, weight[, id]])` tuples into four columns, padded with None."""
    limits = Limits()
    rows = list(itertools.islice(edges, limits.max_edges + 1))
    limits.check_size(edges=len(rows))
    for row in rows:
        if not isinstance(row, tuple | list | np.ndarray) or not 2 <= len(row) <= 4:
            raise InvalidGraph(
                f"{quoted(row)} is not an edge; give (source, target), "
                "optionally followed by a weight and an id"
            )
    return [[row[i] if i < len(row) else None for row in rows] for i in range(4)]


def edge_columns(edges: Iterable[Sequence[Any]]) -> EdgeColumns:
    """Tuples; or a mapping from ends to weights or attributes, as NetworkX's `graph.edges` is."""
    if getattr(edges, "keys", None) is True:
        raise InvalidGraph(
            "the keys of a multigraph's edges are not weights; leave out keys=True, "
            "or use Graph.from_networkx"
        )
    if isinstance(edges, Mapping) and callable(with_attributes := getattr(edges, "data", None)):
        return networkx_columns(with_attributes(), weights.UNNAMED)
    if isinstance(edges, Mapping):
        pairs = (isinstance(ends, tuple) and len(ends) == 2 for ends in edges)
        edges = [(*ends, weight) for ends, weight in edges.items()] if all(pairs) else edges
    sources, targets, values, ids = tuple_columns(edges)
    return sources, targets, unless_empty(values), ids


def networkx_columns(edges: Iterable[Any], weight: str | Sequence[str] | None) -> EdgeColumns:
    """Split `(u, v, attributes)` tuples."""
    rows = ((u, v, data, data.get("id")) for u, v, data in edges)
    sources, targets, attributes, ids = tuple_columns(rows)

    def column(name: str) -> list[Any]:
        if attributes and not any(name in data for data in attributes):
            raise InvalidGraph(f"no edge has the attribute {quoted(name)}")
        return [data.get(name) for data in attributes]

    if weight == weights.UNNAMED and all(data.get(weight) is None for data in attributes):
        names = list(samples := sampled(attributes))
        remedy = "name it in Graph.from_networkx(weight=), or count hops with weight=None"
        usual = usual_weight(names, list(samples.values()), remedy=remedy)
        weight = None if usual is None else names[usual]
    if not weight and not isinstance(weight, Sequence):
        return sources, targets, None, ids
    if isinstance(weight, str):
        return sources, targets, column(weight), ids
    if not isinstance(weight, Sequence):
        raise InvalidGraph(f"weight is a name or a list of names, not {quoted(weight)}")
    weights.check_names(weight)
    return sources, targets, {name: column(name) for name in weight}, ids


def unless_empty(column: list[Any]) -> list[Any] | None:
    return column if any(value is not None for value in column) else None


def scipy_arrays(matrix: Any, directed: bool) -> Arrays:
    if not hasattr(matrix, "tocoo"):
        raise InvalidGraph("from_scipy takes a sparse matrix, in which each entry is an edge")
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InvalidGraph(f"an adjacency matrix is square, but this one is {matrix.shape}")
    Limits().check_size(nodes=matrix.shape[0], edges=matrix.nnz if directed else matrix.nnz // 2)
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    rows, columns, values = entries.row, entries.col, entries.data
    if not directed:
        # A symmetric matrix holds each edge twice.
        keys = pair_keys(rows, columns, directed=False)
        order = keys.argsort()
        repeats = (np.diff(keys[order]) == 0) & (values[order][1:] == values[order][:-1])
        kept = np.delete(order, np.flatnonzero(repeats))
        rows, columns, values = rows[kept], columns[kept], values[kept]
    return np.arange(matrix.shape[0]), rows, columns, values


def grid_arrays(passable: ArrayLike, diagonal: bool) -> Arrays:
    try:
        cells = np.asarray(passable)
    except ValueError:
        raise InvalidGraph("the rows of the grid differ in length") from None
    if cells.ndim != 2 or cells.dtype.kind not in "biuf":
        raise InvalidGraph("a grid is rows of booleans, true where a cell is passable")
    if cells.dtype != bool and (is_invalid := (cells != 0) & (cells != 1)).any():
        y, x = np.unravel_index(is_invalid.argmax(), cells.shape)
        raise InvalidGraph(
            f"passable[{y}][{x}] is {cells[y, x]}, but a grid holds only booleans, or 0 and 1, "
            "true where a cell is passable; for an occupancy grid, pass `grid == 0`"
        )
    free = cells.T.astype(bool)
    limits = Limits()
    limits.check_size(nodes=int(free.sum()))

    index = free.cumsum(dtype=np.int32).reshape(free.shape) - 1
    moves = [
        (index[:-1], index[1:], free[:-1] & free[1:], 1.0),
        (index[:, :-1], index[:, 1:], free[:, :-1] & free[:, 1:], 1.0),
    ]
    if diagonal:
        clear = free[:-1, :-1] & free[1:, :-1] & free[:-1, 1:] & free[1:, 1:]
        moves += [
            (index[:-1, :-1], index[1:, 1:], clear, math.sqrt(2)),
            (index[1:, :-1], index[:-1, 1:], clear, math.sqrt(2)),
        ]
    counts = [int(allowed.sum()) for _, _, allowed, _ in moves]
    limits.check_size(edges=sum(counts))
    return (
        np.argwhere(free),
        np.concatenate([source[allowed] for source, _, allowed, _ in moves]),
        np.concatenate([target[allowed] for _, target, allowed, _ in moves]),
        np.repeat([length for *_, length in moves], counts),
    )
