"""Moves closures and infinite weights from one graph to another."""

import itertools
import json

import numpy as np

from qroute.graph.canonical import pair_keys
from qroute.graph.graph import Graph
from qroute.graph.labels import Indices
from qroute.graph.overlay.correspondence import MISSING, Correspondence, are_comparable_maps
from qroute.graph.overlay.entries import (
    EDGE_CLOSURES,
    NODE_CLOSURES,
    Kind,
    Mask,
    Rows,
    list_references,
)
from qroute.graph.references import edges_from_to, edges_with_id
from qroute.graph.spatial import Lines

_KINDS_BY_LABELS = Kind.CLOSED_BY_ENDPOINTS, Kind.CLOSED_NODE, Kind.INFINITE_WEIGHT


def transfer_rows(rows: Rows, mapping: Correspondence) -> tuple[Rows, Rows]:
    """Return `rows` on the new graph, and those whose edge or node it lacks, whole or in part."""
    matched, unmatched = Rows(), Rows()
    for kinds, transfer in (
        (_KINDS_BY_LABELS, _transfer_by_labels),
        ({Kind.CLOSED_BY_ID}, _transfer_by_id),
        ({Kind.CLOSED_BY_POINT}, _transfer_by_point),
    ):
        if len(own := rows.select_kinds(kinds).to_canonical()):
            moved, is_complete = transfer(own, mapping)
            matched, unmatched = matched | moved, unmatched | own.take_rows(~is_complete)
    uploaded = rows.select_kinds({Kind.CLOSED_BY_UPLOAD})
    matched |= uploaded.take_rows(*_map_rows(uploaded, mapping)[:2])
    return matched if mapping.is_excerpt else _extend_closures(matched, mapping), unmatched


def _map_rows(rows: Rows, mapping: Correspondence) -> tuple[Indices, Indices, Mask]:
    """Return pairs of a row index and a new edge or node, and which rows are matched whole."""
    is_node = rows.mark_kinds(NODE_CLOSURES)
    edge_rows, node_rows = np.flatnonzero(~is_node), np.flatnonzero(is_node)
    edges, indices = mapping.map_edges(rows.items[edge_rows])
    nodes, is_complete = mapping.nodes[rows.items[node_rows]], np.empty(len(rows), bool)
    is_complete[edge_rows] = mapping.is_complete_edge[rows.items[edge_rows]]
    is_complete[node_rows] = nodes >= 0
    return (
        np.r_[edge_rows[indices], node_rows[nodes >= 0]],
        np.r_[edges, nodes[nodes >= 0]],
        is_complete,
    )


def _transfer_by_labels(rows: Rows, mapping: Correspondence) -> tuple[Rows, Mask]:
    """A row whose labels change records the old ones as its origin.

    Once an origin names an edge again, that edge alone keeps the row. So a street that was merged
    with the next and is split again does not spread its closure.
    """
    row_indices, items, is_complete = _map_rows(rows, mapping)
    old_rows = rows.take_rows(row_indices)
    before = list_references(old_rows, mapping.old.graph)
    after = list_references(rows.take_rows(row_indices, items), mapping.new.graph)
    triples = list(zip(old_rows.list_tags(), before, after, strict=True))
    returned = {tag for tag, _, new in triples if tag.origin == new}
    is_kept = np.array([tag not in returned or tag.origin == new for tag, _, new in triples], bool)
    tags = [
        tag._replace(origin="" if new == (origin := tag.origin or old) else origin)
        for tag, old, new in triples
    ]
    return Rows.from_tags(items, tags).take_rows(is_kept), is_complete


