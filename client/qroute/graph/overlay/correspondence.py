"""Finds which nodes and edges of a new graph are those of an old one.

Edges are compared as arcs, so that a directed and an undirected graph can be matched. Each pass
takes only the arcs that the earlier ones left:

1. the same endpoints, id and shape
2. on a map, the same endpoints and shape; then the same endpoints and id
3. on a map, overlapping geometry
4. a path between the same endpoints that keeps the id
5. the same endpoints
"""

import dataclasses
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qroute.graph.graph import Graph
from qroute.graph.labels import Indices, Labels
from qroute.graph.overlay.entries import Mask
from qroute.graph.overlay.proximity import Floats, Overlaps, find_overlaps, hash_rows, match_points
from qroute.graph.parts import NO_ID
from qroute.graph.points import in_space
from qroute.graph.references import matches
from qroute.graph.shapes import Shapes

MISSING = -2
"""The index of a node or id that the other graph lacks. It differs from `NO_ID`."""
RELATIVE_TOLERANCE = 0.1
"""As a fraction of the new graph's median edge length, since a plane has no known unit."""
MAX_TOLERANCE_METRES = 5.0
EXCERPT_TOLERANCE = 0.02
"""As a fraction of the usual one. An excerpt lacks the neighbours that would claim their own."""
MAX_MOVE_METRES, MAX_MOVE_TOLERANCES = 100.0, 20
"""How far a node may move and still be found by its label: geographic, and planar."""
MIN_COVERAGE = 0.9
"""An edge with less of its length matched is unmatched as well."""
MAX_PATH_SEARCH_NODES = 1000


class Arcs:
    """A graph's edges, followed by their reversals if it is undirected."""

    def __init__(self, graph: Graph) -> None:
        topology, self.graph = graph.topology, graph
        self.edges = np.tile(np.arange(graph.edge_count), 1 if graph.directed else 2)
        self.is_reversed = np.arange(len(self.edges)) >= graph.edge_count
        ends = topology.sources[self.edges], topology.targets[self.edges]
        self.tails, self.heads = np.where(self.is_reversed, ends[::-1], ends)
        has_ids = len(topology.id_indices)
        self.ids = topology.id_indices[self.edges] if has_ids else np.full(len(self.edges), NO_ID)

    @cached_property
    def shape_hashes(self) -> NDArray[np.uint64]:
        bends = self.graph.geometry and self.graph.geometry.bends
        if not bends:
            return np.zeros(len(self.edges), np.uint64)
        return bends.take(self.edges, self.is_reversed).fingerprints()

    @cached_property
    def node_points(self) -> Floats:
        """The 3D position of each node."""
        assert self.graph.geometry
        return in_space(self.graph.geometry.positions, self.graph.geometry.on_globe)

    @cached_property
    def tolerance(self) -> float:
        """The distance within which another map's street is the same as one of this map."""
        assert self.graph.geometry
        points = self.node_points
        lengths = np.linalg.norm(points[self.heads] - points[self.tails], axis=1)
        lengths = lengths[lengths > 0]
        tolerance = RELATIVE_TOLERANCE * float(np.median(lengths)) if len(lengths) else 1e-9
        return min(tolerance, MAX_TOLERANCE_METRES) if self.graph.geometry.on_globe else tolerance

    def get_tolerance(self, is_excerpt: bool) -> float:
        return self.tolerance * (EXCERPT_TOLERANCE if is_excerpt else 1)

    def get_shapes(self, arcs: Indices) -> Shapes:
        assert self.graph.geometry
        edges, is_reversed = self.edges[arcs], self.is_reversed[arcs]
        return self.graph.geometry.shapes(self.graph.topology, edges, is_reversed)

    def find_outgoing(self, node: int) -> Indices:
        order, tails = self._sorted_by_tail
        return order[slice(*tails.searchsorted(np.array([node, node + 1], tails.dtype)))]

    @cached_property
    def _sorted_by_tail(self) -> tuple[Indices, Indices]:
        order = self.tails.argsort(kind="stable")
        return order, self.tails[order]


