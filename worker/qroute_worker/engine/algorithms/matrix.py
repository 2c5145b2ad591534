"""Computes the cells of a matrix, with the rows that its algorithm leaves to Q-tables."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from qroute.graph.labels import Indices
from qroute.graph.parts import Layer
from qroute.graph.references import matches
from qroute_worker.engine.algorithms.algorithm import Algorithm, MatrixProblem, Total
from qroute_worker.engine.algorithms.grouping import Grouping
from qroute_worker.engine.snapping.snaps import Snaps
from qroute_worker.engine.weighting.weighting import build_weighted_graph
from qroute_worker.kernels.cost_model import CostModel
from qroute_worker.kernels.graph import NO_ARC
from qroute_worker.kernels.jit import Floats
from qroute_worker.kernels.q_learning.table import sum_along_table
from qroute_worker.kernels.virtual_edges import (
    VirtualEdges,
    find_direct_paths,
    select_cheapest_edges,
)

CELLS_PER_BLOCK = 250_000
VIRTUAL_EDGE_PAIRS_PER_CHECKPOINT = 50_000_000


class MatrixSolver:
    """One matrix on distinct roots. Each result has a row for each root."""

    def __init__(self, algorithm: Algorithm, snaps: Snaps, grouping: Grouping) -> None:
        self._algorithm, self._runtime = algorithm, algorithm.context.runtime
        sides = grouping.connect_sides(snaps, grouping.roots, grouping.leaves)
        self._problem = MatrixProblem(*sides, grouping.is_forward)
        lines = snaps.get_lines()
        self._root_lines, self._leaf_lines = lines[grouping.roots], lines[grouping.leaves]
        self.plan = algorithm.plan_matrix(self._problem)

    def compute_matrices(self, weights: Sequence[Layer | None]) -> list[Floats]:
        """Return the sum of each of `weights` along the cheapest paths. None gives their cost."""
        totals = [self._create_total(weight) if weight else None for weight in weights]
        matrices = list(map(self._compute_cells, totals))
        costs = matrices[weights.index(None)] if None in weights else None
        for cells, direct_costs, sources, targets in self._iterate_direct_paths():
            costs = self._compute_cells(None) if costs is None else costs
            is_direct = (direct_costs <= costs[cells]) & (direct_costs < math.inf)
            for matrix, total in zip(matrices, totals, strict=True):
                sums = _sum_edges(total.model, sources, targets["end"]) if total else direct_costs
                matrix[cells] = np.where(is_direct, sums, matrix[cells])
        return matrices

    def _create_total(self, weight: Layer) -> Total:
        model = self._algorithm.weighting.build_total_model(weight)
        sides = self._problem.roots.edges, self._problem.leaves.edges
        return Total(
            weight.digest, model, *(_sum_edges(model, edges, edges["end"]) for edges in sides)
        )

    def _compute_cells(self, total: Total | None) -> Floats:
        """Return the cells of the paths that pass through a vertex."""
        algorithm, (roots, leaves, is_forward) = self._algorithm, self._problem
        if compute_rows := self.plan.compute_rows:
            cells = compute_rows(total)
        else:
            cells = np.full((roots.waypoint_count, leaves.waypoint_count), math.nan)
        if not math.isnan(cells.max(initial=0)):
            return cells
        tables, rows = algorithm.get_q_tables(), np.flatnonzero(np.isnan(cells).any(axis=1))
        if compute_rows:
            self._runtime.check_estimate(len(rows) * tables.estimate_seconds())
        vertices, sums = leaves.edges["vertex"].astype(np.intp), None
        if total:
            graph = build_weighted_graph(
                total.model, algorithm.weighting, algorithm.context, is_forward=is_forward
            )
        # Storing every table of a matrix would take half as long again as learning them.
        learned = tables.iterate_tables(roots, rows.tolist(), is_forward, is_shared=len(cells) == 1)
        for row, (goals, table) in zip(rows.tolist(), learned, strict=True):
            if total:
                chosen = select_cheapest_edges(roots.select_waypoint(row))
                goals = goals._replace(costs=total.root_totals[roots.first[row] :][chosen])
                sums = (
                    sum_along_table(graph, table.best_arc, graph.weight, goals, vertices)
                    + total.leaf_totals
                )
            cells[row] = leaves.reduce_costs(table.cost.take(vertices), sums)
        return cells

    def _iterate_direct_paths(
        self,
    ) -> Iterator[tuple[tuple[Indices, Indices], Floats, VirtualEdges, VirtualEdges]]:
        """Yield in blocks the cells whose two points share a line, with the path along that."""
        (roots, leaves, is_forward), model = self._problem, self._algorithm.weighting.model
        if not len(pointed := np.flatnonzero(self._root_lines >= 0)):
            return
        order = self._leaf_lines.argsort(kind="stable")
        starts, goals = (roots, leaves) if is_forward else (leaves, roots)
        pairs_per_cell = int(np.diff(starts.first).max() * np.diff(goals.first).max(initial=1))
        chunk_size = 1 + VIRTUAL_EDGE_PAIRS_PER_CHECKPOINT // pairs_per_cell
        block_size = 1 + CELLS_PER_BLOCK // (1 + len(order))
        for block in np.split(pointed, range(block_size, len(pointed), block_size)):
            indices, owners, _ = matches(self._leaf_lines[order], self._root_lines[block])
            for begin in range(0, len(indices), chunk_size):
                self._runtime.checkpoint()
                cells = (
                    block[owners[begin : begin + chunk_size]],
                    order[indices[begin : begin + chunk_size]],
                )
                rows, columns = cells if is_forward else cells[::-1]
                costs, chosen = np.empty(len(rows)), np.empty((len(rows), 2), np.intp)
                find_direct_paths(model, starts, rows, goals, columns, costs, chosen.ravel())
                if costs.min() < math.inf:
                    yield (
                        cells,
                        costs,
                        starts.edges.take(chosen[:, 0]),
                        goals.edges.take(chosen[:, 1]),
                    )


def _sum_edges(model: CostModel, edges: VirtualEdges, ends: Floats) -> Floats:
    """Return the cost under `model` of each of `edges`, from its start to its item of `ends`."""
    sums: Floats = model.turn_costs[edges["turn"]]
    fractions = np.abs(ends - edges["begin"])
    moving = np.flatnonzero((edges["arc"] != NO_ARC) & (fractions > 0))
    sums[moving] += fractions[moving] * model.edge_weights[model.graph.edge[edges["arc"][moving]]]
    return sums
