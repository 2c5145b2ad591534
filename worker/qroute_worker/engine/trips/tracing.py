"""Map-matches the GPS traces of a batch of trips."""

import hashlib
import math
from typing import NamedTuple

import numpy as np

from qroute.errors import InvalidRequest, NoRoute, UnknownNode
from qroute.graph.labels import Indices
from qroute.graph.shapes import offsets
from qroute.queries.trips import MAX_STEPS, Rejections, Trips, check_batch_size
from qroute_worker.engine.context import Context
from qroute_worker.engine.matching.matcher import check_points, get_matcher
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.jit import Floats


def check_path_edge_count(edge_count: int) -> None:
    """Raise `LimitExceeded` if the paths of a batch have more edges than a batch may list."""
    check_batch_size(edge_count, MAX_STEPS, "edges on the paths of its trips")


class ResolvedTrips(NamedTuple):
    """The paths of some `trips`, whose indices are sorted."""

    trips: Indices
    counts: Indices
    edges: Indices
    fractions: Floats
    """Empty if all edges are whole."""
    turns: Floats
    rejections: Rejections

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self[:-1]) + 200 * len(self.rejections)

    def reject_inaccessible(self, weights: Floats) -> ResolvedTrips:
        """Traces are matched by the base weight, but more edges may be infinite in `weights`."""
        is_inaccessible, is_rejected = (weights == math.inf)[self.edges], self.counts > 0
        if not is_inaccessible.any():
            return self
        starts = offsets(self.counts)[:-1][is_rejected]
        is_rejected[is_rejected] = np.logical_or.reduceat(is_inaccessible, starts)
        is_kept = (~is_rejected).repeat(self.counts)
        rejections = dict.fromkeys(
            self.trips[is_rejected].tolist(), "it takes an edge that is barred"
        )
        counts, turns = self.counts * ~is_rejected, self.turns * ~is_rejected
        edges, fractions = self.edges[is_kept], self.fractions[is_kept]
        return ResolvedTrips(
            self.trips, counts, edges, fractions, turns, self.rejections | rejections
        )


def match_traces(
    trips: Trips,
    traces: Indices,
    accuracy: float | None,
    weighting: Weighting,
    turn_costs: Floats,
    context: Context,
) -> ResolvedTrips:
    """Return the paths of the `trips` at the indices `traces`. `turn_costs` is by turn type.

    The result is cached, since a batch runs again whenever its name has moved in the meantime.
    """
    digest, first, runtime = hashlib.sha256(), trips.first["points"], context.runtime
    for column in (trips.points, first, traces):
        digest.update(column.data)

    def match_all_traces() -> ResolvedTrips:
        counts = np.zeros(len(traces), np.intp)
        turns = np.zeros(len(traces))
        rejections = Rejections()
        edges, fractions, edge_count = [np.empty(0, np.int32)], [np.empty(0)], 0
        for index, trip in enumerate(traces.tolist()):
            runtime.report_progress(index, len(traces))
            points = trips.points[first[trip] : first[trip + 1]]
            try:
                check_points(context.graph, points)
                matched = get_matcher(weighting, context).match_trace(
                    points, accuracy, context.radius, runtime.checkpoint
                )
            except (NoRoute, UnknownNode, InvalidRequest) as error:
                rejections[trip] = str(error)
                continue
            check_path_edge_count(edge_count := edge_count + len(matched.arcs))
            edges.append(weighting.model.graph.edge[matched.arcs])
            fractions.append(np.abs(matched.ends - matched.begins))
            paid = turn_costs[matched.turns]
            counts[index], turns[index] = len(paid), paid[paid < math.inf].sum()
        return ResolvedTrips(
            traces, counts, np.concatenate(edges), np.concatenate(fractions), turns, rejections
        )

    geometry = context.graph.geometry and context.graph.geometry.digest
    key = "matched traces", digest.digest(), weighting.digest, geometry, accuracy, context.radius
    return context.get_artifact(key, match_all_traces)
