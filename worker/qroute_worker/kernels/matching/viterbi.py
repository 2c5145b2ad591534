"""The most likely route of a GPS trace, by the Viterbi algorithm on a hidden Markov model.

A *candidate* puts a GPS point on a nearby arc. Its score, a negative log-likelihood, adds the
squared error of each point, the length of the route so far, and a penalty for each U-turn and for
each point that is skipped as an outlier. That is linear in the length, so one search from all
candidates of the last few points finds the best path to each candidate of the next.
"""

import math
from typing import Any

import numpy as np

from qroute_worker.kernels.graph import SearchGraph, count_vertices, find_arc, get_node, get_vertex
from qroute_worker.kernels.heap import pop_min, push_vertex
from qroute_worker.kernels.jit import ONE, inline, noalloc_kernel
from qroute_worker.kernels.matching.candidates import LINES_PER_POINT
from qroute_worker.kernels.matching.state import (
    MAX_CANDIDATES,
    MAX_LENGTH,
    MAX_OUTLIERS,
    NONE,
    RING_SIZE,
    ArcSearch,
    Candidates,
    Roads,
    Steps,
    Trace,
    Workspace,
)

U_TURN_PENALTY = 4.0
WORK_PER_CALL = 500_000


@inline
def _get_distance(trace: Trace, i: int, j: int) -> float:
    square = 0.0
    for axis in range(3):
        square += (trace.space[3 * i + axis] - trace.space[3 * j + axis]) ** 2
    return math.sqrt(square)


@inline
def _score_emission(trace: Trace, slot: Any) -> Any:
    """Return the negative log-likelihood of the distance from a point to its snap in `slot`."""
    return (trace.snaps[4 * slot + 3] / trace.noise) ** 2 / 2


@inline
def _score_arc(roads: Roads, trace: Trace, arc: Any, weight_ratio: float) -> Any:
    """Return what all of `arc` adds to a score. `weight_ratio` blends its length and weight."""
    edge = roads.graph.edge[arc]
    by_weight = min(roads.length_per_weight * roads.weights[edge], MAX_LENGTH)
    return (
        roads.lengths[edge] + weight_ratio * (by_weight - roads.lengths[edge])
    ) / trace.length_scale


@inline
def _list_candidates(roads: Roads, trace: Trace, point: int, candidates: Candidates) -> int:
    graph, line_edges, first = roads.graph, roads.line_edges, MAX_CANDIDATES * (point % RING_SIZE)
    index = first
    for slot in range(LINES_PER_POINT * point, LINES_PER_POINT * (point + 1)):
        line = trace.lines[slot]
        for line_edge in range(
            line_edges.first[line], line_edges.first[line + 1] if line >= 0 else 0
        ):
            tail, is_flipped = line_edges.tail[line_edge], 1 - line_edges.end[line_edge]
            is_open = roads.weights[line_edges.edge[line_edge]] < math.inf
            for i in range(count_vertices(graph, tail)):
                arc = find_arc(graph, get_vertex(graph, tail, i), line_edges.edge[line_edge])
                if is_open and roads.turns[arc] < math.inf and index < first + MAX_CANDIDATES:
                    fraction = trace.snaps[4 * slot]
                    candidates.fraction[index] = (
                        1 - fraction if line_edges.is_reversed[line_edge] ^ is_flipped else fraction
                    )
                    candidates.arc[index] = arc
                    candidates.is_flipped[index] = is_flipped
                    candidates.slot[index] = slot
                    candidates.score[index], candidates.step[index] = math.inf, NONE
                    index += 1
    return index


@noalloc_kernel
def _relax_turns(
    roads: Roads,
    trace: Trace,
    search: ArcSearch,
    size: int,
    arc: int,
    before: int,
    score: float,
    slack: float,
    weight_ratio: float,
) -> int:
    """Relax the arcs that can follow `arc`. Return the heap's new `size`."""
    graph, heap_size = roads.graph, np.uint64(size)
    vertex, origin = graph.head[arc], get_node(graph, graph.tail[arc])
    for next_arc in range(
        graph.first_out[vertex], graph.first_out[vertex + 1] if slack >= 0 else 0
    ):
        if roads.turns[next_arc] + roads.weights[graph.edge[next_arc]] == math.inf:
            continue
        new_score = (
            score
            + weight_ratio
            * min(roads.length_per_weight * roads.turns[next_arc], MAX_LENGTH)
            / trace.length_scale
        )
        new_score += U_TURN_PENALTY * (
            get_node(graph, graph.head[next_arc]) == origin != get_node(graph, vertex)
        )
        if search.seen[next_arc] != search.generation[0] or new_score < search.score[next_arc]:
            search.seen[next_arc], search.score[next_arc] = search.generation[0], new_score
            search.slack[next_arc] = slack
            search.before[next_arc] = before
            search.step[next_arc] = NONE
            heap_size = push_vertex(search.heap, heap_size, next_arc, new_score)
    return int(np.int64(heap_size))


