"""Handles a `TrainQuery`: learns one Q-table, and reports on it."""

from dataclasses import replace

import numpy as np

from qroute.graph import Graph
from qroute.graph.points import Point
from qroute.queries import Sampling, TrainingAnswer, TrainQuery
from qroute.queries.train import MAX_MATRIX_NODES
from qroute_worker.engine.algorithms.selection import select_algorithm
from qroute_worker.engine.context import Context
from qroute_worker.engine.registry import handles
from qroute_worker.engine.snapping.snaps import snap_waypoints
from qroute_worker.engine.weighting.resolution import resolve_weighting
from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.jit import Floats
from qroute_worker.kernels.q_learning.sampling import ScoreCurve
from qroute_worker.kernels.virtual_edges import Seeds


@handles(TrainQuery)
def train_table(query: TrainQuery, context: Context) -> TrainingAnswer:
    graph, goal, method = context.graph, query.required_goal, query.method
    weighting = resolve_weighting(query, context)
    goals = Seeds.from_edges(snap_waypoints([goal], weighting, context).connect_waypoints(0)[1])
    tables = select_algorithm(weighting, context, method, bulk_search_count=1).get_q_tables()
    if isinstance(method, Sampling):
        table, failure, actions, q, curve = tables.run_sampling(goals, method)
    else:
        table, failure, curve = tables.get_table(goals), None, ScoreCurve(np.empty(0), np.empty(0))
    context.runtime.flush_artifacts()  # The caller expects the table to be stored on return.

    stored_goal = goal.to_dict() if isinstance(goal, Point) else goal
    report = failure is None, failure, table.step_count, curve.scores, curve.steps
    answer = TrainingAnswer(graph.hash, stored_goal, method.name, *report)
    if graph.node_count > MAX_MATRIX_NODES:
        return answer
    if isinstance(method, Sampling):
        return _add_q_matrix(answer, graph, actions, q, np.maximum)
    actions = tables.get_graph(is_forward=True)
    q = actions.weight + table.cost[actions.head]
    actions = actions._replace(head=weighting.model.graph.get_nodes(actions.head))
    return _add_q_matrix(answer, graph, actions, q, np.minimum)


def _add_q_matrix(
    answer: TrainingAnswer, graph: Graph, actions: WeightedGraph, q: Floats, select_better: np.ufunc
) -> TrainingAnswer:
    """Each row is for a route that begins at its node. Parallel edges count as the better one."""
    count = graph.node_count
    is_open = (actions.weight < np.inf) & (actions.tail < count)
    cells, q = (actions.tail * count + actions.head)[is_open], q[is_open]
    cells, first, cell_of = np.unique(cells, return_index=True, return_inverse=True)
    values = q[first]
    select_better.at(values, cell_of, q)
    nodes = graph.labels.take(np.arange(count))
    return replace(answer, nodes=nodes, states=cells // count, actions=cells % count, q=values)
