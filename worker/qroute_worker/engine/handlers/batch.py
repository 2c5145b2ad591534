"""Handles a `BatchQuery`."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from qroute.queries import BatchQuery, RoutesAnswer
from qroute.routes import Paths
from qroute_worker.engine.algorithms.algorithm import Algorithm
from qroute_worker.engine.algorithms.grouping import Grouping
from qroute_worker.engine.algorithms.selection import select_algorithm
from qroute_worker.engine.assembly.routes import assemble_routes
from qroute_worker.engine.context import Context
from qroute_worker.engine.q_learning.algorithm import follow_q_tables
from qroute_worker.engine.q_learning.tables import MAX_CACHED_TABLES, should_use_q_table
from qroute_worker.engine.registry import Split, handles
from qroute_worker.engine.runtime import Runtime
from qroute_worker.engine.snapping.snaps import SECONDS_PER_WAYPOINT, Snaps, snap_waypoints
from qroute_worker.engine.weighting.resolution import resolve_weighting
from qroute_worker.kernels.path_pool import merge_paths
from qroute_worker.kernels.spatial.snapping import UNKNOWN_NODE
from qroute_worker.kernels.virtual_edges import WaypointEdges

MAX_ASTAR_PATHS = 16
"""A larger batch may get a metric of its own."""
NODES_PER_BLOCK = 4096
"""Paths are found block by block, since those of nearby nodes read the same cache lines."""


@handles(BatchQuery)
def answer_batch(query: BatchQuery, context: Context) -> RoutesAnswer | Split:
    pairs, runtime = query.pairs, context.runtime
    runtime.check_estimate(2 * SECONDS_PER_WAYPOINT * len(pairs))
    weighting = resolve_weighting(query, context)
    snaps = snap_waypoints(
        list(itertools.chain.from_iterable(pairs)), weighting, context, allows_unknown=True
    )
    is_unknown, unknown = (snaps.nodes == UNKNOWN_NODE).reshape(-1, 2), {}
    for index in np.flatnonzero(is_unknown.any(axis=1)).tolist():
        runtime.checkpoint()
        unknown[index] = str(
            snaps.build_unknown_error(2 * index + (not is_unknown[index, 0]), context)
        )
    known = np.flatnonzero(~is_unknown.any(axis=1))
    grouping = Grouping.from_snaps(snaps, 2 * known, 2 * known + 1, query.method.name == "sweep")
    root_count = len(grouping.roots)
    order = np.lexsort((snaps.nodes[grouping.leaves] // NODES_PER_BLOCK, grouping.root_of))
    indices, root_of = known[order], grouping.root_of[order]

    algorithm = select_algorithm(
        weighting, context, query.method, None, root_count * (len(known) > MAX_ASTAR_PATHS)
    )
    uses_tables = len(known) >= algorithm.min_paths_per_table * root_count or _are_goals_repeated(
        algorithm, snaps, grouping
    )
    seconds = (
        root_count * algorithm.get_q_tables().estimate_seconds()
        if uses_tables
        else len(known) * algorithm.estimate_path_seconds()
    )
    if splits := grouping.split_roots(seconds + SECONDS_PER_WAYPOINT * len(known), runtime):
        parts = (
            tuple(pairs[i] for i in part.tolist())
            for part in np.split(indices, root_of.searchsorted(splits))
        )
        subtasks = [query.model_copy(update={"pairs": part}) for part in parts]
        return Split(RoutesAnswer.describe_split(indices, unknown), subtasks)

    if uses_tables:
        sides = grouping.connect_sides(snaps, grouping.roots, grouping.leaves[order])
        chunks = follow_q_tables(
            algorithm, *sides, root_of.searchsorted(np.arange(root_count + 1)), grouping.is_forward
        )
    else:
        edges = snaps.select_waypoints(
            np.concatenate([2 * indices, 2 * indices + 1])
        ).connect_waypoints(len(indices))
        chunks = algorithm.find_paths(*map(WaypointEdges.from_edges, edges))
    paths = merge_paths(_report_chunks(chunks, len(known), runtime), context.graph)
    routes = assemble_routes(
        paths, snaps, np.column_stack([2 * indices, 2 * indices + 1]), context.graph
    )
    return RoutesAnswer([routes], indices, unknown)


def _are_goals_repeated(algorithm: Algorithm, snaps: Snaps, grouping: Grouping) -> bool:
    """Count each of a few goals as a single route does, and return whether all get a Q-table."""
    if (
        grouping.is_forward
        or len(grouping.roots) > MAX_CACHED_TABLES
        or algorithm.context.runtime.is_subtask
    ):
        return False
    goals = (snaps.select_waypoints([root]) for root in grouping.roots.tolist())
    return False not in [
        should_use_q_table(goal, 0, algorithm.context, algorithm.metric) for goal in goals
    ]


def _report_chunks(chunks: Iterable[Paths], path_count: int, runtime: Runtime) -> Iterator[Paths]:
    done_count = 0
    for chunk in chunks:
        runtime.report_progress(done_count := done_count + len(chunk.costs), path_count)
        yield chunk
