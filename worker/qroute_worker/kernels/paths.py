"""Turns the arcs that any search found into a verified `Path`, with its virtual edges."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from qroute.graph.expansion import get_expansion_limit
from qroute.graph.shapes import offsets
from qroute.routes import END, NO_ADJUSTMENTS, Path, Paths
from qroute.routes.path import FIRST_TURN_COLUMN
from qroute_worker.kernels.cost_model import CostModel, get_arc_cost, has_open_exit
from qroute_worker.kernels.graph import NO_ARC, NO_TURN, SearchGraph, find_arc, get_node
from qroute_worker.kernels.jit import (
    Floats,
    Int32s,
    Int64s,
    MutableFloats,
    MutableInt64s,
    MutableUInt32s,
    UInt32s,
    inline,
    noalloc_kernel,
    unchecked,
)
from qroute_worker.kernels.tolerance import COST_TOLERANCE, build_verification_error
from qroute_worker.kernels.virtual_edges import VirtualEdges, find_direct_path

BUFFER_FULL, INVALID_PATH = -1, -2
"""A path kernel returns one of these in place of its size."""
NO_VERTEX = -1
INITIAL_CAPACITY = 2**15
PATHS_PER_CALL = 256

type PathResult = tuple[int, int, float, int, int]
"""The end of the path's entries and of its adjustments, its cost, its source and its target."""


class PathBuffer(NamedTuple):
    arcs: MutableUInt32s
    """The input of `write_path`."""
    nodes: MutableInt64s
    edges: MutableInt64s
    adjustments: MutableFloats


class BatchBuffer(NamedTuple):
    """The columns of `Paths` that have an item for each path of one kernel call."""

    first_entry: MutableInt64s
    first_adjustment: MutableInt64s
    costs: MutableFloats


class PathRunner:
    """Calls path kernels with reusable buffers, which it enlarges when a path does not fit.

    A kernel takes the model, its own arguments, a `PathBuffer`, and its workspace.
    """

    def __init__(self, allocate_workspace: Callable[[int], tuple[Any, ...]] = lambda _: ()) -> None:
        self._allocate_workspace = allocate_workspace
        self._idle_buffers: deque[tuple[Any, ...]] = deque(maxlen=8)

    def find_path(
        self, find: Callable[..., PathResult], model: CostModel, *arguments: Any
    ) -> Path | None:
        try:
            buffers = self._idle_buffers.pop()
        except IndexError:
            buffers = self._allocate_buffers(INITIAL_CAPACITY)
        while (result := find(model, *arguments, *buffers))[0] < 0:
            buffers = self._grow_buffers(buffers, model, result[0])
        size, row_count, cost, source_index, target_index = result
        path, output = None, buffers[0]
        if size:
            rows = _copy_adjustments(output, model, row_count) if row_count else NO_ADJUSTMENTS
            nodes, edges = output.nodes[:size].copy(), output.edges[:size].copy()
            path = Path(nodes, edges, cost, rows, source_index, target_index)
        self._idle_buffers.append(buffers)
        return path

    def find_paths(
        self,
        find: Callable[..., tuple[int, int]],
        path_count: int,
        model: CostModel,
        *arguments: Any,
    ) -> Iterator[Paths]:
        """Yield the paths in chunks. `find` also takes the first path's index and a `BatchBuffer`.

        It returns the number of paths that it wrote, and the error that stopped it.
        """
        buffers, done_count = self._allocate_buffers(4 * INITIAL_CAPACITY), 0
        while done_count < path_count:
            size = min(PATHS_PER_CALL, path_count - done_count)
            first_entry, first_row = np.zeros((2, size + 1), np.intp)
            batch, output = BatchBuffer(first_entry, first_row, np.zeros(size)), buffers[0]
            count, error = find(model, *arguments, done_count, batch, *buffers)
            if not count:
                buffers = self._grow_buffers(buffers, model, error)
                continue
            done_count, first_entry = done_count + count, first_entry[: count + 1]
            exists = first_entry[1:] > first_entry[:-1]
            yield Paths(
                output.nodes[: first_entry[-1]].copy(),
                output.edges[: first_entry[-1]].copy(),
                np.column_stack([first_entry[:-1], first_entry[1:]])[exists].ravel(),
                offsets(2 * exists),
                batch.costs[:count],
                _copy_adjustments(output, model, first_row[count]),
                first_row[: count + 1],
            )

    def _allocate_buffers(self, capacity: int) -> tuple[Any, ...]:
        """Only the pages that a kernel writes take memory."""
        nodes, edges = np.empty((2, capacity), np.intp)
        output = PathBuffer(np.empty(capacity, np.uint32), nodes, edges, np.empty(capacity))
        return output, *self._allocate_workspace(capacity)

    def _grow_buffers(
        self, buffers: tuple[Any, ...], model: CostModel, error: int
    ) -> tuple[Any, ...]:
        capacity = len(buffers[0].arcs)
        if error == INVALID_PATH or capacity > 4 * get_expansion_limit(len(model.graph.first_out)):
            raise build_verification_error("a path")
        return self._allocate_buffers(4 * capacity)


