"""Converts a name of release 0.1.0 or 0.2.0, which has no overlay.

Such a name has at most one part, with the role `reasons`. It is converted in memory when it is
read, and stored in the current format by its next change.
"""

import dataclasses

import numpy as np

from qroute.graph import Graph, learned
from qroute.graph.estimates import FIRST_VARIANCE, LEARNED
from qroute.graph.overlay.entries import Entries, Kind, Rows, Tag, TurnEntry, encode_reference
from qroute.graph.overlay.overlay import Overlay
from qroute.graph.turns import Rulebook
from qroute.packing import Record

REASONS_ROLE = "reasons"


def convert_name(graph: Graph, reasons: Record | None) -> tuple[Graph, Overlay]:
    """Return the name's graph without any NaN, and its overlay.

    Those releases did not record which turn rules and infinite weights came from updates. So all
    are kept, until an upload shows which are its own.
    """
    graph = _reset_nan_estimates(graph)
    book = Rulebook.from_graph(graph)
    entries = Entries(
        _read_infinite_weights(graph) | (_read_closures(graph, reasons) if reasons else Rows()),
        {rule: TurnEntry(costs) for rule, costs in book.rules.items()},
        book.u_turn or None,
        reasons.get("default_weight") if reasons else None,
        may_include_base=True,
    )
    return graph, Overlay(entries.align_closures(graph))


def _read_closures(graph: Graph, reasons: Record) -> Rows:
    items, kinds = reasons["items"], reasons["made"]
    is_by_id = kinds == Kind.CLOSED_BY_ID
    ids = iter(graph.topology.edge_ids(items[is_by_id]) or ())
    tags = [
        Tag(Kind(kind), reasons["texts"][text], encode_reference(next(ids)) if has_id else "")
        for kind, text, has_id in zip(kinds.tolist(), reasons["text"], is_by_id, strict=True)
    ]
    return Rows.from_tags(items, tags)


def _read_infinite_weights(graph: Graph) -> Rows:
    rows = Rows()
    for weight in graph.weights:
        is_infinite = weight.values == np.inf
        if graph.estimates and weight.name == LEARNED:
            is_infinite &= graph.weight(graph.estimates.given).values < np.inf
        rows |= Rows.from_tag(np.flatnonzero(is_infinite), Tag(Kind.INFINITE_WEIGHT, weight.name))
    return rows


def _reset_nan_estimates(graph: Graph) -> Graph:
    """Release 0.2.0 could learn NaN from an extreme trip. Each such edge takes its prior again."""
    if not (estimates := graph.estimates):
        return graph
    weights = graph.weight(LEARNED).values
    is_lost = np.isnan(weights) | np.isnan(estimates.variances)
    if not (is_lost.any() or estimates.has_nan):
        return graph
    estimates = dataclasses.replace(
        estimates,
        variances=np.where(is_lost, np.float32(FIRST_VARIANCE), estimates.variances),
        hours=np.nan_to_num(estimates.hours),
        sample=estimates.sample[~np.isnan(estimates.sample).any(axis=1)],
        errors=estimates.errors[~np.isnan(estimates.errors).any(axis=1)],
    )
    priors = estimates.untested(graph.weight(estimates.given).values)
    return learned.with_learned(graph, np.where(is_lost, priors, weights), estimates)