@dataclass(frozen=True, eq=False)
class Correspondence:
    old: Arcs
    new: Arcs
    nodes: Indices
    """For each old node its new index, or `MISSING`."""
    ids: Indices
    """For each old arc the new index of its id, `NO_ID` or `MISSING`."""
    pairs: Overlaps
    """Of arc indices, sorted by the old. A split or merged edge has several rows."""
    is_excerpt: bool = False

    @cached_property
    def is_added_edge(self) -> Mask:
        """For each new edge, whether no old one corresponds to it."""
        return _mark_absent(self.new.edges[self.pairs.new], self.new.graph.edge_count)

    @cached_property
    def is_complete_edge(self) -> Mask:
        """For each old edge, whether the new graph has all of it, in some direction."""
        coverage = np.bincount(self.pairs.old, self.pairs.old_fractions, len(self.old.edges))
        return ~_mark_absent(self.old.edges[coverage >= MIN_COVERAGE], self.old.graph.edge_count)

    @property
    def are_ids_stable(self) -> bool:
        """Whether most matched edges keep their ids."""
        ids = self.ids[self.pairs.old]
        return bool(
            2 * ((ids >= 0) & (ids == self.new.ids[self.pairs.new])).sum() > (ids != NO_ID).sum()
        )

    def map_edges(self, old_edges: Indices) -> tuple[Indices, Indices]:
        """Return the new edges of `old_edges`, and for each the index into `old_edges`."""
        graph = self.old.graph
        arcs = old_edges if graph.directed else np.r_[old_edges, old_edges + graph.edge_count]
        rows, indices, _ = matches(self.pairs.old, arcs)
        return self.new.edges[self.pairs.new[rows]], indices % max(len(old_edges), 1)

    def map_arc(self, old_arc: int) -> Indices:
        return self.pairs.new[slice(*self.pairs.old.searchsorted([old_arc, old_arc + 1]))]


def are_comparable_maps(old: Graph, new: Graph) -> bool:
    return bool(old.geometry and new.geometry and old.geometry.on_globe == new.geometry.on_globe)


def match_graphs(old: Arcs, new: Arcs) -> Correspondence:
    """Match the nodes and arcs of `old` to those of `new`."""
    old_digest, new_digest = ((a.graph.geometry or a.graph.topology).digest for a in (old, new))
    if old_digest != new_digest:
        return _match_arcs(old, new, None)
    arcs, whole = np.arange(len(old.edges)), np.ones(len(old.edges))
    identity = Overlaps(arcs, arcs, whole, whole)
    return Correspondence(old, new, np.arange(old.graph.node_count), old.ids, identity)


def match_fragment(old: Arcs, current: Correspondence, *, is_excerpt: bool) -> Correspondence:
    """Match the graph of a fragment to the new graph of `current`.

    An excerpt is matched almost exactly, so that the entry of a deleted street does not move to
    its neighbour. Of an edge that is matched in part, only the added pieces count: the current
    graph has carried the others, and updates may have changed them since.
    """
    new, is_added = current.new, current.is_added_edge[current.new.edges]
    found = _match_arcs(old, new, is_added) if is_excerpt else match_graphs(old, new)
    is_kept = found.is_complete_edge[old.edges[found.pairs.old]] | is_added[found.pairs.new]
    return dataclasses.replace(found, pairs=found.pairs.take_rows(is_kept))


def _match_arcs(old: Arcs, new: Arcs, is_added: Mask | None) -> Correspondence:
    """Run the passes. `is_added` is given for an excerpt, and marks the arcs of added edges."""
    is_map, is_excerpt = are_comparable_maps(old.graph, new.graph), is_added is not None
    nodes = _match_labels(old.graph.labels, new.graph.labels)
    if is_map:
        nodes = _match_positions(old, new, nodes, is_excerpt)
    ids = np.append(_match_labels(old.graph.topology.ids, new.graph.topology.ids), NO_ID)[old.ids]

    matcher = _ArcMatcher(old, new, nodes, ids, is_excerpt)
    matcher.match_endpoints(by_id=True, by_shape=is_map)
    if is_map:
        matcher.match_endpoints(by_id=False, by_shape=True)
        matcher.match_endpoints(by_id=True, by_shape=False, candidates=ids != NO_ID)
    if is_added is not None:
        # A street that returns is added, or adjoins what is. That spares a search of the whole map.
        is_apart = _mark_absent(
            np.r_[new.tails[is_added], new.heads[is_added]], new.graph.node_count
        )
        matcher.is_new_free &= ~(is_apart[new.tails] & is_apart[new.heads])
    if is_map:
        matcher.match_geometry()
    matcher.match_paths()
    if is_added is not None:
        matcher.is_new_free &= is_added
    matcher.match_endpoints(by_id=False, by_shape=False)
    return Correspondence(old, new, nodes, ids, matcher.get_pairs(), is_excerpt)


