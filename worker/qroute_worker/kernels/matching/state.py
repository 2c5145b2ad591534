"""The inputs of map matching, and the buffers that `viterbi.py` fills."""

from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.graph import SearchGraph
from qroute_worker.kernels.heap import Heap
from qroute_worker.kernels.jit import (
    Floats,
    Int32s,
    MutableFloats,
    MutableInt32s,
    MutableInt64s,
    kernel,
)
from qroute_worker.kernels.virtual_edges import LineEdges

MAX_OUTLIERS = 2
"""Consecutive ones. At either end of a trace, only one is allowed."""
MAX_CANDIDATES, RING_SIZE = 128, MAX_OUTLIERS + 2
"""The capacity for each point, and the number of points whose candidates are kept."""
NONE = -1
MIN_NOISE, MAX_LENGTH = 1e-100, 1e150
"""Bounds on `Trace.noise` and on a weight converted to a length, which keep every score finite."""


class Roads(NamedTuple):
    graph: SearchGraph
    line_edges: LineEdges
    turns: Floats
    """By arc."""
    weights: Floats
    lengths: Floats
    """Both by edge."""
    length_per_weight: float
    """The typical length that one unit of weight covers. It is positive and finite."""
    allows_edge_u_turns: bool
    """Whether a U-turn may be made within an edge."""


class Trace(NamedTuple):
    lines: Int32s
    snaps: Floats
    """Both as `find_near_lines` fills them, with `LINES_PER_POINT` *slots* for each point."""
    space: Floats
    outlier_penalties: Floats
    """The penalty for skipping each point."""
    noise: float
    spacing: float
    """The typical distance between points."""
    length_scale: float
    """The length that adds 1 to a score."""
    beam: float
    """A candidate that is this much worse than the best is dropped."""


class Steps(NamedTuple):
    """The routes of all candidates, as a tree. Fractions are in the direction of travel.

    A step's index is greater than its parent's. Index 0 is unused.
    """

    arc: MutableInt32s
    parent: MutableInt32s
    is_flipped: MutableInt32s
    """Whether it traverses an undirected self-loop in reverse."""
    slot: MutableInt32s
    """The snap at which it begins, or `NONE` if it begins at a node."""
    begin: MutableFloats

    @classmethod
    def allocate_arrays(cls, capacity: int) -> Steps:
        numbers = np.empty((4, capacity), np.int32)
        return cls(numbers[0], numbers[1], numbers[2], numbers[3], np.empty(capacity))

    def grow_buffers(self, size: int) -> Steps:
        """Return a buffer of twice the capacity that holds the first `size` steps."""
        columns: list[Any] = list(Steps.allocate_arrays(2 * len(self.arc)))
        for index, column in enumerate(columns):
            column[:size] = self[index][:size]
        return Steps(*columns)


class Candidates(NamedTuple):
    """Those of point i begin at `MAX_CANDIDATES * (i % RING_SIZE)`."""

    sizes: MutableInt32s
    arc: MutableInt32s
    is_flipped: MutableInt32s
    slot: MutableInt32s
    fraction: MutableFloats
    score: MutableFloats
    step: MutableInt32s
    """Its last step. Until that is written: the candidate before it on its arc, or `NONE`."""
    outlier_count: MutableInt32s
    first_outlier: MutableInt32s


class ArcSearch(NamedTuple):
    """Labels by arc. One is valid only if `seen` equals the current `generation`."""

    heap: Heap
    seen: MutableInt64s
    is_target: MutableInt64s
    score: MutableFloats
    """The score on entering the arc."""
    slack: MutableFloats
    """How much longer the route may grow, and still be plausible."""
    before: MutableInt32s
    """An arc, or the bitwise complement of a candidate."""
    step: MutableInt32s
    """The step that takes the whole arc, which all routes through it share; or `NONE`."""
    generation: MutableInt64s


class Workspace(NamedTuple):
    candidates: Candidates
    search: ArcSearch

    @classmethod
    def allocate_arrays(cls, arcs: int) -> Workspace:
        """Only the pages that are used take memory."""
        candidates: list[Any] = [np.zeros(RING_SIZE * MAX_CANDIDATES, kind) for kind in "iiiiddiii"]
        search: list[Any] = [np.zeros(arcs, kind) for kind in "ppddii"]
        search.append(np.zeros(1, np.intp))
        return cls(Candidates(*candidates), ArcSearch(Heap.allocate_arrays(arcs), *search))


@kernel
def compact_steps(steps: Steps, size: int, leaves: MutableInt32s) -> int:
    """Remove the steps that lead to none of `leaves`, and return the new `size`.

    The order of the remaining steps is preserved. `leaves` is updated to their new indices.
    """
    new_indices = np.zeros(size, np.int32)
    for leaf in leaves:
        new_indices[leaf] = 1
    for index in range(size - 1, 0, -1):
        if new_indices[index] and steps.parent[index] != NONE:
            new_indices[steps.parent[index]] = 1
    new_size = 1
    for index in range(1, size):
        if new_indices[index]:
            new_indices[index], parent = new_size, steps.parent[index]
            steps.parent[new_size] = NONE if parent == NONE else new_indices[parent]
            steps.arc[new_size], steps.slot[new_size] = steps.arc[index], steps.slot[index]
            steps.is_flipped[new_size] = steps.is_flipped[index]
            steps.begin[new_size] = steps.begin[index]
            new_size += 1
    for index, leaf in enumerate(leaves):
        leaves[index] = new_indices[leaf]
    return new_size
