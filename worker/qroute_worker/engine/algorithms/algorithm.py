"""The interface that every algorithm implements."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

from qroute.queries.methods import SWEEP
from qroute.routes import Path, Paths
from qroute_worker.engine.context import Context
from qroute_worker.engine.preparation.metric import Metric
from qroute_worker.engine.q_learning.tables import QTables
from qroute_worker.engine.weighting.weighting import Weighting, estimate_search_seconds
from qroute_worker.kernels.cost_model import CostModel
from qroute_worker.kernels.jit import Floats
from qroute_worker.kernels.virtual_edges import VirtualEdges, WaypointEdges

PATHS_PER_CHUNK = 16


class MatrixProblem(NamedTuple):
    """The two sides of a matrix. Q-tables are rooted at `roots`, the side with fewer waypoints."""

    roots: WaypointEdges
    leaves: WaypointEdges
    is_forward: bool
    """Whether the roots are the starts."""


class Total(NamedTuple):
    """Another weight, to be summed along the cheapest paths."""

    digest: str
    model: CostModel
    root_totals: Floats
    leaf_totals: Floats
    """What each virtual edge adds."""


class MatrixPlan(NamedTuple):
    seconds: float
    """An estimate."""
    compute_rows: Callable[[Total | None], Floats] | None = None
    """Returns a row for each root. Q-tables compute the rows that have a NaN, or else all."""


class Algorithm(ABC):
    """Finds shortest paths under one weighting, for one request.

    Its estimates derive from the graph's size. They decide where a query runs and whether its job
    is split, but never which algorithm answers it.
    """

    metric: Metric | None = None

    def __init__(self, weighting: Weighting, context: Context) -> None:
        self.weighting, self.context = weighting, context

    @property
    def min_paths_per_table(self) -> int:
        """If this many paths share a goal or a start, one Q-table finds them faster."""
        return 3

    @abstractmethod
    def find_path(self, sources: VirtualEdges, targets: VirtualEdges) -> Path | None:
        """Return the verified cheapest path from any of `sources` to any of `targets`."""

    def find_paths(self, starts: WaypointEdges, goals: WaypointEdges) -> Iterator[Paths]:
        """Yield the path from each of `starts` to its item of `goals`, in chunks."""
        for chunk in itertools.batched(range(starts.waypoint_count), PATHS_PER_CHUNK, strict=False):
            paths = []
            for index in chunk:
                self.context.runtime.checkpoint()
                paths.append(
                    self.find_path(starts.select_waypoint(index), goals.select_waypoint(index))
                )
            yield Paths.from_paths(paths)

    def estimate_path_seconds(self) -> float:
        return 0.4 * estimate_search_seconds(self.weighting)

    def plan_matrix(self, problem: MatrixProblem) -> MatrixPlan:
        return MatrixPlan(problem.roots.waypoint_count * self.get_q_tables().estimate_seconds())

    def get_q_tables(self) -> QTables:
        return QTables(self.weighting, self.context, SWEEP, self.metric)