def _match_labels(old: Labels, new: Labels) -> Indices:
    """Return the index in `new` of each label in `old`, or `MISSING`."""
    column = old.take(np.arange(len(old)))
    if isinstance(column, np.ndarray) and column.ndim == 1:
        found = new.find_all(column)
        return np.where(found < 0, MISSING, found)
    new_indices = {label: index for index, label in enumerate(new)}
    return np.array([new_indices.get(label, MISSING) for label in old], np.intp)


def _match_positions(old: Arcs, new: Arcs, by_label: Indices, is_excerpt: bool) -> Indices:
    """Correct the node mapping `by_label` where positions show that nodes were renumbered."""
    assert new.graph.geometry
    old_points, new_points, has_label = old.node_points, new.node_points, by_label >= 0
    moves = np.full(len(by_label), np.inf)
    moves[has_label] = np.linalg.norm(
        old_points[has_label] - new_points[by_label[has_label]], axis=1
    )
    moves[np.isnan(moves)] = 0  # without a position, the label is the only evidence
    nodes = np.where(moves == 0, by_label, MISSING)

    is_free = _mark_absent(nodes[nodes >= 0], len(new_points)) & ~np.isnan(new_points[:, 0])
    old_rest = np.flatnonzero((nodes < 0) & ~np.isnan(old_points[:, 0]))
    new_rest, tolerance = np.flatnonzero(is_free), new.get_tolerance(is_excerpt)
    old_near, new_near = match_points(old_points[old_rest], new_points[new_rest], tolerance)
    old_near, new_near = old_rest[old_near], new_rest[new_near]

    max_move = new.tolerance
    if not is_excerpt and (by_label[old_near] != new_near).sum() <= (moves <= max_move).sum():
        max_move = _get_max_move(new, moves[has_label])

    def assign_nodes(old_nodes: Indices, new_nodes: Indices) -> None:
        is_open = (nodes[old_nodes] < 0) & is_free[new_nodes]
        nodes[old_nodes[is_open]], is_free[new_nodes[is_open]] = new_nodes[is_open], False

    is_exact = (old_points[old_near] == new_points[new_near]).all(axis=1)
    assign_nodes(old_near[is_exact], new_near[is_exact])
    moved = np.flatnonzero(has_label & (moves <= max_move))
    assign_nodes(moved, by_label[moved])
    assign_nodes(old_near, new_near)
    return nodes


def _get_max_move(new: Arcs, moves: Floats) -> float:
    """Return how far a node may have moved, on a map that has not been renumbered."""
    if new.graph.geometry and new.graph.geometry.on_globe:
        return MAX_MOVE_METRES
    has_new_frame = len(moves) and np.median(moves) > new.tolerance  # another origin or unit
    return np.inf if has_new_frame else MAX_MOVE_TOLERANCES * new.tolerance


