"""Classic Q-learning for any goal. `kernels/q_learning/sampling.py` has the update rule."""

from collections.abc import Callable

import numpy as np

from qroute.queries import Sampling
from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.q_learning.sampling import SamplingResult, learn_by_sampling
from qroute_worker.kernels.q_learning.table import QTable
from qroute_worker.kernels.q_learning.verification import verify_q_table
from qroute_worker.kernels.tolerance import COST_TOLERANCE, build_verification_error
from qroute_worker.kernels.virtual_edges import Seeds


def sample_goals(
    backward: WeightedGraph,
    forward: WeightedGraph,
    goals: Seeds,
    method: Sampling,
    report: Callable[[int, int], None],
) -> SamplingResult:
    """Learn the table of `goals` by `method`.

    A reward leads to one node, so a point takes one run for each node that leads to it.
    """
    runs = [
        learn_by_sampling(backward, forward, goal, method, report)
        for goal in goals.vertices.tolist()
    ]
    if len(runs) == 1 and not goals.costs[0]:
        return runs[0]
    costs = [run.table.cost + cost for run, cost in zip(runs, goals.costs, strict=True)]
    edges = np.array([run.table.get_best_edges(backward) for run in runs])
    edges = np.take_along_axis(edges, np.argmin(costs, axis=0)[None], axis=0)[0]
    table = QTable.from_edges(backward, goals, edges, sum(run.table.step_count for run in runs))
    failure = next((run.failure for run in runs if run.failure), None)
    if not (failure or verify_q_table(backward, goals, table, COST_TOLERANCE)):
        raise build_verification_error("a table of Sampling")
    return runs[0]._replace(table=table, failure=failure)