def _copy_adjustments(output: PathBuffer, model: CostModel, row_count: int) -> Floats:
    width = FIRST_TURN_COLUMN + model.weight_count
    return output.adjustments[: row_count * width].reshape(row_count, width).copy()


@inline
def record_batch_path(batch: BatchBuffer, index: int, result: Any) -> None:
    batch.first_entry[index + 1], batch.first_adjustment[index + 1], batch.costs[index] = result[:3]


@inline
def find_cheapest_edge(edges: Any, vertex: Any) -> int:
    """Return the index of the cheapest of the virtual `edges` at `vertex`, or -1."""
    best = -1
    for index in range(len(edges)):
        if edges[index].vertex == vertex and (best < 0 or edges[index].cost < edges[best].cost):
            best = index
    return best


@inline
def _write_adjustment(
    model: CostModel, output: Any, row_count: int, step: int, begin: float, end: float, turn: Any
) -> int:
    """Write a row unless the step costs its edge's weight. Return the new `row_count`."""
    width = FIRST_TURN_COLUMN + model.weight_count
    if begin == 0 and end == 1 and turn == NO_TURN:
        return row_count
    if (row_count + 1) * width <= len(output.adjustments):
        row = output.adjustments[row_count * width :]
        row[0], row[1], row[2] = step, begin, end
        for weight in range(model.weight_count):
            row[FIRST_TURN_COLUMN + weight] = model.turn_costs[turn * model.weight_count + weight]
    return row_count + 1


@inline
def _write_steps(
    model: CostModel, arcs: Any, vertex: Any, cost: float, nodes: Any, edges: Any
) -> Any:
    """Follow `arcs` backward from `vertex`, adding to `cost`. Return it, or NaN at a gap."""
    graph, is_connected = model.graph, True
    for step in range(len(arcs) - 1, -1, -1):
        index = np.uint64(step)
        arc = arcs[index]
        is_connected &= graph.head[arc] == vertex
        vertex = graph.tail[arc]
        cost += get_arc_cost(model, arc, has_open_exit(model, vertex))
        nodes[index], edges[index] = get_node(graph, vertex), graph.edge[arc]
    return cost if is_connected else math.nan


@noalloc_kernel
def write_path(
    model: CostModel,
    sources: VirtualEdges,
    targets: VirtualEdges,
    first_vertex: int,
    arc_count: int,
    expected_cost: float,
    output: PathBuffer,
    offset: int,
    row_count: int,
) -> PathResult:
    """Append the path along `output.arcs`, or a path inside one edge if that costs no more.

    The arcs must connect a source to a target, and their cost under `model` must equal
    `expected_cost`, unless that is NaN. The cost is summed from the goal backward, so every
    algorithm reports the same value for the same path.

    Args:
        first_vertex: Where the arcs begin, or `NO_VERTEX` if the search found no path.
        offset: The number of entries that `output` already holds.
        row_count: The number of adjustments that it already holds.
    """
    graph, arcs = model.graph, output.arcs[:arc_count]
    nodes, edges = output.nodes[offset:], output.edges[offset:]
    if arc_count + 3 > len(nodes):
        return BUFFER_FULL, 0, 0.0, 0, 0
    cost, source_index, target_index = find_direct_path(model, sources, targets)
    is_direct = True
    if first_vertex != NO_VERTEX:
        last_vertex = graph.head[arcs[-1]] if arc_count else np.uint32(first_vertex)
        first = find_cheapest_edge(sources, first_vertex)
        last = find_cheapest_edge(targets, last_vertex)
        if min(first, last) < 0 or (arc_count and graph.tail[arcs[0]] != first_vertex):
            return INVALID_PATH, 0, 0.0, 0, 0
        skip = int(sources[first].arc != NO_ARC)
        total = _write_steps(
            model, arcs, last_vertex, targets[last].cost, nodes[skip:], edges[skip:]
        )
        total += sources[first].cost
        if math.isnan(total) or abs(total - expected_cost) > COST_TOLERANCE * expected_cost:
            return INVALID_PATH, 0, 0.0, 0, 0
        if total < cost:
            cost, source_index, target_index, is_direct = total, first, last, False
    if source_index < 0:
        return offset, row_count, 0.0, 0, 0

    source, target, size = sources[source_index], targets[target_index], 0
    if source.arc != NO_ARC:
        end = target.end if is_direct else source.end
        nodes[0] = get_node(graph, graph.tail[source.arc])
        edges[0] = graph.edge[source.arc]
        size = 1
        row_count = _write_adjustment(model, output, row_count, 0, source.begin, end, source.turn)
    final_vertex = source.vertex
    if not is_direct:
        for step in range(arc_count if len(graph.turn) else 0):
            turn = graph.turn[arcs[step]]
            row_count = _write_adjustment(model, output, row_count, size + step, 0.0, 1.0, turn)
        size, final_vertex = size + arc_count, target.vertex
        if target.arc != NO_ARC:
            nodes[size], edges[size] = get_node(graph, target.vertex), graph.edge[target.arc]
            row_count = _write_adjustment(
                model, output, row_count, size, target.begin, target.end, target.turn
            )
            size, final_vertex = size + 1, graph.head[target.arc]
    nodes[size], edges[size] = get_node(graph, final_vertex), END
    if row_count * (FIRST_TURN_COLUMN + model.weight_count) > len(output.adjustments):
        return BUFFER_FULL, 0, 0.0, 0, 0
    return offset + size + 1, row_count, cost, source_index, target_index


