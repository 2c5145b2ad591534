"""The result of every search: `Path`, and `Paths` for a batch.

A *step* is one traversal of an edge. A step costs its edge's weight, unless an *adjustment* covers
it. An adjustment is a row of floats: the index of the step; the fractions of its edge at which the
step begins and ends; and then the cost of the turn into it under each of the graph's weights.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.graph.labels import Indices
from qroute.graph.shapes import offsets

END = -1
"""The edge index of a path's last entry, which holds only the final node."""
NO_ADJUSTMENTS = np.empty((0, 0))
FIRST_TURN_COLUMN = 3
"""The index of the first turn cost in an adjustment."""

type Column = list[Any] | NDArray[Any]
"""A list is faster to build for one path, and an array for many."""


class Path(NamedTuple):
    """One path, by the indices of a graph's nodes and edges."""

    nodes: Indices
    """The tail of each step's edge, and then the head of the last."""
    edges: Indices
    """The edge of each step, and then `END`."""
    cost: float
    adjustments: NDArray[np.float64] = NO_ADJUSTMENTS
    """A row for each step that covers a fraction of its edge, or has a turn cost."""
    source_index: int = 0
    target_index: int = 0
    """Which of the search's sources and targets it connects."""


class Paths(NamedTuple):
    """A batch of paths over one pool of entries, which paths may share.

    A path is a sequence of *runs*, each a range of the pool. A batch on one road network repeats
    the same main roads, so its pool grows with the graph and not with the number of paths.
    """

    nodes: Indices
    edges: Indices
    """The pool, with entries as in `Path`."""
    runs: Column
    """The begin and the end of each run, interleaved."""
    first_run: Column
    """Path i has `runs[first_run[i] : first_run[i + 1]]`, which is empty if no path exists."""
    costs: Column
    """0 where no path exists."""
    adjustments: NDArray[np.float64]
    first_adjustment: Column
    """Path i has `adjustments[first_adjustment[i] : first_adjustment[i + 1]]`."""

    @classmethod
    def from_paths(cls, paths: Sequence[Path | None]) -> Paths:
        """Return a batch with one run for each path. None stands for a pair with no path."""
        found = [path for path in paths if path]
        ends = offsets([len(path.nodes) for path in found])
        adjustments = [path.adjustments for path in found if len(path.adjustments)]
        return cls(
            np.concatenate([ends[:0], *(path.nodes for path in found)]),
            np.concatenate([ends[:0], *(path.edges for path in found)]),
            ends.repeat(2)[1:-1],
            offsets([2 * bool(path) for path in paths]),
            [path.cost if path else 0.0 for path in paths],
            np.concatenate(adjustments or [NO_ADJUSTMENTS]),
            offsets([len(path.adjustments) if path else 0 for path in paths]),
        )

    @classmethod
    def from_path(cls, path: Path) -> Paths:
        """Return a batch of one, which shares the arrays of `path`."""
        nodes, edges, cost, adjustments, _, _ = path
        return cls(
            nodes, edges, [0, len(nodes)], [0, 2], [cost], adjustments, [0, len(adjustments)]
        )

    @classmethod
    def concatenate(cls, batches: Sequence[Paths]) -> Paths:
        """Return all the paths of `batches` in order. Their pools are appended, not merged."""

        def join(columns: Iterable[Column], dtype: type = np.int32) -> NDArray[Any]:
            return np.concatenate([np.empty(0, dtype), *columns], dtype=dtype, casting="unsafe")

        pool_offsets = offsets([len(batch.nodes) for batch in batches])[:-1]
        runs = join(batch.runs for batch in batches)
        runs += pool_offsets.repeat([len(batch.runs) for batch in batches])
        adjustments = [batch.adjustments for batch in batches if len(batch.adjustments)]
        return cls(
            join(batch.nodes for batch in batches),
            join(batch.edges for batch in batches),
            runs,
            offsets(join(np.diff(batch.first_run) for batch in batches)),
            join((batch.costs for batch in batches), float),
            np.concatenate(adjustments or [NO_ADJUSTMENTS]),
            offsets(join(np.diff(batch.first_adjustment) for batch in batches)),
        )