class _ArcMatcher:
    """Collects arc pairs. Each method is one pass over the arcs that are still free."""

    def __init__(
        self, old: Arcs, new: Arcs, nodes: Indices, ids: Indices, is_excerpt: bool
    ) -> None:
        self._is_excerpt = is_excerpt
        self._is_added_node = _mark_absent(nodes[nodes >= 0], new.graph.node_count)
        self._old, self._new, self._ids = old, new, ids
        self._tails, self._heads = nodes[old.tails], nodes[old.heads]
        self._has_endpoints = np.minimum(self._tails, self._heads) >= 0
        self.is_old_free, self.is_new_free = (np.ones(len(a.edges), bool) for a in (old, new))
        self._passes: list[Overlaps] = []

    def get_pairs(self) -> Overlaps:
        pairs = Overlaps._make(map(np.concatenate, zip(*self._passes, strict=True)))
        return pairs.take_rows(pairs.old.argsort(kind="stable"))

    def match_endpoints(
        self, *, by_id: bool, by_shape: bool, candidates: Mask | bool = True
    ) -> None:
        """Pair arcs with equal endpoints. Among parallel ones, the nth old is the nth new."""
        old, new = self._old, self._new
        is_mapped = ~self._is_added_node
        old_arcs = np.flatnonzero(self.is_old_free & self._has_endpoints & candidates)
        new_arcs = np.flatnonzero(self.is_new_free & is_mapped[new.tails] & is_mapped[new.heads])
        keys = [(self._tails, new.tails), (self._heads, new.heads)]
        keys += [(self._ids, new.ids)] if by_id else []
        keys += [(old.shape_hashes, new.shape_hashes)] if by_shape else []
        old_keys = _number_duplicates(hash_rows(*(column[old_arcs] for column, _ in keys)))
        new_keys = _number_duplicates(hash_rows(*(column[new_arcs] for _, column in keys)))
        _, old_rows, new_rows = np.intersect1d(old_keys, new_keys, True, return_indices=True)
        whole = np.ones(len(old_rows))
        self._add_pairs(Overlaps(old_arcs[old_rows], new_arcs[new_rows], whole, whole))

    def match_geometry(self) -> None:
        old, new = self._old, self._new
        assert new.graph.geometry
        old_arcs, new_arcs = np.flatnonzero(self.is_old_free), np.flatnonzero(self.is_new_free)
        shapes = old.get_shapes(old_arcs), new.get_shapes(new_arcs)
        found = find_overlaps(
            *shapes, new.graph.geometry.on_globe, new.get_tolerance(self._is_excerpt)
        )
        self._add_pairs(found._replace(old=old_arcs[found.old], new=new_arcs[found.new]))

    def match_paths(self) -> None:
        """Pair an arc with the path that new nodes have split it into, if that keeps its id."""
        new = self._new
        keeps_id = (self._ids >= 0) & np.isin(self._ids, new.ids[self.is_new_free])
        # A part of a split way may have another id. An excerpt cannot tell which nodes are new.
        is_added = self._is_added_node & (not self._is_excerpt)
        for arc in np.flatnonzero(self.is_old_free & self._has_endpoints & keeps_id).tolist():
            if len(path := self._find_path(arc, is_added)):
                weights = new.graph.weight().values[new.edges[path]]
                weights = weights if 0 < weights.sum() < np.inf else np.ones(len(path))
                old_arcs, whole = np.full(len(path), arc), np.ones(len(path))
                self._add_pairs(Overlaps(old_arcs, path, weights / weights.sum(), whole))

    def _find_path(self, old_arc: int, is_added: Mask) -> Indices:
        """Return the fewest free arcs between the endpoints of `old_arc` that keep its id."""
        new, id_index = self._new, self._ids[old_arc]
        source, target = self._tails.item(old_arc), self._heads.item(old_arc)
        paths, queue = {source: list[int]()}, deque([source])
        while queue and target not in paths and len(paths) < MAX_PATH_SEARCH_NODES:
            tail = queue.popleft()
            for arc in new.find_outgoing(tail).tolist():
                head = new.heads.item(arc)
                may_differ = is_added[head] or (is_added[tail] and head == target)
                is_piece = self.is_new_free[arc] and (new.ids[arc] == id_index or may_differ)
                if is_piece and head not in paths:
                    paths[head] = [*paths[tail], arc]
                    queue.append(head)
        path = np.array(paths.get(target, ()), np.intp)
        return path if id_index in new.ids[path] else path[:0]

    def _add_pairs(self, pairs: Overlaps) -> None:
        self.is_old_free[pairs.old] = self.is_new_free[pairs.new] = False
        self._passes.append(pairs)


def _number_duplicates(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Make `keys` distinct, by adding to each the number of equal keys before it."""
    order = keys.argsort(kind="stable")
    sorted_keys, ranks = keys[order], np.empty(len(keys), np.uint64)
    ranks[order] = np.arange(len(keys)) - sorted_keys.searchsorted(sorted_keys)
    return keys + ranks


def _mark_absent(indices: Indices, count: int) -> Mask:
    """Return a mask of the numbers below `count` that are not in `indices`."""
    is_absent = np.ones(count, bool)
    is_absent[indices] = False
    return is_absent