@noalloc_kernel
def _score_candidates(
    roads: Roads, trace: Trace, point: int, end: int, workspace: Workspace
) -> int:
    """Find the best path to each candidate of `point`, up to `end`. Return the arcs searched."""
    candidates, search = workspace
    first = MAX_CANDIDATES * (point % RING_SIZE)
    noise = trace.noise
    search.generation[0] += 1
    # Close points are connected by the shortest path, and distant ones by the cheapest.
    weight_ratio = min(
        max(_get_distance(trace, max(point - 1, 0), point) / (20 * noise) - 0.5, 0.05), 1.0
    )
    size, penalty, best, pending_count = 0, 0.0, math.inf, 0
    for earlier in range(point - 1, max(point - MAX_OUTLIERS - 2, -1), -1):
        max_length = 2 * _get_distance(trace, earlier, point) + trace.spacing + 20 * noise
        oldest = MAX_CANDIDATES * (earlier % RING_SIZE)
        for old in range(oldest, oldest + candidates.sizes[earlier % RING_SIZE]):
            arc = candidates.arc[old]
            fraction = candidates.fraction[old]
            score = candidates.score[old] + penalty
            if score == math.inf:
                continue
            arc_score = _score_arc(roads, trace, arc, weight_ratio)
            length = roads.lengths[roads.graph.edge[arc]]
            for new in range(first, end):
                if (
                    candidates.arc[new] == arc
                    and candidates.is_flipped[new] == candidates.is_flipped[old]
                ):
                    # A point slightly behind the last is noise: the vehicle has not moved.
                    ahead = candidates.fraction[new] - fraction
                    back = max(-ahead, 0.0) * length / noise
                    new_score = score + max(ahead, 0.0) * arc_score + back * back / 4
                    if (
                        back < 5
                        and ahead * length <= max_length
                        and new_score < candidates.score[new]
                    ):
                        candidates.score[new], candidates.step[new] = new_score, old
                        best = min(best, new_score + _score_emission(trace, candidates.slot[new]))
            score, slack = score + (1 - fraction) * arc_score, max_length - (1 - fraction) * length
            size = _relax_turns(roads, trace, search, size, arc, ~old, score, slack, weight_ratio)
        penalty += trace.outlier_penalties[earlier]

    for new in range(first, end):
        pending_count += search.is_target[candidates.arc[new]] != search.generation[0]
        search.is_target[candidates.arc[new]] = search.generation[0]
    searched = 0
    while size and pending_count and search.heap.keys[1] < best + trace.beam:
        arc, searched = search.heap.vertices[1], searched + 1
        size = int(np.int64(pop_min(search.heap, np.uint64(size))))
        arc_score = _score_arc(roads, trace, arc, weight_ratio)
        length = roads.lengths[roads.graph.edge[arc]]
        score, slack = search.score[arc], search.slack[arc]
        if search.is_target[arc] == search.generation[0]:
            pending_count -= 1
            for new in range(first, end):
                new_score = score + candidates.fraction[new] * arc_score
                is_plausible = candidates.fraction[new] * length <= slack
                if (
                    candidates.arc[new] == arc
                    and is_plausible
                    and new_score < candidates.score[new]
                ):
                    candidates.score[new], candidates.step[new] = new_score, NONE
                    best = min(best, new_score + _score_emission(trace, candidates.slot[new]))
        size = _relax_turns(
            roads, trace, search, size, arc, arc, score + arc_score, slack - length, weight_ratio
        )
    for position in range(ONE, np.uint64(size) + ONE):
        search.heap.positions[search.heap.vertices[position]] = 0
    return searched


@inline
def _get_direction(graph: SearchGraph, candidates: Candidates, index: int) -> Any:
    return get_node(graph, graph.head[candidates.arc[index]]), candidates.is_flipped[index]


