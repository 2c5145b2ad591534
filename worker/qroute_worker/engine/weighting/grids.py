"""Finds the diagonal edges of a grid that a closed cell blocks, as an obstacle would.

A grid is recognized from its topology, so it needs no flag in the stored graph. Its cells are the
nodes labelled `(x, y)`. The tests in `find_diagonals` go by majority, so that a grid remains one
when an update adds or removes a few edges.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.graph.labels import Indices
from qroute.graph.parts import Topology
from qroute.graph.references import matches
from qroute_worker.engine.context import Context

NO_CELL = -1


class Diagonals(NamedTuple):
    corners: Indices
    """Sorted. A diagonal passes between two cells, and is listed under the node of each."""
    edges: Indices

    @property
    def nbytes(self) -> int:
        return self.edges.nbytes + self.corners.nbytes


def find_blocked_diagonals(closed_nodes: Indices, context: Context) -> Indices:
    """Return the diagonal edges that pass a corner of one of `closed_nodes`."""
    topology = context.graph.topology
    if not (len(closed_nodes) and len(topology.labels.get_pairs()[1])):
        return closed_nodes[:0]
    corners, edges = context.get_artifact(
        ("diagonals", topology.digest), lambda: find_diagonals(topology)
    )
    blocked: Indices = edges[matches(corners, closed_nodes.astype(corners.dtype))[0]]
    return blocked


def find_diagonals(topology: Topology) -> Diagonals:
    """Return the diagonal edges that have both corner cells; none, unless `topology` is a grid.

    It is not a grid if most diagonals are not crossed by the opposite one, as in a hexagonal
    lattice; or if most moves that would cut the corner of an obstacle are edges.
    """
    cells = _CellIndex(topology)
    # Labels are sorted by x, so a diagonal's lower-numbered node is on the left.
    left = np.minimum(topology.sources, topology.targets)
    right = np.maximum(topology.sources, topology.targets)
    beside = cells.find_neighbors(1, 0)
    edges, corners, blocks = [], [], []
    corner_cut_count = corner_cut_edge_count = 0
    for y_step in (1, -1):
        diagonal, vertical = cells.find_neighbors(1, y_step), cells.find_neighbors(0, y_step)
        has_corners = (beside != NO_CELL) & (vertical != NO_CELL)
        candidates = np.flatnonzero(diagonal[left] == right).astype(np.int32)
        has_edge = np.zeros(len(diagonal), bool)
        has_edge[left[candidates]] = True
        corner_cut_count += int(((diagonal != NO_CELL) & ~has_corners).sum())
        corner_cut_edge_count += int((has_edge & ~has_corners).sum())

        edges.append(candidates[has_corners[left[candidates]]])
        corners.append(np.array([beside[left[edges[-1]]], vertical[left[edges[-1]]]]))
        # A 2 x 2 block is identified by its cell of least x and y.
        origins = np.flatnonzero(has_edge & has_corners)
        blocks.append(origins if y_step == 1 else vertical[origins])

    crossed_count = 2 * np.count_nonzero(np.isin(blocks[0], blocks[1]))
    if 2 * crossed_count < sum(map(len, blocks)) or 2 * corner_cut_edge_count > corner_cut_count:
        return Diagonals(np.empty(0, np.int32), np.empty(0, np.int32))
    nodes = np.concatenate(corners, axis=1).ravel()
    order = nodes.argsort(kind="stable")
    return Diagonals(nodes[order], np.tile(np.concatenate(edges), 2)[order])


class _CellIndex:
    """Looks cells up by the ranks of their coordinates, which cannot overflow."""

    def __init__(self, topology: Topology) -> None:
        self._node_count = len(topology.labels)
        self._first_node, cells = topology.labels.get_pairs()
        x_ranks, y_ranks = (_rank_coordinates(axis) for axis in cells.T)
        self._stride = int(y_ranks.max(initial=0)) + 2
        self._keys = x_ranks * self._stride + y_ranks

    def find_neighbors(self, x_step: int, y_step: int) -> NDArray[np.int32]:
        """Return for each node the cell at (x + `x_step`, y + `y_step`), or `NO_CELL`."""
        keys = self._keys + x_step * self._stride + y_step
        indices = self._keys.searchsorted(keys)
        found = np.flatnonzero(self._keys.take(indices, mode="clip") == keys)
        neighbors = np.full(self._node_count, NO_CELL, np.int32)
        neighbors[self._first_node + found] = self._first_node + indices[found]
        return neighbors


def _rank_coordinates(coordinates: Indices) -> NDArray[np.int64]:
    """Return small integers in the same order, consecutive only where `coordinates` are."""
    distinct, inverse = np.unique(coordinates, return_inverse=True)
    ranks: NDArray[np.int64] = np.r_[0, np.where(np.diff(distinct) == 1, 1, 2).cumsum()]
    return ranks[inverse]
