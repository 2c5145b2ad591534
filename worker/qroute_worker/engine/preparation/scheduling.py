"""Decides when to build each part of a hierarchy, by counting requests.

A query builds only what is less work than answering without it. The rest runs in the background.
"""

import math
import time
from functools import partial

from qroute.artifacts import WORTH_PREPARING_EDGES
from qroute.errors import LimitExceeded
from qroute_worker.engine.context import MIN_BUILD_SECONDS, Context
from qroute_worker.engine.preparation.contraction import (
    ContractedGraph,
    Unsuitable,
    fetch_order,
    get_contraction,
    get_contraction_key,
)
from qroute_worker.engine.preparation.metric import Metric
from qroute_worker.engine.preparation.metric_cache import (
    build_lower_bound,
    find_metric,
    find_potentials,
    get_full_metric,
    get_pruned_metric,
    get_usage,
    patch_similar_metric,
)
from qroute_worker.engine.weighting.weighting import Weighting, estimate_search_seconds

HEAVY_USE_COUNT = 256
"""After this many searches, a weighting gets a full, pruned metric of its own."""
SEARCHES_BEFORE_PREPARING = 50
"""After this many on a graph with no order, the workers are asked to compute one."""
SEARCHES_PER_CONTRACTION = 10
"""Contracting a graph in a stored order is about as much work as this."""
TRIANGLES_PER_SEARCHED_ITEM, MIN_TRIANGLE_BUDGET = 8, 400_000
"""A search is as much work as this many triangles per arc and vertex. The minimum takes 1 ms."""
SECONDS_PER_TRIANGLE = 2.5e-9
POLL_SECONDS, MAX_POLL_SECONDS = 0.25, 60.0


def schedule_preparation(weighting: Weighting, context: Context, search_count: int) -> None:
    """Count `search_count` searches that have no pruned metric, and schedule what would help."""
    contraction: ContractedGraph | None = context.find_artifact(get_contraction_key(weighting))
    if contraction is None:
        _schedule_contraction(weighting.base or weighting, context, search_count)
        return
    # A task runs whenever the count passes a power of 4, so metrics that evict each other back off.
    count = context.state.count_requests(weighting.digest, search_count)
    if (count.bit_length() + 1) // 2 == ((count - search_count).bit_length() + 1) // 2:
        return
    subject = weighting.search_graph_key, weighting.name, weighting.base is None
    if count >= HEAVY_USE_COUNT:
        context.schedule_task(subject, partial(get_pruned_metric, weighting, contraction))
    elif weighting.base is None and not find_metric(weighting, context):
        context.schedule_task(subject, partial(_update_metric, weighting, contraction))
    if (
        weighting.model.restricts_u_turns
        and len(weighting.model.closures)
        and not find_potentials(weighting, context)
    ):
        context.schedule_task(
            ("lower bound", *subject), partial(build_lower_bound, weighting, contraction)
        )


def customize_if_cheaper(
    weighting: Weighting, context: Context, search_count: int
) -> Metric | None:
    """Return a new metric for `weighting`, if that is less work than `search_count` searches."""
    contraction = context.find_artifact(get_contraction_key(weighting))
    if (
        contraction is None
        and search_count > SEARCHES_PER_CONTRACTION
        and _may_prepare(weighting, context)
    ):
        context.runtime.check_estimate(
            SEARCHES_PER_CONTRACTION * estimate_search_seconds(weighting)
        )
        contraction = _load_contraction(weighting, context)
    if contraction is None:
        return None
    graph, work = weighting.model.graph, contraction.customization_work
    budget = TRIANGLES_PER_SEARCHED_ITEM * (len(graph.head) + graph.vertex_count) * search_count
    budget = max(budget, MIN_TRIANGLE_BUDGET)
    context.runtime.check_estimate(MIN_BUILD_SECONDS)
    if metric := patch_similar_metric(
        weighting, context, min(budget, max(work // 4, MIN_TRIANGLE_BUDGET))
    ):
        return metric
    if work > budget:
        return None
    context.runtime.check_estimate(work * SECONDS_PER_TRIANGLE)
    return get_full_metric(weighting, contraction, context)


def _update_metric(weighting: Weighting, contraction: ContractedGraph, context: Context) -> None:
    max_triangles = max(contraction.customization_work // 4, MIN_TRIANGLE_BUDGET)
    if not (
        find_metric(weighting, context) or patch_similar_metric(weighting, context, max_triangles)
    ):
        get_full_metric(weighting, contraction, context)


def _may_prepare(weighting: Weighting, context: Context) -> bool:
    return (
        context.graph.edge_count >= WORTH_PREPARING_EDGES
        and context.runtime.should_share(math.inf)
        and not get_usage(weighting, context).is_rejected
    )


def _schedule_contraction(weighting: Weighting, context: Context, search_count: int) -> None:
    if _may_prepare(weighting, context):
        usage = get_usage(weighting, context)
        usage.search_count += search_count
        # A program that searches only once has no use for a hierarchy.
        if usage.search_count > 1 and time.monotonic() > usage.next_poll_time:
            usage.next_poll_time = time.monotonic() + POLL_SECONDS
            subject = "contract", weighting.search_graph_key, weighting.name
            context.schedule_task(subject, partial(_poll_order, weighting))


def _poll_order(weighting: Weighting, context: Context) -> None:
    usage = get_usage(weighting, context)
    usage.next_poll_time = math.inf  # It stays so after an error.
    if contraction := _load_contraction(weighting, context):
        get_pruned_metric(weighting, contraction, context)
        usage.load_count += 1
    elif not usage.is_rejected and usage.search_count > max(
        SEARCHES_BEFORE_PREPARING, 2 * usage.requested_count
    ):
        usage.requested_count = usage.search_count
        context.runtime.request_preparation(context.graph)
    usage.next_poll_time = time.monotonic() + min(
        POLL_SECONDS * 4 ** min(usage.load_count, 4), MAX_POLL_SECONDS
    )


def _load_contraction(weighting: Weighting, context: Context) -> ContractedGraph | None:
    """Contract the graph, if a worker has stored its order."""
    try:
        return (order := fetch_order(context)) and get_contraction(weighting, order, context)
    except LimitExceeded, Unsuitable:
        get_usage(weighting, context).is_rejected = True
        return None
