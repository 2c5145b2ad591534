"""Matches GPS traces to the edges of a graph, under one weighting."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from qroute.errors import InvalidRequest, LimitExceeded, NoRoute
from qroute.graph import Graph
from qroute.graph.labels import Indices
from qroute.graph.pointing import geometry_for
from qroute.graph.points import rows_of
from qroute.queries import MatchQuery, RouteAnswer
from qroute.routes import END, Path
from qroute_worker.engine.assembly.routes import assemble_path
from qroute_worker.engine.context import Context
from qroute_worker.engine.matching.traces import (
    OUTLIER_PENALTY,
    TraceBuilder,
    compute_median,
    row_to_point,
)
from qroute_worker.engine.snapping.snapper import Snapper
from qroute_worker.engine.snapping.spatial_index import get_spatial_index, get_spatial_index_key
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.cost_model import compute_arc_costs
from qroute_worker.kernels.graph import U_TURN
from qroute_worker.kernels.jit import Floats, Int32s
from qroute_worker.kernels.matching.candidates import LINES_PER_POINT
from qroute_worker.kernels.matching.state import (
    MAX_CANDIDATES,
    MAX_LENGTH,
    MAX_OUTLIERS,
    NONE,
    RING_SIZE,
    Candidates,
    Roads,
    Steps,
    Trace,
    Workspace,
    compact_steps,
)
from qroute_worker.kernels.matching.viterbi import advance_matching
from qroute_worker.kernels.spatial.snapping import grade_lines

DEFAULT_ACCURACY = 10.0
"""In metres. On a plane, it is a tenth of the median edge."""
SECONDS_PER_POINT = 20e-6
WIDE_BEAM = 200.0
MAX_EDGES, MAX_EDGES_PER_POINT = 1_000_000, 5
"""A matched route may have the first number of edges, plus the second for each GPS point."""
MAX_INITIAL_STEPS = 100_000


class MatchedRoute(NamedTuple):
    """The steps of a route, with the fractions of their edges at which they begin and end."""

    origin: int
    """The node that the first arc leaves, or at which a route with none stays."""
    arcs: Indices
    begins: Floats
    ends: Floats
    turns: Indices
    """The type of the turn into each."""
    via: list[int]
    """The steps that begin with a U-turn within an edge."""
    snaps: Floats
    """Of the first point, of those U-turns, and of the last point."""


class Matcher:
    def __init__(self, trace_builder: TraceBuilder, roads: Roads) -> None:
        self._trace_builder, self._roads = trace_builder, roads
        self._workspaces: deque[tuple[Workspace, Int32s]] = deque(maxlen=2)

    @property
    def nbytes(self) -> int:
        return (
            2 * self._roads.lengths.nbytes
            + self._trace_builder.nbytes
            + 64 * len(self._roads.turns)
        )

    def match_trace(
        self, points: Floats, accuracy: float | None, radius: float, checkpoint: Callable[[], None]
    ) -> MatchedRoute:
        """`points` has two rows or more, as `rows_of` gives them.

        Raises:
            NoRoute, UnknownNode, LimitExceeded
        """
        try:
            workspace, grades = self._workspaces.pop()
        except IndexError:
            workspace = Workspace.allocate_arrays(len(self._roads.turns))
            grades = self._trace_builder.copy_grades()
        try:
            kept, snaps, trace = self._trace_builder.build_trace(
                points, accuracy, radius, grades, checkpoint
            )
            last, steps = self._find_best_steps(trace, len(points), workspace, checkpoint)
            if steps is None:  # A tunnel may have scored better for a long distance.
                last, steps = self._find_best_steps(
                    trace._replace(beam=WIDE_BEAM), len(points), workspace, checkpoint
                )
            if steps is None:
                point = row_to_point(points[kept[last]])
                is_far = trace.lines[LINES_PER_POINT * last] < 0
                cause = ": no edge is near it" if is_far else ""
                raise NoRoute(f"no plausible route passes fix {kept[last]}, {point!r}{cause}")
            return self._convert_steps(workspace, last, steps, snaps, points[kept])
        finally:
            self._workspaces.append((workspace, grades))

    def _find_best_steps(
        self, trace: Trace, point_count: int, workspace: Workspace, checkpoint: Callable[[], None]
    ) -> tuple[int, Steps | None]:
        """Return the best final candidate and its steps; or an unreachable point and None."""
        count, point, last_matched, size = len(trace.outlier_penalties), 0, -1, 1
        steps = Steps.allocate_arrays(min(40 * count, MAX_INITIAL_STEPS) + 8 * MAX_CANDIDATES)
        while point < count and point - last_matched <= MAX_OUTLIERS + 1:
            checkpoint()
            point, last_matched, size = advance_matching(
                self._roads, trace, point, last_matched, workspace, steps, size
            )
            if size < 0:
                full_size, size = -size, _drop_dead_steps(steps, -size, workspace.candidates, point)
                _check_edge_count(size - 1, point_count)
                if 2 * size > full_size:
                    steps = steps.grow_buffers(size)

        min_score, best, candidates = math.inf, NONE, workspace.candidates
        for outlier_count in range(1 + (count > 3) if point == count else 0):
            ring = (count - 1 - outlier_count) % RING_SIZE
            scores = candidates.score[MAX_CANDIDATES * ring :][: candidates.sizes[ring]]
            if (
                score := scores.min(initial=math.inf) + outlier_count * OUTLIER_PENALTY
            ) < min_score:
                min_score, best = score, MAX_CANDIDATES * ring + int(scores.argmin())
        if best == NONE:
            return min(last_matched + 1, count - 1), None
        if 3 * candidates.outlier_count[best] > count + 1:
            return candidates.first_outlier.item(best), None
        size = compact_steps(steps, size, candidates.step[best : best + 1])
        _check_edge_count(size - 1, point_count)
        columns: list[Any] = [column[1:size] for column in steps]
        return best, Steps(*columns)

    def _convert_steps(
        self, workspace: Workspace, last: int, steps: Steps, snaps: Floats, points: Floats
    ) -> MatchedRoute:
        arcs, _, is_flipped, slots, begins = steps
        ends = np.append(1 - begins[1:], workspace.candidates.fraction[last])
        turns = np.where(slots == NONE, self._roads.graph.get_turns(arcs), U_TURN)
        turns[0] = 0
        waypoint_slots = [*slots[slots != NONE].tolist(), workspace.candidates.slot.item(last)]
        # It may end at a node.
        graph, kept_steps = (
            self._roads.graph,
            slice(len(arcs) - (ends[-1] == 0)),
        )
        origin = int(graph.get_nodes(graph.tail[arcs[0]]))
        begins, ends = (np.where(is_flipped, 1 - each, each)[kept_steps] for each in (begins, ends))
        via = (np.flatnonzero(slots[1:] != NONE) + 1).tolist()
        indices = np.array(waypoint_slots)
        snaps = np.concatenate([snaps[indices, 1:], points[indices // LINES_PER_POINT, :2]], axis=1)
        return MatchedRoute(origin, arcs[kept_steps], begins, ends, turns[kept_steps], via, snaps)


def get_matcher(weighting: Weighting, context: Context) -> Matcher:
    index_key = get_spatial_index_key(context.graph)
    return context.get_artifact(
        ("matcher", index_key, weighting.digest),
        lambda: _build_matcher(weighting, context),
        [index_key, weighting.search_graph_key],
        is_cached=weighting.base is None,
    )


def _build_matcher(weighting: Weighting, context: Context) -> Matcher:
    geometry, model = context.graph.geometry, weighting.model
    assert geometry
    index, weights = get_spatial_index(context), weighting.compute_edge_costs()
    grades = grade_lines(np.zeros(len(weights), bool), weights, *index.edges.lines[:2])

    lengths = geometry.lengths(context.graph.topology)
    is_ordinary = (lengths > 0) & (weights > 0) & (weights < math.inf)
    with np.errstate(over="ignore"):
        ratio = (
            compute_median(lengths[is_ordinary] / weights[is_ordinary])
            if is_ordinary.any()
            else 1.0
        )
        ratio = min(max(ratio, 1e-300), 1e300)
        estimates = np.where(weights < math.inf, np.minimum(ratio * weights, MAX_LENGTH), 0)
    lengths = np.where(np.isnan(lengths), estimates, lengths)
    accuracy = compute_median(lengths[is_ordinary]) / 10 if is_ordinary.any() else 1.0

    allows_u_turns = bool(
        weighting.get_turn_costs()[U_TURN] < math.inf and not model.restricts_u_turns
    )
    roads = Roads(
        model.graph,
        index.line_edges,
        compute_arc_costs(model, True),
        weights,
        lengths,
        ratio,
        allows_u_turns,
    )
    return Matcher(
        TraceBuilder(Snapper(index, grades), DEFAULT_ACCURACY if geometry.on_globe else accuracy),
        roads,
    )


def match_route(query: MatchQuery, weighting: Weighting, context: Context) -> RouteAnswer:
    """Raises `InvalidRequest` if the cost overflows, or whatever `Matcher.match_trace` raises."""
    graph, model, points = context.graph, weighting.model, rows_of(query.points)
    context.runtime.check_estimate(SECONDS_PER_POINT * len(points))
    check_points(graph, points)
    matched = get_matcher(weighting, context).match_trace(
        points, query.accuracy, query.radius, context.runtime.checkpoint
    )
    origin, arcs, begins, ends, turns, via, snaps = matched
    nodes = np.append(origin, model.graph.get_nodes(model.graph.head[arcs]))
    edges = model.graph.edge[arcs]
    check_shape_size(graph, edges, len(points))
    with np.errstate(over="ignore"):
        costs = (
            np.abs(ends - begins) * model.edge_weights[edges] + weighting.get_turn_costs()[turns]
        )
    if (cost := sum(costs[::-1].data, 0.0)) == math.inf:
        raise InvalidRequest(
            "the cost of the matched route overflows a float; scale the weights down"
        )
    steps = np.flatnonzero((begins > 0) | (ends < 1) | (turns > 0))
    turn_costs = model.turn_costs.reshape(-1, model.weight_count)[turns[steps]]
    path = Path(
        nodes,
        np.append(edges, END),
        cost,
        np.column_stack([steps, begins[steps], ends[steps], turn_costs]),
    )
    return assemble_path(path, via, snaps, weighting, graph)


def _drop_dead_steps(steps: Steps, size: int, candidates: Candidates, next_point: int) -> int:
    """Keep only the steps of candidates that `next_point` can extend. Return the new `size`."""
    is_live = np.zeros((RING_SIZE, MAX_CANDIDATES), bool)
    for point in range(max(next_point - RING_SIZE + 1, 0), next_point):
        is_live[point % RING_SIZE, : candidates.sizes[point % RING_SIZE]] = True
    live_guesses = np.flatnonzero(is_live.ravel() & (candidates.score < math.inf))
    leaves = candidates.step[live_guesses]
    size = compact_steps(steps, size, leaves)
    candidates.step[live_guesses] = leaves
    return size


def _check_edge_count(edge_count: int, point_count: int) -> None:
    _check_route_size(edge_count, "edges", MAX_EDGES, MAX_EDGES_PER_POINT, point_count)


def check_shape_size(graph: Graph, edges: Indices, point_count: int) -> None:
    """Raise `LimitExceeded` if the geometry of `edges` is too large for a result.

    Each edge counts its two ends and its shape points, so the limit is twice that on edges.
    """
    size = 2 * len(edges)
    if graph.geometry and (shapes := graph.geometry.bends):
        size += int((shapes.first[edges + 1] - shapes.first[edges]).sum())
    _check_route_size(size, "shape points", 2 * MAX_EDGES, 2 * MAX_EDGES_PER_POINT, point_count)


def _check_route_size(size: int, unit: str, base: int, per_point: int, point_count: int) -> None:
    if size > (limit := base + per_point * point_count):
        raise LimitExceeded(
            f"the route of a trace with {point_count:,} fixes exceeds the limit of {limit:,} "
            f"{unit} ({base:,}, plus {per_point} per fix); split the trace"
        )


def check_points(graph: Graph, points: Floats) -> None:
    """Raise `InvalidRequest` if `graph` has no positions for this kind of `points`."""
    for on_globe in {points[:, 2].min(), points[:, 2].max()}:
        geometry_for(graph, bool(on_globe))