@noalloc_kernel
def _record_steps(
    trace: Trace, point: int, end: int, workspace: Workspace, steps: Steps, size: int
) -> int:
    """Add the emission scores, and the steps to good candidates. Return the new `size`, or 0."""
    (candidates, search), first, best = workspace, MAX_CANDIDATES * (point % RING_SIZE), math.inf
    for new in range(first, end):
        candidates.score[new] += _score_emission(trace, candidates.slot[new])
        best = min(best, candidates.score[new])
    for new in range(first, end):
        if not candidates.score[new] < best + trace.beam:
            candidates.score[new] = math.inf
            continue
        old = candidates.step[new]
        if old == NONE:
            count, parent, old = 1, NONE, search.before[candidates.arc[new]]
            while old >= 0:
                parent = search.step[old] if parent == NONE else parent
                count, old = count + (parent == NONE), search.before[old]
            if size + count > len(steps.arc):
                return 0
            old, arc = ~old, candidates.arc[new]
            for index in range(size + count - 1, size - 1, -1):
                steps.arc[index], steps.parent[index], steps.is_flipped[index] = arc, index - 1, 0
                if index < size + count - 1:
                    search.step[arc] = index
                steps.slot[index], steps.begin[index], arc = NONE, 0.0, search.before[arc]
            steps.parent[size] = candidates.step[old] if parent == NONE else parent
            size = size + count
            steps.is_flipped[size - 1], candidates.step[new] = candidates.is_flipped[new], size - 1
        else:
            candidates.step[new] = candidates.step[old]
            if candidates.fraction[old] > candidates.fraction[new]:
                candidates.fraction[new] = candidates.fraction[old]
                candidates.slot[new] = candidates.slot[old]
        outlier_count = (point - 1 - old // MAX_CANDIDATES) % RING_SIZE
        candidates.outlier_count[new] = candidates.outlier_count[old] + outlier_count
        candidates.first_outlier[new] = (
            candidates.first_outlier[old]
            if candidates.outlier_count[old]
            else point - outlier_count
        )
    return size


@noalloc_kernel
def _add_starts_and_u_turns(
    roads: Roads,
    trace: Trace,
    point: int,
    end: int,
    candidates: Candidates,
    steps: Steps,
    size: int,
) -> int:
    """Let routes begin, or make a U-turn, at the snaps of `point`. Return the new `size`."""
    graph, first = roads.graph, MAX_CANDIDATES * (point % RING_SIZE)
    may_begin = point == 0 or (point == 1 and len(trace.outlier_penalties) > 3)
    for new in range(first, end):
        slot, fraction, score, old = candidates.slot[new], candidates.fraction[new], math.inf, NONE
        # Such a route has made no turn, so its arc leaves a vertex with no incoming direction.
        if graph.tail[candidates.arc[new]] >= graph.node_count or slot // LINES_PER_POINT != point:
            continue
        if may_begin and fraction < 1:
            score = point * trace.outlier_penalties[0] + _score_emission(trace, slot)
        for other in range(first, end if roads.allows_edge_u_turns and 0 < fraction < 1 else 0):
            is_opposite = _get_direction(graph, candidates, other) != _get_direction(
                graph, candidates, new
            )
            turned = candidates.score[other] + U_TURN_PENALTY
            if candidates.slot[other] == slot and is_opposite and turned < score:
                score, old = turned, other
        if score < candidates.score[new]:
            steps.arc[size] = candidates.arc[new]
            steps.is_flipped[size] = candidates.is_flipped[new]
            steps.slot[size], steps.begin[size] = slot, fraction
            steps.parent[size] = NONE if old == NONE else candidates.step[old]
            candidates.outlier_count[new] = point if old == NONE else candidates.outlier_count[old]
            candidates.first_outlier[new] = 0 if old == NONE else candidates.first_outlier[old]
            candidates.score[new], candidates.step[new], size = score, size, size + 1
    return size


@noalloc_kernel
def advance_matching(
    roads: Roads,
    trace: Trace,
    point: int,
    last_matched: int,
    workspace: Workspace,
    steps: Steps,
    size: int,
) -> tuple[int, int, int]:
    """Match from `point` on, until the end, a dead end, the work limit, or a full `steps`.

    Returns the next point, `last_matched`, and the `size` of `steps`, negated if that is full.
    """
    candidates, work = workspace.candidates, 0
    while (
        point < len(trace.outlier_penalties)
        and point - last_matched <= MAX_OUTLIERS + 1
        and work < WORK_PER_CALL
    ):
        first = MAX_CANDIDATES * (point % RING_SIZE)
        end = _list_candidates(roads, trace, point, candidates)
        work += 100 + _score_candidates(roads, trace, point, end, workspace)
        used = _record_steps(trace, point, end, workspace, steps, size)
        if not used or used + MAX_CANDIDATES > len(steps.arc):
            return point, last_matched, -size
        size = _add_starts_and_u_turns(roads, trace, point, end, candidates, steps, used)
        candidates.sizes[point % RING_SIZE] = end - first
        for new in range(first, end):
            last_matched = point if candidates.score[new] < math.inf else last_matched
        point += 1
    return point, last_matched, size
