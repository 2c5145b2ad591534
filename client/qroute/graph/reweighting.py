"""Sets new weights on some edges of a graph, and keeps its overlay entries in step."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidRequest, quoted
from qroute.graph import learned, weights
from qroute.graph.estimates import LEARNED
from qroute.graph.graph import Graph
from qroute.graph.labels import Indices
from qroute.graph.overlay.entries import Entries, Kind, Rows, Tag
from qroute.graph.pointing import Finder


class NewWeights(NamedTuple):
    edges: Sequence[Any] = ()
    values: Sequence[Any] = ()
    """For each edge a number, or `{name: number}`."""


def apply_weights(find: Finder, entries: Entries, new: NewWeights) -> tuple[Graph, Entries]:
    """Set the `new` weights on the graph of `find`, and record the infinite ones in `entries`."""
    graph = find.graph
    default = graph.weight().name
    groups = {default: new}
    if weights.has_names(new.values):
        settings: dict[str, list[tuple[Any, Any]]] = {}
        for edge, value in zip(*new, strict=True):
            named = value if isinstance(value, Mapping) and value else {default: value}
            for name, number in named.items():
                settings.setdefault(name, []).append((edge, number))
        if unknown := [name for name in settings if name not in graph.weight_names]:
            raise weights.unknown_weight(unknown[0], graph.weight_names)
        groups = {name: NewWeights(*zip(*rows, strict=True)) for name, rows in settings.items()}

    # `learned` goes last, since a change of the base weight rescales it.
    for name in sorted(groups, key=lambda name: name == LEARNED):
        if groups[name].edges:
            edges, values = _resolve_weights(find, name, groups[name])
            tag, rows = Tag(Kind.INFINITE_WEIGHT, name), entries.rows
            rows = rows.take_rows(~(rows.mark_tag(tag) & np.isin(rows.items, edges)))
            entries = dataclasses.replace(
                entries, rows=rows | Rows.from_tag(edges[values == np.inf], tag)
            )
            graph, entries = _set_column(graph, entries, name, edges, values)
    return apply_infinite_weights(graph, entries) if graph.estimates else (graph, entries)


def apply_infinite_weights(graph: Graph, entries: Entries) -> tuple[Graph, Entries]:
    """Set each weight of `graph` to infinity on the edges where `entries` say so."""
    for name in sorted(graph.weight_names, key=lambda name: name == LEARNED):
        edges = np.unique(
            entries.rows.items[entries.rows.mark_tag(Tag(Kind.INFINITE_WEIGHT, name))]
        )
        if len(edges := edges[graph.weight(name).values[edges] < np.inf]):
            graph, entries = _set_column(graph, entries, name, edges, np.full(len(edges), np.inf))
    return graph, entries


def _set_column(
    graph: Graph, entries: Entries, name: str, edges: Indices, values: NDArray[np.float64]
) -> tuple[Graph, Entries]:
    if not graph.estimates or name not in (graph.estimates.given, LEARNED):
        return learned.set_weights(graph, name, edges, values), entries
    base = graph.weight(graph.estimates.given)
    if name == LEARNED and ((base.values[edges] == np.inf) & (values < np.inf)).any():
        raise InvalidRequest(
            f"an edge that the weight {quoted(base.name)} bars has no {LEARNED!r}; "
            "lift that bar first"
        )
    set_weights = learned.set_learned_weights if name == LEARNED else learned.set_base_weights
    graph, measurements = set_weights(graph, entries.measurements, edges, values)
    return graph, dataclasses.replace(entries, measurements=measurements)


def _resolve_weights(
    find: Finder, name: str, new: NewWeights
) -> tuple[Indices, NDArray[np.float64]]:
    """Return the distinct edges of `new` in order, and the value of each."""
    edges, indices = find.edges(new.edges, one_pair=True)
    values = weights.checked(name, new.values, lambda index: f"the edge {quoted(new.edges[index])}")
    if not np.bincount(indices, minlength=len(values)).all():
        # Only the first of equal references is resolved, so try the least and the greatest first.
        orders = values.argsort(), (-values).argsort()
        found = [find.edges([new.edges[index] for index in order.tolist()]) for order in orders]
        edges = np.concatenate([edges for edges, _ in found])
        indices = np.concatenate(
            [order[rows] for order, (_, rows) in zip(orders, found, strict=True)]
        )
    column = np.full(find.graph.edge_count, np.nan)
    column[edges] = values[indices]
    if (clash := column[edges] != values[indices]).any():
        raise InvalidRequest(
            f"the edge {quoted(new.edges[indices[clash.argmax()]])} is given two weights"
        )
    edges = np.flatnonzero(column >= 0)
    return edges, column[edges]
