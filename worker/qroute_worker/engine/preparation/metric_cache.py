"""Finds, builds and caches the metrics of a search graph."""

from collections import deque
from dataclasses import dataclass, field
from functools import partial

from qroute_worker.engine.context import Context
from qroute_worker.engine.preparation.contraction import ContractedGraph, get_contraction_key
from qroute_worker.engine.preparation.metric import LowerBound, Metric, build_metric
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.cch.astar import Potentials

MAX_CACHED_PATCHES = 8
"""For one search graph. Patches are cheap, and a stream of updates must not flush the cache."""
PREPARATION_STEP_COUNT = 4


@dataclass
class Usage:
    """Counters for one search graph. A race between threads only shifts a background task."""

    nbytes = 0
    latest_digests: dict[str, str] = field(default_factory=dict)
    """By weight name, the stored graph's weighting that was customized last."""
    patched_digests: deque[str] = field(default_factory=deque)
    search_count: int = 0
    """The searches that ran for lack of a contraction."""
    requested_count: int = 0
    """`search_count` when the workers were last asked to prepare the graph."""
    next_poll_time: float = 0.0
    load_count: int = 0
    """How often the graph was contracted, which is more than once only after evictions."""
    is_rejected: bool = False
    """Whether the graph is unsuitable, or its hierarchy is too large for this cache."""


def get_usage(weighting: Weighting, context: Context) -> Usage:
    usage: Usage | None = context.find_artifact(key := ("usage", weighting.search_graph_key))
    if usage is None:
        context.put_artifact(key, usage := Usage())
    return usage


def find_metric(weighting: Weighting, context: Context) -> Metric | None:
    metric: Metric | None = context.find_artifact(("metric", weighting.digest))
    return metric


def find_similar_metric(weighting: Weighting, context: Context) -> Metric | None:
    """Return the metric without the request's options, or else that of an earlier version."""
    if weighting.base and (metric := find_metric(weighting.base, context)):
        return metric
    latest: Metric | None = context.find_artifact(
        ("metric", get_usage(weighting, context).latest_digests.get(weighting.name))
    )
    return latest


def find_potentials(weighting: Weighting, context: Context) -> Potentials | None:
    """Return the potentials of a hierarchy in which no arc costs more than under `weighting`."""
    if (metric := find_similar_metric(weighting, context)) and metric.weighting.is_lower_bound_of(
        weighting
    ):
        return Potentials(metric.hierarchy.tree, metric.hierarchy.up, metric.hierarchy.down)
    bound: LowerBound | None = context.find_artifact(
        ("lower bound", weighting.search_graph_key, weighting.name)
    )
    return bound.potentials if bound and bound.weighting.is_lower_bound_of(weighting) else None


def build_lower_bound(weighting: Weighting, contraction: ContractedGraph, context: Context) -> None:
    """Cache potentials that hold under any closures, even where those allow new U-turns."""
    if not find_potentials(weighting, context):
        relaxed = (weighting.base or weighting).remove_closures(allows_u_turns=True)
        tree, _, _, up, down, _ = (
            build_metric(relaxed, contraction, context, is_cached=False).prune_metric().hierarchy
        )
        key = "lower bound", weighting.search_graph_key, weighting.name
        holds = get_contraction_key(weighting), *weighting.holds
        context.put_artifact(key, LowerBound(relaxed, Potentials(tree, up, down)), holds)


def patch_similar_metric(
    weighting: Weighting, context: Context, max_triangles: int
) -> Metric | None:
    """Cache and return a partial customization for `weighting`, if `max_triangles` suffice."""
    similar = find_similar_metric(weighting, context)
    if not (metric := similar and similar.patch_metric(weighting, max_triangles)):
        return None
    if metric.has_large_patch and weighting.base is None:
        subject = "merge patch", weighting.search_graph_key, weighting.name
        context.schedule_task(subject, partial(get_full_metric, weighting, metric.contraction))
    return _put_metric(metric, context)


def get_full_metric(weighting: Weighting, contraction: ContractedGraph, context: Context) -> Metric:
    if (metric := find_metric(weighting, context)) and not metric.is_patched:
        return metric
    return _put_metric(build_metric(weighting, contraction, context), context)


def get_pruned_metric(
    weighting: Weighting, contraction: ContractedGraph, context: Context
) -> Metric:
    metric = get_full_metric(weighting, contraction, context)
    context.runtime.report_progress(3, PREPARATION_STEP_COUNT)
    return metric if metric.is_pruned else _put_metric(metric.prune_metric(), context)


def _put_metric(metric: Metric, context: Context) -> Metric:
    weighting, usage = metric.weighting, get_usage(metric.weighting, context)
    holds = get_contraction_key(weighting), metric.customization_key, *weighting.holds
    context.put_artifact(("metric", weighting.digest), metric, holds)
    if weighting.base is None:
        usage.latest_digests[weighting.name] = weighting.digest
    if metric.is_patched:
        usage.patched_digests.append(weighting.digest)
    if len(usage.patched_digests) > MAX_CACHED_PATCHES:
        oldest = context.find_artifact(key := ("metric", usage.patched_digests.popleft()))
        if oldest and oldest.is_patched and key[1] not in list(usage.latest_digests.values()):
            context.evict_artifact(key)
    return metric
