"""Handles a `PrepareQuery`."""

from qroute.queries import PreparationAnswer, PrepareQuery
from qroute_worker.engine.context import MIN_BUILD_SECONDS, Context
from qroute_worker.engine.preparation.contraction import Unsuitable, get_contraction, get_order
from qroute_worker.engine.preparation.metric_cache import PREPARATION_STEP_COUNT, get_pruned_metric
from qroute_worker.engine.registry import handles
from qroute_worker.engine.weighting.resolution import resolve_weighting


@handles(PrepareQuery)
def answer_prepare(query: PrepareQuery, context: Context) -> PreparationAnswer:
    runtime, graph_hash = context.runtime, context.graph.hash
    runtime.check_estimate(MIN_BUILD_SECONDS)
    weighting = resolve_weighting(query, context)
    runtime.report_progress(0, PREPARATION_STEP_COUNT)
    order = get_order(weighting, context)
    runtime.report_progress(1, PREPARATION_STEP_COUNT)
    runtime.flush_artifacts()  # Other engines can now contract the graph.
    try:
        contraction = get_contraction(weighting, order, context)
    except Unsuitable as reason:
        return PreparationAnswer(graph_hash, False, str(reason))
    runtime.report_progress(2, PREPARATION_STEP_COUNT)
    metric = get_pruned_metric(weighting, contraction, context)
    nbytes = contraction.nbytes + metric.hierarchy.customization.nbytes + metric.nbytes
    return PreparationAnswer(graph_hash, True, None, *contraction.size, nbytes)
