"""Selects the algorithm for a query, by a fixed rule."""

from qroute.queries.methods import SWEEP, Method
from qroute_worker.engine.algorithms.algorithm import Algorithm
from qroute_worker.engine.algorithms.cch import AStar, CchQuery
from qroute_worker.engine.algorithms.dijkstra import Dijkstra
from qroute_worker.engine.context import Context
from qroute_worker.engine.preparation.metric_cache import find_metric, find_potentials
from qroute_worker.engine.preparation.scheduling import customize_if_cheaper, schedule_preparation
from qroute_worker.engine.q_learning.algorithm import QLearning
from qroute_worker.engine.q_learning.tables import should_use_q_table
from qroute_worker.engine.snapping.snaps import Snaps
from qroute_worker.engine.weighting.weighting import Weighting


def select_algorithm(
    weighting: Weighting,
    context: Context,
    method: Method = SWEEP,
    snaps: Snaps | None = None,
    bulk_search_count: int = 0,
) -> Algorithm:
    """Return the first algorithm that applies. This never waits for a graph to be prepared.

    Args:
        snaps: A start followed by its goals, if one Q-table could answer the query.
        bulk_search_count: For a matrix or a large batch, the number of times that Dijkstra's
            algorithm would search the graph.
    """
    if method.name == "sampling":
        return QLearning(weighting, context, method, None)
    metric = find_metric(weighting, context)
    if snaps and should_use_q_table(snaps, 1, context, metric):
        return QLearning(weighting, context, method, metric)
    if not (metric and metric.is_pruned):
        schedule_preparation(weighting, context, bulk_search_count or 1)
    if metric:
        return CchQuery(weighting, context, metric)
    if not bulk_search_count and (potentials := find_potentials(weighting, context)):
        return AStar(weighting, context, potentials)
    if metric := customize_if_cheaper(weighting, context, bulk_search_count or 1):
        return CchQuery(weighting, context, metric)
    return Dijkstra(weighting, context)