def _transfer_by_id(rows: Rows, mapping: Correspondence) -> tuple[Rows, Mask]:
    """Close the edges that have each closure's id, and those that its old edges became.

    If none of the latter keeps the id, a map has either renumbered or redrawn the way. Without
    positions, the id alone counts.
    """
    topology, tag_count = mapping.new.graph.topology, len(rows.tags)
    row_indices, items, is_complete = _map_rows(rows, mapping)
    ids = topology.ids.find_all([json.loads(tag.origin) for tag in rows.tags])
    ids, pair_tags = np.where(ids < 0, MISSING, ids), rows.tag_indices[row_indices]
    id_edges, id_tags = edges_with_id(topology, ids)
    keeps_id = np.bincount(pair_tags, mapping.new.ids[items] == ids[pair_tags], tag_count) > 0

    follows_id, moved = ids >= 0, rows.take_rows(row_indices, items)
    if are_comparable_maps(mapping.old.graph, mapping.new.graph):
        is_reused = np.bincount(id_tags, ~mapping.is_added_edge[id_edges], tag_count) > 0
        follows_id &= keeps_id | (~is_reused & mapping.are_ids_stable)
        moved = moved.detach_ids(set(itertools.compress(rows.tags, (ids >= 0) & ~follows_id)))
    else:
        moved = moved.take_rows(keeps_id[pair_tags])
        is_complete &= keeps_id[rows.tag_indices]
    moved |= Rows(id_edges, id_tags, rows.tags).take_rows(follows_id[id_tags])
    return moved, is_complete | (follows_id & ~keeps_id)[rows.tag_indices]


def _transfer_by_point(rows: Rows, mapping: Correspondence) -> tuple[Rows, Mask]:
    """A point closes both directions, so its row follows a one-way street that is reversed."""
    row_indices, items, is_complete = _map_rows(rows, mapping)
    old = mapping.old.graph.topology
    sources, targets = (mapping.nodes[ends[rows.items]] for ends in (old.sources, old.targets))
    lost = np.flatnonzero(~is_complete & (np.minimum(sources, targets) >= 0))
    edges, indices, _ = edges_from_to(mapping.new.graph.topology, targets[lost], sources[lost])
    is_reversal = mapping.is_added_edge[edges] & (not mapping.is_excerpt)
    edges, reversed_rows = edges[is_reversal], lost[indices[is_reversal]]
    is_complete[reversed_rows] = True
    return rows.take_rows(np.r_[row_indices, reversed_rows], np.r_[items, edges]), is_complete


def _extend_closures(rows: Rows, mapping: Correspondence) -> Rows:
    """Close each added edge that the reference of a closure would have named too.

    That is skipped if the closure's reason has since been lifted from a part of what it named.
    """
    is_added, closures = mapping.is_added_edge, rows.select_kinds(EDGE_CLOSURES)
    if not is_added.any():
        return rows
    reasons = (tag.text for tag in closures.list_tags())
    closed = set(zip(closures.items.tolist(), reasons, strict=True))
    for kind in (Kind.CLOSED_BY_ENDPOINTS, Kind.CLOSED_BY_POINT):
        if not len(own := closures.select_kinds({kind})):
            continue
        keys = _compute_reference_keys(mapping.new.graph, kind)
        own = own.take_rows(np.isin(keys[own.items], keys[is_added & (keys >= 0)]))
        members = np.flatnonzero(np.isin(keys, keys[own.items]))
        members = members[keys[members].argsort()]
        member_keys, items, tags = keys[members], [], []
        for key, tag in set(zip(keys[own.items].tolist(), own.list_tags(), strict=True)):
            edges = members[slice(*member_keys.searchsorted([key, key + 1]))]
            if all((edge, tag.text) in closed for edge in edges[~is_added[edges]].tolist()):
                items += (added := edges[is_added[edges]].tolist())
                tags += [tag] * len(added)
        rows |= Rows.from_tags(np.array(items, np.intp), tags)
    return rows


def _compute_reference_keys(graph: Graph, kind: Kind) -> Indices:
    """Return a key for each edge, shared by those that one reference of `kind` names; or -1."""
    topology, keys = graph.topology, np.full(graph.edge_count, -1)
    if kind == Kind.CLOSED_BY_ENDPOINTS:
        return pair_keys(topology.sources, topology.targets, directed=True)
    if graph.geometry:
        lines = Lines.of(topology, graph.geometry)
        keys[lines.edges] = np.arange(len(lines.first) - 1).repeat(np.diff(lines.first))
    return keys
