"""Applies a name's overlay to the new base graph of an upload."""

import dataclasses
from typing import NamedTuple

import numpy as np

from qroute.graph import learned
from qroute.graph.estimates import LEARNED
from qroute.graph.graph import Graph
from qroute.graph.learned import Measurements
from qroute.graph.overlay.closure_transfer import transfer_rows
from qroute.graph.overlay.correspondence import Arcs, Correspondence, match_fragment, match_graphs
from qroute.graph.overlay.entries import EDGE_CLOSURES, NODE_CLOSURES, Entries, Kind, Rows, Tag
from qroute.graph.overlay.learning import LearningSource, transfer_learning
from qroute.graph.overlay.overlay import Fragment, Overlay, limit_fragments
from qroute.graph.overlay.turn_transfer import transfer_turn_rules
from qroute.graph.reweighting import apply_infinite_weights
from qroute.graph.turns import Rulebook, RuleCosts


class _Source(NamedTuple):
    """The name's current graph, or a fragment of an earlier one."""

    fragment: Fragment
    mapping: Correspondence


def apply_overlay(
    old: Graph, overlay: Overlay, new: Graph, *, keep_closures: bool, keep_learned: bool
) -> tuple[Graph, Overlay]:
    """Return the base graph `new` with the `overlay` of `old`, and the overlay on that.

    Args:
        keep_closures: Whether to keep closures, turn rules and infinite weights.
        keep_learned: Whether to keep learned weights and the choice of the default weight.
    """
    if keep_closures and keep_learned and new.estimates and new == old:
        return old, overlay  # a download that is put back
    if not keep_closures:
        overlay = overlay.map_entries(Entries.drop_restrictions)
    default_weight = new.weight().name
    if old.estimates and not keep_learned:
        overlay = overlay.map_entries(Entries.drop_learning)
    chosen_weight = overlay.entries.default_weight if keep_learned else None
    if old.estimates and keep_learned:
        new = learned.forgotten(new)
        chosen_weight = LEARNED if old.weight().name == LEARNED else chosen_weight

    sources = _match_sources(old, overlay, new, keep_learned)
    unmatched_measurements = [Measurements.create_empty()] * len(sources)
    if old.estimates and keep_learned:
        new, unmatched_measurements = transfer_learning(
            [
                LearningSource(mapping, each.estimates or old.estimates, each.entries.measurements)
                for each, mapping in sources
            ],
            new,
        )

    entries, fragments = Entries(), []
    for (fragment, mapping), measurements in zip(sources, unmatched_measurements, strict=True):
        own = fragment.entries
        rows, unmatched_rows = transfer_rows(own.rows, mapping)
        rules, unmatched_rules = transfer_turn_rules(own.turn_rules, mapping)
        matched = Entries(rows, rules, own.u_turn)
        entries = _merge_entries(
            entries, _drop_base_entries(matched, new) if own.may_include_base else matched
        )
        unmatched = Entries(
            unmatched_rows,
            unmatched_rules,
            measurements=measurements,
            may_include_base=own.may_include_base,
        )
        if unmatched.has_content:
            # Most of a graph is unmatched after the upload of a wrong file, and is kept whole.
            is_excerpt = (
                fragment.is_excerpt
                or 2 * mapping.is_complete_edge.sum() >= fragment.graph.edge_count
            )
            fragments.append(fragment.extract_fragment(unmatched, is_excerpt=bool(is_excerpt)))

    entries = dataclasses.replace(entries, rows=_add_base_closures(entries.rows, new))
    new, entries = apply_infinite_weights(_apply_turn_rules(new, entries), entries)
    if chosen_weight and chosen_weight in new.weight_names:
        default_weight = chosen_weight
    new = entries.apply_closures(new.with_default(default_weight))
    entries = dataclasses.replace(entries, default_weight=chosen_weight)
    return new, Overlay(entries, limit_fragments(fragments))


def _match_sources(old: Graph, overlay: Overlay, new: Graph, keep_learned: bool) -> list[_Source]:
    """Match the fragments, oldest first, and then the whole of `old` to `new`."""
    entries = overlay.entries
    if old.estimates and keep_learned:
        measurements = learned.restore_measurements(old, entries.measurements)
        entries = dataclasses.replace(entries, measurements=measurements)
    mapping = match_graphs(Arcs(old), Arcs(new))
    sources = [
        _Source(each, match_fragment(Arcs(each.graph), mapping, is_excerpt=each.is_excerpt))
        for each in overlay.fragments
    ]
    return [*sources, _Source(Fragment(old, entries, old.estimates), mapping)]


def _merge_entries(earlier: Entries, later: Entries) -> Entries:
    return Entries(earlier.rows | later.rows, earlier.turn_rules | later.turn_rules, later.u_turn)


def _drop_base_entries(entries: Entries, graph: Graph) -> Entries:
    """Drop the turn rules and infinite weights that `graph` brings itself."""
    rows, book = entries.rows, Rulebook.from_graph(graph)
    for weight in graph.weights:
        is_own = rows.mark_tag(Tag(Kind.INFINITE_WEIGHT, weight.name))
        is_own[is_own] = weight.values[rows.items[is_own]] == np.inf
        rows = rows.take_rows(~is_own)
    rules = {
        rule: entry
        for rule, entry in entries.turn_rules.items()
        if book.rules.get(rule) != entry.costs
    }
    return Entries(rows, rules, None if entries.u_turn == book.u_turn else entries.u_turn)


def _add_base_closures(rows: Rows, graph: Graph) -> Rows:
    """Replace the closures of the last upload with those that `graph` has itself."""
    closed_edges, is_stale = graph.closed_edges.values, rows.mark_kinds({Kind.CLOSED_BY_UPLOAD})
    if graph.has_own_closures:
        own = Rows.from_tag(closed_edges, Tag(Kind.CLOSED_BY_UPLOAD, ""))
    else:
        # The closures of a downloaded graph are the name's, and not further ones.
        is_stale &= ~np.isin(rows.items, closed_edges)
        edges = np.setdiff1d(closed_edges, rows.select_kinds(EDGE_CLOSURES).items)
        own = Rows.from_tag(edges, Tag(Kind.CLOSED_BY_ENDPOINTS, ""))
    nodes = np.setdiff1d(graph.closed_nodes.values, rows.select_kinds(NODE_CLOSURES).items)
    return rows.take_rows(~is_stale) | own | Rows.from_tag(nodes, Tag(Kind.CLOSED_NODE, ""))


def _apply_turn_rules(graph: Graph, entries: Entries) -> Graph:
    if not entries.turn_rules and entries.u_turn is None:
        return graph
    book = Rulebook.from_graph(graph)

    def merge_costs(base: RuleCosts, costs: RuleCosts) -> RuleCosts:
        """An update's costs replace the upload's, but lift none of its bans."""
        if costs and not book.filter_costs(costs):
            return base
        return book.filter_costs(costs) | {
            name: cost for name, cost in base.items() if cost == np.inf
        }

    for rule, entry in entries.turn_rules.items():
        book.rules[rule] = merge_costs(book.rules.get(rule, {}), entry.costs)
    if entries.u_turn is not None:
        book.u_turn = merge_costs(book.u_turn, entries.u_turn)
    return dataclasses.replace(graph, turns=book.turns())