@unchecked
@noalloc_kernel
def write_given_path(
    model: CostModel,
    sources: VirtualEdges,
    targets: VirtualEdges,
    first_vertex: int,
    arcs: Int64s,
    output: PathBuffer,
) -> PathResult:
    """As `write_path`, for `arcs` that were found in Python."""
    if len(arcs) > len(output.arcs):
        return BUFFER_FULL, 0, 0.0, 0, 0
    for index, arc in enumerate(arcs):
        output.arcs[index] = arc
    return write_path(model, sources, targets, first_vertex, len(arcs), math.nan, output, 0, 0)


class ParentTree(NamedTuple):
    """A shortest-path tree of a forward or a backward search."""

    tail: UInt32s
    edge: Int32s
    """Of the arcs that the search followed."""
    parent_arc: Int32s
    """The arc by which it reached each vertex, or `NO_ARC`. Empty if there was no such search."""


NO_TREE = ParentTree(np.empty(0, np.uint32), np.empty(0, np.int32), np.empty(0, np.int32))


@inline
def _append_tree_arcs(
    graph: SearchGraph, tree: ParentTree, vertex: Any, is_backward: bool, arcs: Any, size: int
) -> Any:
    """Append the forward arcs between `vertex` and its root. Return the new `size` and the root."""
    for _ in range(len(tree.parent_arc)):  # Only a corrupt tree has a cycle.
        parent = tree.parent_arc[vertex]
        if parent == NO_ARC:
            break
        arc = np.uint32(parent)
        if size < len(arcs):
            arcs[size] = find_arc(graph, vertex, tree.edge[arc]) if is_backward else arc
        vertex, size = tree.tail[arc], size + 1
    return size, vertex


@noalloc_kernel
def append_tree_path(
    model: CostModel,
    sources: VirtualEdges,
    targets: VirtualEdges,
    forward: ParentTree,
    backward: ParentTree,
    vertex: int,
    expected_cost: float,
    offset: int,
    row_count: int,
    output: PathBuffer,
) -> PathResult:
    """As `write_path`, for the path through `vertex` in a `forward` and a `backward` tree."""
    arcs, size, first_vertex = output.arcs, 0, vertex
    if vertex != NO_VERTEX:
        middle, root = _append_tree_arcs(model.graph, forward, np.uint32(vertex), False, arcs, 0)
        size, _ = _append_tree_arcs(model.graph, backward, np.uint32(vertex), True, arcs, middle)
        if size > len(arcs):
            return BUFFER_FULL, 0, 0.0, 0, 0
        for index in range(middle // 2):
            arcs[index], arcs[middle - 1 - index] = arcs[middle - 1 - index], arcs[index]
        first_vertex = int(np.int64(root))
    return write_path(
        model, sources, targets, first_vertex, size, expected_cost, output, offset, row_count
    )


write_tree_path = unchecked(append_tree_path)
PATH_RUNNER = PathRunner()
