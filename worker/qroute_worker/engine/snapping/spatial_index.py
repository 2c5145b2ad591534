"""The spatial index of a graph's edges. It depends only on the geometry."""

from typing import Any, NamedTuple

import numpy as np

from qroute.graph import Graph
from qroute.graph.spatial import EdgeIndex
from qroute_worker.engine.context import Context, Key
from qroute_worker.kernels.jit import UInt32s
from qroute_worker.kernels.virtual_edges import LineEdges


class SpatialIndex(NamedTuple):
    edges: EdgeIndex
    line_edges: LineEdges
    line_ends: UInt32s
    """The two nodes of each line."""
    max_edges_per_line: int

    @property
    def nbytes(self) -> int:
        return self.edges.nbytes + sum(array.nbytes for array in (*self.line_edges, self.line_ends))


def get_spatial_index_key(graph: Graph) -> Key:
    assert graph.geometry
    return "spatial index", graph.geometry.digest


def get_spatial_index(context: Context) -> SpatialIndex:
    return context.get_artifact(
        get_spatial_index_key(context.graph), lambda: _build_index(context.graph)
    )


def _build_index(graph: Graph) -> SpatialIndex:
    assert graph.geometry
    topology = graph.topology
    index = EdgeIndex.of(topology, graph.geometry)
    first, edges, is_backward, _ = index.lines
    sources, targets = topology.sources[edges], topology.targets[edges]
    first_ends = sources[first[:-1]], targets[first[:-1]]
    ends = np.where(is_backward[first[:-1]], first_ends[::-1], first_ends)
    max_edges_per_line = int(np.diff(first).max(initial=0))
    columns: list[Any] = [edges, sources, is_backward, np.ones(len(edges), bool)]
    if not topology.directed:
        is_not_loop = sources != targets
        reverse = edges, targets, is_backward ^ is_not_loop, is_not_loop
        columns = [np.column_stack(pair).ravel() for pair in zip(columns, reverse, strict=True)]
        first = 2 * first
    edge, tail, is_reversed, end = (column.astype(np.int32, copy=False) for column in columns)
    line_edges = LineEdges(first, edge, tail.view(np.uint32), is_reversed, end)
    return SpatialIndex(index, line_edges, ends.T.ravel().astype(np.uint32), max_edges_per_line)
