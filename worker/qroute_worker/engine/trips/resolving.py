"""Resolves reported trips to paths along a graph's edges, or rejects each with a reason."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from qroute.errors import quoted
from qroute.graph import Graph, canonical
from qroute.graph.estimates import LEARNED
from qroute.graph.labels import Indices, Label, Labels
from qroute.graph.parts import NO_ID, Topology
from qroute.graph.shapes import offsets, ranges
from qroute.queries.trips import LabelCodes, Rejections, Trips
from qroute_worker.engine.context import Context
from qroute_worker.engine.matching.matcher import SECONDS_PER_POINT
from qroute_worker.engine.search_graph.builder import compute_turn_costs
from qroute_worker.engine.trips.tracing import ResolvedTrips, check_path_edge_count, match_traces
from qroute_worker.engine.weighting.resolution import get_graph_weighting
from qroute_worker.kernels.graph import NO_ARC
from qroute_worker.kernels.jit import Bools, Floats, Int32s, Int64s, UInt32s
from qroute_worker.kernels.travel_times.kalman_filter import MIN_FRACTION, TripPaths
from qroute_worker.kernels.travel_times.walks import (
    AMBIGUOUS,
    ANY,
    INACCESSIBLE,
    Streets,
    TripLists,
    Walks,
    resolve_trips,
)

TRIPS_PER_CALL = 5000
LABELS_PER_CHECKPOINT = 50_000
SECONDS_PER_STEP = 30e-9
_UNKNOWN = -2


class TripResolver:
    """Resolves one batch on a `graph` that has estimates. Closures do not apply."""

    def __init__(self, graph: Graph, trips: Trips, context: Context) -> None:
        assert graph.estimates
        self._graph, self._trips, self._context = graph, trips, context
        base_graph = graph.with_only(graph.estimates.given).reopened
        self._weighting = weighting = get_graph_weighting(base_graph, None, context)
        self._turn_costs = compute_turn_costs(weighting.model.graph, weighting.turns, LEARNED)
        self._counts = {name: np.diff(first) for name, first in trips.first.items()}
        self.rejections = self._find_malformed_trips() | trips.rejections

    def resolve_paths(self, weights: Floats, accuracy: float | None) -> TripPaths:
        """Return the paths under the learned `weights`. A trip in `rejections` has no edges.

        Raises:
            LimitExceeded: The paths have too many edges.
        """
        trips, runtime = self._trips, self._context.runtime
        steps = len(trips.nodes.codes) + len(trips.edges.codes)
        runtime.check_estimate(SECONDS_PER_STEP * steps + SECONDS_PER_POINT * len(trips.points))
        found = list(self._walk_trips(weights))
        if len(traces := self._select_unrejected(self._counts["points"] > 0)):
            matched = match_traces(
                trips, traces, accuracy, self._weighting, self._turn_costs, self._context
            )
            found.append(matched.reject_inaccessible(weights))

        counts, turns = np.zeros(len(trips), np.intp), np.zeros(len(trips))
        for each in found:
            counts[each.trips], turns[each.trips] = each.counts, each.turns
            self.rejections |= each.rejections
        first = offsets(counts)
        check_path_edge_count(first[-1])
        edges = np.empty(first[-1], np.int32)
        fractions = np.ones(len(edges) * any(len(each.fractions) for each in found))
        for each in found:
            begin, end = each.trips[0], each.trips[-1] + 1
            edge_range = slice(first[begin], first[end])
            is_selected: slice | Bools = slice(None)
            if len(each.edges) < first[end] - first[begin]:  # Traces and other trips interleave.
                is_selected = np.isin(np.arange(begin, end), each.trips).repeat(counts[begin:end])
            edges[edge_range][is_selected] = each.edges
            if len(each.fractions):
                fractions[edge_range][is_selected] = each.fractions
        fractions[fractions < MIN_FRACTION] = 0
        return TripPaths(first, edges, fractions, turns, trips.hours.astype(np.intp))

    def _select_unrejected(self, is_selected: Bools) -> Int64s:
        is_selected[list(self.rejections)] = False
        return np.flatnonzero(is_selected)

    def _find_malformed_trips(self) -> Rejections:
        nodes, ids, points, fractions = self._counts.values()
        has_blank = np.zeros(len(nodes), bool)
        if None in (labels := self._trips.edges.labels or ()):
            owners, _ = self._find_owners("edges", self._trips.edges.codes == labels.index(None))
            has_blank[owners] = True
        checks = {
            "it has no nodes, edges or points": nodes + ids + points == 0,
            "it has points beside nodes or edges": (points > 0) & (nodes + ids > 0),
            "it has one fix, and a trace needs two": points == 1,
            "it needs one edge fewer than nodes": (nodes > 0) & (ids > 0) & (ids != nodes - 1),
            "it needs one share fewer than nodes": (fractions > 0) & (fractions != nodes - 1),
            "one of its edges has no id, so give its nodes too": has_blank & (nodes == 0),
        }
        found, trips = (each.tolist() for each in np.nonzero([*checks.values()]))
        return dict(zip(trips, map([*checks].__getitem__, found), strict=True))

    def _find_owners(self, name: str, is_chosen: Bools) -> tuple[Indices, Indices]:
        """Return the trips with a chosen item in the list `name`, and each one's first."""
        if not len(indices := is_chosen.nonzero()[0]):
            return indices, indices
        owners = self._trips.first[name].searchsorted(indices, "right") - 1
        owners, firsts = np.unique(owners, return_index=True)
        return owners, indices[firsts]

    def _walk_trips(self, weights: Floats) -> Iterator[ResolvedTrips]:
        trips, topology = self._trips, self._graph.topology
        checkpoint = self._context.runtime.checkpoint
        nodes = _find_indices(trips.nodes, topology.labels, checkpoint)
        ids = _find_indices(trips.edges, topology.ids, checkpoint)
        for trip_index, position in zip(*self._find_owners("nodes", nodes < 0), strict=True):
            checkpoint()
            self.rejections.setdefault(
                int(trip_index), str(topology.labels.unknown(trips.nodes(position)))
            )
        for trip_index, position in zip(*self._find_owners("edges", ids == _UNKNOWN), strict=True):
            checkpoint()
            reason = f"the graph has no edge with the id {quoted(trips.edges(position))}"
            self.rejections.setdefault(int(trip_index), reason)
        if not len(pending := self._select_unrejected(self._counts["points"] == 0)):
            return

        graph, key = self._weighting.model.graph, ("id index", self._weighting.search_graph_key)
        id_index = self._context.get_artifact(key, lambda: _build_id_index(topology, graph.edge))
        streets = Streets(graph, weights, self._turn_costs, *id_index, topology.directed)
        lists = TripLists(trips.first["nodes"], nodes, trips.first["edges"], ids)
        longest = int(max(self._counts["nodes"].max(), self._counts["edges"].max()))
        walks, edge_count = Walks.allocate_buffers(longest, len(graph.head)), 0
        while len(pending):
            checkpoint()
            counts, steps, turns, edges = resolve_trips(
                streets, lists, pending[:TRIPS_PER_CALL], walks
            )
            if not len(counts):
                continue
            chunk, pending = pending[: len(counts)], pending[len(counts) :]
            check_path_edge_count(edge_count := edge_count + len(edges))
            bad = zip(*(each[counts < 0].tolist() for each in (chunk, counts, steps)), strict=True)
            rejections = {
                trip: self._describe_error(trip, error, step) for trip, error, step in bad
            }
            counts = counts.clip(0)
            yield ResolvedTrips(
                chunk, counts, edges, self._get_fractions(chunk, counts), turns, rejections
            )

    def _get_fractions(self, chunk: Indices, counts: Indices) -> Floats:
        own = np.minimum(self._counts["shares"][chunk], counts)
        fractions = np.ones(counts.sum() if own.any() else 0)
        given = self._trips.shares[ranges(self._trips.first["shares"][chunk], own)]
        fractions[ranges(offsets(counts)[:-1], own)] = given
        return fractions

    def _describe_error(self, trip: int, error: int, step: int) -> str:
        trips, id_ = self._trips, None
        if error == AMBIGUOUS:
            return "its edge ids fit more than one way, so give its nodes"
        if self._counts["edges"][trip]:
            id_ = trips.edges(trips.first["edges"][trip] + step)
        edge = "" if id_ is None else f" with the id {quoted(id_)}"
        if self._counts["nodes"][trip]:
            u, v = (trips.nodes(trips.first["nodes"][trip] + step + end) for end in (0, 1))
            edge = f" {canonical.edge_name(u, v, self._graph.directed)}{edge}"
        if error == INACCESSIBLE:
            return f"the edge{edge} is barred"
        if self._counts["nodes"][trip]:
            return f"it has a gap: the graph has no edge{edge}"
        before = quoted(trips.edges(trips.first["edges"][trip] + step - 1))
        return f"it has a gap: the edge{edge} does not follow {before}"


