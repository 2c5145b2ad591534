"""Handles a `MatrixQuery`."""

import math
from dataclasses import replace

import numpy as np

from qroute.graph.parts import Layer
from qroute.graph.pointing import geometry_for
from qroute.graph.weights import METRES
from qroute.queries import MatrixAnswer, MatrixQuery
from qroute_worker.engine.algorithms.grouping import Grouping
from qroute_worker.engine.algorithms.matrix import MatrixSolver
from qroute_worker.engine.algorithms.selection import select_algorithm
from qroute_worker.engine.context import Context
from qroute_worker.engine.registry import Split, handles
from qroute_worker.engine.snapping.snaps import snap_waypoints
from qroute_worker.engine.weighting.resolution import resolve_weighting


@handles(MatrixQuery)
def answer_matrix(query: MatrixQuery, context: Context) -> MatrixAnswer | Split:
    graph, weighting = context.graph, resolve_weighting(query, context)
    weights = [
        graph.weight(query.total or weighting.name),
        *([_get_lengths(context)] if query.with_metres else []),
    ]
    waypoints = query.starts if query.starts == query.goals else query.starts + query.goals
    snaps = snap_waypoints(waypoints, weighting, context)
    answer = MatrixAnswer(graph.hash, np.empty((0, 0)))
    if query.with_snaps and snaps.locations is not None:
        streets = graph.streets_of(snaps.get_nearest_edges())
        answer = replace(
            answer, snaps=snaps.locations[:, :3], streets=streets, weight_names=graph.weight_names
        )
    indices = np.arange(len(waypoints))
    grouping = Grouping.from_snaps(
        snaps, indices[: len(query.starts)], indices[len(waypoints) - len(query.goals) :]
    )
    algorithm = select_algorithm(weighting, context, bulk_search_count=len(grouping.roots) or 1)
    solver, axis = MatrixSolver(algorithm, snaps, grouping), 0 if grouping.is_forward else 1

    if splits := grouping.split_roots(solver.plan.seconds, context.runtime):
        parts = (
            tuple(waypoints[i] for i in part.tolist()) for part in np.split(grouping.roots, splits)
        )
        subtasks = [
            query.model_copy(update={("starts", "goals")[axis]: part, "with_snaps": False})
            for part in parts
        ]
        return Split(answer.describe_split(axis, grouping.root_of), subtasks)
    matrices = solver.compute_matrices(
        [None if weight.name == weighting.name else weight for weight in weights]
    )
    costs, *metres = (
        (cells.T if axis else cells).take(grouping.root_of, axis) for cells in matrices
    )
    return replace(answer, costs=costs, metres=metres[0] if metres else None)


def _get_lengths(context: Context) -> Layer:
    """Return the weight `metres`, or else the lengths of the shapes. An unknown one is infinite."""
    graph = context.graph
    if METRES in graph.weight_names:
        return graph.weight(METRES)
    geometry = geometry_for(graph, on_globe=True)

    def measure_edges() -> Layer:
        lengths = np.nan_to_num(geometry.lengths(graph.topology), nan=math.inf, posinf=math.inf)
        return replace(graph.weight(), values=lengths, name=METRES)

    return context.get_artifact(("lengths", geometry.digest), measure_edges)
