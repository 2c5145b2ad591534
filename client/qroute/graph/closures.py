"""Closures as callers see them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from qroute.errors import quoted
from qroute.graph.graph import Graph
from qroute.graph.labels import Label, listed
from qroute.graph.overlay.entries import EDGE_CLOSURES, NODE_CLOSURES, Rows


@dataclass(frozen=True)
class Closure:
    """A closed edge or node."""

    edge: tuple[Label, Label] | None
    edge_id: int | str | None
    node: Label | None
    reasons: list[str]
    """Sorted. A closure that was given no reason has the empty one."""

    def __str__(self) -> str:
        if self.edge is None:
            return f"the node {quoted(self.node)}"
        named = "" if self.edge_id is None else f" (id {quoted(self.edge_id)})"
        return f"the edge ({quoted(self.edge[0])}, {quoted(self.edge[1])}){named}"


def list_closures(graph: Graph, rows: Rows) -> list[Closure]:
    """Return the closed edges in `rows` and then the nodes, each in the order of `graph`."""
    edge_reasons, node_reasons = (
        _group_reasons(rows.select_kinds(kinds)) for kinds in (EDGE_CLOSURES, NODE_CLOSURES)
    )
    topology = graph.topology
    edges, nodes = (np.array(list(reasons), np.intp) for reasons in (edge_reasons, node_reasons))
    sources, targets, labels = (
        listed(graph.labels.take(indices))
        for indices in (topology.sources[edges], topology.targets[edges], nodes)
    )
    ids = topology.edge_ids(edges) or [None] * len(edges)
    return [
        Closure((source, target), id_, None, reasons)
        for source, target, id_, reasons in zip(
            sources, targets, ids, edge_reasons.values(), strict=True
        )
    ] + [
        Closure(None, None, label, reasons)
        for label, reasons in zip(labels, node_reasons.values(), strict=True)
    ]


def _group_reasons(rows: Rows) -> dict[int, list[str]]:
    reasons: dict[int, set[str]] = defaultdict(set)
    for item, tag in zip(rows.items.tolist(), rows.list_tags(), strict=True):
        reasons[item].add(tag.text)
    return {item: sorted(reasons[item]) for item in sorted(reasons)}
