"""Learns, verifies, caches and shares Q-tables."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from qroute.artifacts import WORTH_PREPARING_EDGES, Address
from qroute.errors import InvalidRequest, NotConverged
from qroute.graph.labels import listed
from qroute.queries import Sampling
from qroute.queries.methods import SWEEP, Method, get_q_table_address
from qroute_worker.engine.context import Context, Key
from qroute_worker.engine.preparation.metric import Metric
from qroute_worker.engine.q_learning.sampling import sample_goals
from qroute_worker.engine.snapping.snaps import Snaps
from qroute_worker.engine.weighting.weighting import (
    NO_ITEMS,
    Weighting,
    estimate_search_seconds,
    get_weighted_graph,
)
from qroute_worker.kernels.cch.phast import compute_table_by_phast
from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.q_learning.sampling import SamplingResult
from qroute_worker.kernels.q_learning.sweep import learn_by_sweep
from qroute_worker.kernels.q_learning.table import QTable
from qroute_worker.kernels.q_learning.verification import verify_q_table
from qroute_worker.kernels.tolerance import build_verification_error
from qroute_worker.kernels.virtual_edges import INSIDE_EDGE, Seeds, WaypointEdges

MAX_CACHED_TABLES = 16
"""A query that needs more caches none, so that it does not flush the caches."""
WORKER_GOAL_REPEATS, CLIENT_GOAL_REPEATS = 2, 4
"""The request for one goal at which its Q-table is learned."""


class _Outcome(NamedTuple):
    table: QTable
    failure: str | None = None
    """Why it fails verification, and the remedy. A failure is cached, but never shared."""

    @property
    def nbytes(self) -> int:
        return self.table.nbytes


def should_use_q_table(
    snaps: Snaps, start_count: int, context: Context, metric: Metric | None
) -> bool:
    """Count a request for the goals of `snaps`, and return whether their Q-table is to answer it.

    That is so if the table is cached, or the goals keep being requested. A worker learns it for
    the clients that have no engine. A client learns it only for a large graph with no `metric`.
    """
    weighting, is_worker = snaps.weighting, context.runtime.stores_artifacts
    is_counted = weighting.base is None and (
        is_worker or (metric is None and context.graph.edge_count >= WORTH_PREPARING_EDGES)
    )
    marker_key = "has Q-table", weighting.digest, min(snaps.nodes.tolist()[start_count:])
    if not is_counted and context.find_artifact(marker_key) is None:
        return False
    goals = Seeds.from_edges(snaps.connect_waypoints(start_count)[1])
    tables = QTables(weighting, context, SWEEP, metric)
    repeats = WORKER_GOAL_REPEATS if is_worker else CLIENT_GOAL_REPEATS
    return tables.has_table(goals) or (
        is_counted
        and context.state.count_requests(hash(tables.get_key(goals, False))) % repeats == 0
    )


class QTables:
    """The Q-tables of one weighting and one `method`. With a `metric`, PHAST computes them."""

    def __init__(
        self, weighting: Weighting, context: Context, method: Method, metric: Metric | None
    ) -> None:
        if method.name == "sampling" and weighting.turns:
            raise InvalidRequest(
                "Sampling learns a value for each node, and so cannot follow this graph's turn "
                "rules; use the default method, Sweep"
            )
        self._weighting = weighting
        self._context = context
        self._method = method
        self._metric = metric
        self._is_symmetric = weighting.is_symmetric and not context.graph.directed

    def estimate_seconds(self) -> float:
        """Return the time that one table takes."""
        seconds, method = estimate_search_seconds(self._weighting), self._method
        if method.name == "sweep":
            return seconds / 3 if self._metric else seconds
        return 1000 * seconds if method.steps is None else 10 * seconds + 20e-9 * method.steps

    def get_graph(self, is_forward: bool) -> WeightedGraph:
        return get_weighted_graph(self._weighting, self._context, is_forward=is_forward)

    def get_key(self, goals: Seeds, is_forward: bool) -> Key:
        seeds = goals.vertices.tobytes(), goals.costs.tobytes()
        return (
            "Q-table",
            self._weighting.digest,
            *seeds,
            self._method,
            is_forward and not self._is_symmetric,
        )

    def has_table(self, goals: Seeds, is_forward: bool = False) -> bool:
        return self._context.find_artifact(self.get_key(goals, is_forward)) is not None

    def get_table(self, goals: Seeds, is_forward: bool = False, is_shared: bool = True) -> QTable:
        """Return the table of the paths to `goals`, or from them if `is_forward`.

        It comes from memory, from Redis if `is_shared`, or is learned now.

        Raises:
            NotConverged: `Sampling` did not learn a table that passes verification.
        """
        context = self._context
        runtime = self._context.runtime
        is_forward = is_forward and not self._is_symmetric
        # A stored table names edges, and in a forward table several turns can lead onto one edge.
        is_shared &= self._weighting.base is None and not (is_forward and self._weighting.turns)
        # PHAST is faster than decoding a stored table.
        is_shared &= runtime.should_share(0.0 if self._metric else self.estimate_seconds())

        def fetch_or_learn() -> _Outcome:
            if is_shared and (
                record := runtime.fetch_or_lock(self._get_address(goals, is_forward))
            ):
                return _Outcome(
                    QTable.from_edges(
                        self.get_graph(is_forward), goals, record["best"], record["steps"]
                    )
                )
            runtime.check_estimate(self.estimate_seconds())
            return self._learn_table(goals, is_forward, runtime.report_progress)

        outcome = context.get_artifact(
            self.get_key(goals, is_forward), fetch_or_learn, [self._put_marker(goals)]
        )
        if is_shared:
            self._offer_table(goals, is_forward, outcome)
        return _check_outcome(outcome)

    def iterate_tables(
        self, roots: WaypointEdges, indices: Sequence[int], is_forward: bool, is_shared: bool
    ) -> Iterator[tuple[Seeds, QTable]]:
        """Yield the seeds and the table of each of `roots` at `indices`."""
        runtime = self._context.runtime
        for done_count, index in enumerate(indices):
            runtime.report_progress(done_count, len(indices))
            goals = Seeds.from_edges(roots.select_waypoint(index))
            if len(indices) <= MAX_CACHED_TABLES and not runtime.is_subtask:
                yield goals, self.get_table(goals, is_forward, is_shared)
            else:
                yield (
                    goals,
                    _check_outcome(self._learn_table(goals, is_forward, runtime.checkpoint)),
                )

    def run_sampling(self, goals: Seeds, method: Sampling) -> SamplingResult:
        """Run `method` for its Q-values and scores, which no cached table has. Cache its table."""
        result = self._sample_goals(goals, method, self._context.runtime.report_progress)
        outcome = _Outcome(result.table, result.failure)
        self._context.put_artifact(self.get_key(goals, False), outcome, [self._put_marker(goals)])
        if self._weighting.base is None:
            self._offer_table(goals, False, outcome)
        return result

    def _sample_goals(
        self, goals: Seeds, method: Sampling, report: Callable[[int, int], None]
    ) -> SamplingResult:
        self._context.runtime.training_count += 1
        return sample_goals(self.get_graph(False), self.get_graph(True), goals, method, report)

    def _learn_table(
        self, goals: Seeds, is_forward: bool, report: Callable[[int, int], None]
    ) -> _Outcome:
        if self._method.name == "sampling":
            result = self._sample_goals(goals, self._method, report)
            return _Outcome(result.table, result.failure)
        self._context.runtime.training_count += 1
        graph, search_graph = self.get_graph(is_forward), self._weighting.model.graph
        if self._metric and (
            table := compute_table_by_phast(
                self._metric.hierarchy, search_graph, graph, goals, is_forward=is_forward
            )
        ):
            return _Outcome(table)
        table = learn_by_sweep(graph, goals, report)
        if not verify_q_table(graph, goals, table):
            raise build_verification_error("a table of Sweep")
        return _Outcome(table)

    def _put_marker(self, goals: Seeds) -> Key:
        """Record the lowest node of `goals`, so that other routes skip the table lookup."""
        nodes = self._weighting.model.graph.get_nodes(goals.vertices).tolist()
        node = INSIDE_EDGE if goals.costs.any() else min(nodes, default=INSIDE_EDGE)
        key = "has Q-table", self._weighting.digest, node
        self._context.get_artifact(key, lambda: NO_ITEMS)
        return key

    def _offer_table(self, goals: Seeds, is_forward: bool, outcome: _Outcome) -> None:
        """Only the best edges are stored: a third of the bytes, so Redis keeps up with a worker."""
        if self._context.runtime.stores_artifacts and outcome.failure is None:
            table, graph = outcome.table, self.get_graph(is_forward)
            self._context.runtime.offer_artifact(
                self._get_address(goals, is_forward),
                lambda: {"best": table.get_best_edges(graph), "steps": table.step_count},
            )

    def _get_address(self, goals: Seeds, is_forward: bool) -> Address:
        graph = self._context.graph.with_only(self._weighting.name)
        if self._weighting.turns or goals.costs.any():
            names: list[Any] = list(zip(goals.vertices.tolist(), goals.costs.tolist(), strict=True))
        else:
            names = listed(graph.labels.take(goals.vertices))
        return get_q_table_address(graph, names, self._method, is_forward=is_forward)


def _check_outcome(outcome: _Outcome) -> QTable:
    if outcome.failure:
        raise NotConverged(outcome.failure)
    return outcome.table
