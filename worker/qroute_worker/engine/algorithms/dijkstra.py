"""Dijkstra's algorithm, for a weighting that has no hierarchy."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from qroute.artifacts import WORTH_PREPARING_EDGES
from qroute.graph.labels import Indices
from qroute.routes import Path
from qroute_worker.engine.algorithms.algorithm import Algorithm, MatrixPlan, MatrixProblem, Total
from qroute_worker.engine.algorithms.workspaces import WorkspacePool, get_workspace_pool
from qroute_worker.engine.weighting.weighting import (
    build_weighted_graph,
    estimate_search_seconds,
    get_weighted_graph,
)
from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.jit import Floats
from qroute_worker.kernels.paths import PATH_RUNNER, write_tree_path
from qroute_worker.kernels.search.bidirectional import find_meeting_vertex
from qroute_worker.kernels.search.dijkstra import NO_TARGETS, DijkstraWorkspace, sum_along_tree
from qroute_worker.kernels.search.verification import verify_search
from qroute_worker.kernels.tolerance import build_verification_error
from qroute_worker.kernels.virtual_edges import Seeds, VirtualEdges, select_cheapest_edges

SECONDS_PER_SETTLED_VERTEX = 60e-9
MAX_SETTLED_FRACTION = 1 / 3
"""A whole Q-table is faster than a search that settles more of the graph."""
BUDGET_TOLERANCE = 1e-12
"""A sum of weights may exceed a budget by this part of it, as 0.1 + 0.2 exceeds 0.3."""


class Dijkstra(Algorithm):
    def find_path(self, sources: VirtualEdges, targets: VirtualEdges) -> Path | None:
        """Search from both ends."""
        self.context.runtime.check_estimate(self.estimate_path_seconds())
        graphs, pool = (self._get_graph(True), self._get_graph(False)), self._get_pool()
        forward, backward = pool.acquire_workspace(), pool.acquire_workspace()
        seeds = Seeds.from_edges(sources), Seeds.from_edges(targets)
        meeting = find_meeting_vertex(graphs, *seeds, forward, backward)
        trees = forward.get_tree(graphs[0]), backward.get_tree(graphs[1])
        model = self.weighting.model
        path = PATH_RUNNER.find_path(
            write_tree_path, model, sources, targets, *trees, *meeting, 0, 0
        )
        pool.release_workspace(forward)
        pool.release_workspace(backward)
        return path

    def find_reachable(
        self, origins: VirtualEdges, budget: float, is_forward: bool
    ) -> tuple[Indices, Floats]:
        """Return the vertices within `budget` of `origins` and their costs, cheapest first."""
        self.context.runtime.check_estimate(estimate_search_seconds(self.weighting))
        graph = self._get_graph(is_forward)
        seeds = Seeds.from_edges(origins)
        pool = self._get_pool()
        workspace, limit = pool.acquire_workspace(), budget * (1 + BUDGET_TOLERANCE)
        result = workspace.run_search(graph, seeds, limit)
        is_complete = result.bound > limit or result.bound == math.inf
        if not (is_complete and verify_search(graph, seeds, NO_TARGETS, workspace.buffers, result)):
            raise build_verification_error("a search")
        vertices = result.settled.astype(np.intp)
        costs = workspace.cost[vertices]
        pool.release_workspace(workspace)
        return vertices, costs

    def plan_matrix(self, problem: MatrixProblem) -> MatrixPlan:
        """Search from each root up to its last leaf, if the first such search stays local."""
        roots, tables = problem.roots, self.get_q_tables()
        goals = (
            Seeds.from_edges(roots.select_waypoint(index)) for index in range(roots.waypoint_count)
        )
        if self.context.graph.edge_count < WORTH_PREPARING_EDGES or all(
            tables.has_table(each, problem.is_forward) for each in goals
        ):
            return super().plan_matrix(problem)
        seconds = estimate_search_seconds(self.weighting)
        self.context.runtime.check_estimate(seconds)
        if roots.waypoint_count > 1:
            if not (probe := next(self._iterate_rows(problem, None))):
                return super().plan_matrix(problem)
            seconds = roots.waypoint_count * probe[1] * SECONDS_PER_SETTLED_VERTEX
        return MatrixPlan(seconds, partial(self._compute_rows, problem))

    def _compute_rows(self, problem: MatrixProblem, total: Total | None) -> Floats:
        cells = np.full((problem.roots.waypoint_count, problem.leaves.waypoint_count), math.nan)
        for index, row in enumerate(self._iterate_rows(problem, total)):
            self.context.runtime.report_progress(index, len(cells))
            if row:
                cells[index] = row[0]
        return cells

    def _iterate_rows(
        self, problem: MatrixProblem, total: Total | None
    ) -> Iterator[tuple[Floats, int] | None]:
        """Yield each root's cells and settled count, or None if its search is not local."""
        (roots, leaves, is_forward), pool = problem, self._get_pool()
        graph, leaf_vertices = self._get_graph(is_forward), leaves.edges["vertex"]
        targets = np.unique(leaf_vertices)
        max_count = int(MAX_SETTLED_FRACTION * graph.vertex_count)
        if self.weighting.turns:  # A search can only begin at a vertex with no incoming arc.
            first_in = self._get_graph(not is_forward).first_out
            targets = targets[first_in[targets + 1] > first_in[targets]]
        if total:
            values = build_weighted_graph(
                total.model, self.weighting, self.context, is_forward=is_forward
            ).weight
        for index in range(roots.waypoint_count):
            edges, workspace, row = roots.select_waypoint(index), pool.acquire_workspace(), None
            seeds = Seeds.from_edges(edges)
            goals = Seeds.from_vertices(
                np.union1d(targets, seeds.vertices) if self.weighting.turns else targets
            )
            result = workspace.run_search(
                graph, seeds, targets=goals, visits_all=True, max_count=max_count
            )
            if result.bound == math.inf or workspace.cost[goals.vertices].max(initial=0) < math.inf:
                if not verify_search(
                    graph, seeds, NO_TARGETS, workspace.buffers, result._replace(target=-1)
                ):
                    raise build_verification_error("a search")
                costs, sums = workspace.cost.take(leaf_vertices), None
                if total:
                    sums = workspace.buffers.heap.keys  # It is unused between searches.
                    sums[seeds.vertices] = total.root_totals[roots.first[index] :][
                        select_cheapest_edges(edges)
                    ]
                    sum_along_tree(graph, workspace.parent_arc, result.settled, values, sums)
                    sums = (
                        np.where(costs < math.inf, sums.take(leaf_vertices), math.inf)
                        + total.leaf_totals
                    )
                row = leaves.reduce_costs(costs, sums), len(result.settled)
            pool.release_workspace(workspace)
            yield row

    def _get_graph(self, is_forward: bool) -> WeightedGraph:
        return get_weighted_graph(self.weighting, self.context, is_forward=is_forward)

    def _get_pool(self) -> WorkspacePool[DijkstraWorkspace]:
        return get_workspace_pool(
            self.context, DijkstraWorkspace, self.weighting.model.graph.vertex_count
        )