class _IdIndex(NamedTuple):
    """The fields of `Streets` that find edges by id."""

    id_of: Int32s
    first: Int64s
    nodes: UInt32s
    sole_arc: Int32s

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def _build_id_index(topology: Topology, arc_edges: Int32s) -> _IdIndex:
    ids = topology.id_indices
    edges = np.flatnonzero(ids != NO_ID)
    ends = [topology.sources] if topology.directed else [topology.sources, topology.targets]
    keys = np.unique([ids[edges].astype(np.int64) << 32 | end[edges] for end in ends])
    first = offsets(np.bincount(keys >> 32, None, len(topology.ids)))
    arc_ids = ids[arc_edges] if len(ids) else ids
    sole_arc = np.full(len(topology.ids) + 1, NO_ARC, np.int32)  # The last item is for `NO_ID`.
    sole_arc[arc_ids] = np.arange(len(arc_ids))
    sole_arc[:-1][np.bincount(arc_ids + 1, None, len(sole_arc))[1:] > 1] = NO_ARC
    return _IdIndex(ids, first, keys.astype(np.uint32), sole_arc)


def _find_indices(column: LabelCodes, labels: Labels, checkpoint: Callable[[], None]) -> Int64s:
    """Return each item of `column` as an index of `labels`: or `_UNKNOWN`, or `ANY` for None."""
    if column.labels is None:
        numbers = labels.find_all(column.codes)
        numbers[numbers < 0] = _UNKNOWN
        return numbers.astype(np.intp, copy=False)
    table: list[int] = []
    for chunk in itertools.batched(column.labels, LABELS_PER_CHECKPOINT, strict=False):
        checkpoint()
        table += [ANY if each is None else _find_index(each, labels) for each in chunk]
    return np.array(table, np.intp)[column.codes]


def _find_index(label: Label, labels: Labels) -> int:
    return number if (number := labels.find(label)) >= 0 else _UNKNOWN
