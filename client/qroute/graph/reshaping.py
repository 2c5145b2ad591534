"""Removes and adds edges, which makes a new topology that every other part must follow."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from qroute.errors import InvalidRequest
from qroute.graph import adapters, canonical, learned, weights
from qroute.graph.estimates import LEARNED
from qroute.graph.graph import Graph
from qroute.graph.labels import Indices
from qroute.graph.overlay.entries import Entries, Kind, Rows, Tag
from qroute.graph.turns import Rulebook
from qroute.settings import Limits


def reshaped(
    graph: Graph, entries: Entries, removed: Indices, added: Iterable[Sequence[Any]]
) -> tuple[Graph, Entries]:
    """Remove and add edges. Nodes are never removed. The closures are left to `entries`."""
    whole, graph = graph, learned.forgotten(graph)
    old, limits = graph.topology, Limits()
    kept = np.delete(np.arange(graph.edge_count), removed)
    sources, targets, given, ids = adapters.tuple_columns(added)
    limits.check_size(edges=len(kept) + len(sources))
    if whole.estimates and any(isinstance(each, Mapping) and LEARNED in each for each in given):
        raise InvalidRequest(
            f"a new edge's {LEARNED!r} follows from its given weight; leave it out of add, and "
            "put it in weights if you know better"
        )

    def name(edge: int) -> str:
        return canonical.edge_name(sources[edge], targets[edge], old.directed)

    is_lone = graph.weight_names == (weights.UNNAMED,)
    if is_lone and np.isin(graph.weight().values, (1, np.inf)).all():
        given = [1 if weight is None else weight for weight in given]  # the graph counts hops
    columns = {
        key: np.concatenate([graph.weight(key).values[kept], weights.checked(key, values, name)])
        for key, values in weights.by_name(given, graph.weight_names).items()
    }

    labels, indices = canonical.number_labels(
        [*old.labels, *sources, *targets], "node label", limits
    )
    limits.check_size(nodes=len(labels))
    renumbered, new_sources, new_targets = np.split(
        indices, [graph.node_count, graph.node_count + len(sources)]
    )
    all_ids = None
    if len(old.ids) or any(id_ is not None for id_ in ids):
        all_ids = (old.edge_ids(kept) or [None] * len(kept)) + ids
    old_of = np.full(len(labels), -1)
    old_of[renumbered] = np.arange(graph.node_count)
    new, order = Graph.sorted(
        labels,
        np.concatenate([renumbered[old.sources[kept]], new_sources]),
        np.concatenate([renumbered[old.targets[kept]], new_targets]),
        columns,
        canonical.number_ids(all_ids, limits),
        old.directed,
        graph.drawing.of_nodes(old_of).of_edges(np.r_[kept, np.full(len(sources), -1)]),
    )
    if whole.estimates:
        before = np.r_[kept, np.full(len(sources), -1)][order]
        new = learned.reindex_learning(whole, new, before).with_default(whole.weight().name)
    if graph.turns:
        # A rule outlasts its edges, so that one that is put back is not left open.
        book = Rulebook(new.topology, new.weight_names)
        book.copy_from(graph.turns, renumbered)
        new = dataclasses.replace(new, turns=book.turns())

    new_edges, moved = order.argsort(), np.full(graph.edge_count, -1)
    moved[kept] = new_edges[: len(kept)]
    entries = entries.renumber_items(renumbered, moved)
    rows = entries.rows
    for key, values in columns.items():
        infinite_edges = new_edges[len(kept) :][values[len(kept) :] == np.inf]
        rows |= Rows.from_tag(infinite_edges, Tag(Kind.INFINITE_WEIGHT, key))
    return new, dataclasses.replace(entries, rows=rows)
