"""The algorithms on a hierarchy: the CCH query under its own metric, and A* under another."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from qroute.routes import Path, Paths
from qroute_worker.engine.algorithms.algorithm import Algorithm, MatrixPlan, MatrixProblem, Total
from qroute_worker.engine.algorithms.workspaces import get_workspace_pool
from qroute_worker.engine.context import Context
from qroute_worker.engine.preparation.metric import Metric
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.cch.astar import AStarWorkspace, Potentials
from qroute_worker.kernels.cch.matrix import MatrixSide, compute_arc_totals, compute_cch_matrix
from qroute_worker.kernels.cch.query import CCH_PATH_RUNNER, write_cch_path, write_cch_paths
from qroute_worker.kernels.cost_model import compute_arc_costs
from qroute_worker.kernels.jit import Floats
from qroute_worker.kernels.paths import NO_TREE, PATH_RUNNER, write_tree_path
from qroute_worker.kernels.virtual_edges import Seeds, VirtualEdges, WaypointEdges


class CchQuery(Algorithm):
    metric: Metric

    def __init__(self, weighting: Weighting, context: Context, metric: Metric) -> None:
        self.weighting, self.context, self.metric = weighting, context, metric

    @property
    def min_paths_per_table(self) -> int:
        return 20 + self.weighting.model.graph.vertex_count // 1500

    def find_path(self, sources: VirtualEdges, targets: VirtualEdges) -> Path | None:
        metric = self.metric
        self.context.runtime.check_estimate(metric.contraction.path_seconds)
        return CCH_PATH_RUNNER.find_path(
            write_cch_path, self.weighting.model, metric.hierarchy, sources, targets, 0, 0
        )

    def find_paths(self, starts: WaypointEdges, goals: WaypointEdges) -> Iterator[Paths]:
        arguments = self.weighting.model, self.metric.hierarchy, starts, goals
        return CCH_PATH_RUNNER.find_paths(write_cch_paths, starts.waypoint_count, *arguments)

    def estimate_path_seconds(self) -> float:
        return self.metric.contraction.path_seconds

    def plan_matrix(self, problem: MatrixProblem) -> MatrixPlan:
        root_count, leaf_count = problem.roots.waypoint_count, problem.leaves.waypoint_count
        if leaf_count > 3 * self.min_paths_per_table * root_count:
            return super().plan_matrix(problem)
        contraction = self.metric.contraction
        seconds = (root_count + leaf_count) * contraction.path_seconds / 3
        seconds += root_count * leaf_count * contraction.cell_seconds
        return MatrixPlan(seconds, partial(self._compute_rows, problem))

    def _compute_rows(self, problem: MatrixProblem, total: Total | None) -> Floats:
        metric, arc_totals = self.metric, None
        sides = [MatrixSide(problem.roots, np.empty(0)), MatrixSide(problem.leaves, np.empty(0))]
        if total:
            sides = [
                MatrixSide(problem.roots, total.root_totals),
                MatrixSide(problem.leaves, total.leaf_totals),
            ]
            arc_totals = self.context.get_artifact(
                # The layout of a metric's rows depends on its patches, and not only on its digest.
                ("arc totals", metric.serial_number, total.digest),
                lambda: compute_arc_totals(
                    metric.hierarchy, metric.arc_costs, compute_arc_costs(total.model, False)
                ),
                is_cached=self.weighting.base is None,
            )
        starts, goals = sides if problem.is_forward else sides[::-1]
        cells = compute_cch_matrix(
            metric.hierarchy, starts, goals, self.context.runtime.report_progress, arc_totals
        )
        return cells if problem.is_forward else cells.T


class AStar(Algorithm):
    def __init__(self, weighting: Weighting, context: Context, potentials: Potentials) -> None:
        self.weighting, self.context, self._potentials = weighting, context, potentials

    def find_path(self, sources: VirtualEdges, targets: VirtualEdges) -> Path | None:
        model, graph = self.weighting.model, self.weighting.model.graph
        self.context.runtime.check_estimate(self.estimate_path_seconds())
        pool = get_workspace_pool(self.context, AStarWorkspace, graph.vertex_count, len(graph.head))
        workspace = pool.acquire_workspace()
        vertex = workspace.find_target(
            model, self._potentials, Seeds.from_edges(sources), Seeds.from_edges(targets)
        )
        trees = workspace.dijkstra.get_tree(graph), NO_TREE
        path = PATH_RUNNER.find_path(
            write_tree_path, model, sources, targets, *trees, vertex, math.nan, 0, 0
        )
        pool.release_workspace(workspace)
        return path
