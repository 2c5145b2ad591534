"""The state of the whole service as Prometheus metrics. Every gateway gives the same."""

import itertools
import math
from collections.abc import Iterator, Mapping

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from qroute.store.namespace import BUCKET_SECONDS
from qroute.store.status import Status, Timing

_COUNTERS = {
    "submitted": "Jobs queued.",
    "joined": "Requests that joined a job already under way.",
    "hits": "Requests answered by a result in Redis.",
    "cancelled": "Jobs cancelled.",
    "postponed": "Times that a job went back to the queue, as its answer had no room.",
    "requeued": "Jobs queued again after their worker went silent.",
    "trainings": "Tables trained.",
    "evictions": "Values evicted from the cache in Redis.",
}


def exposition(status: Status) -> bytes:
    return generate_latest(_Snapshot(status))


class _Snapshot(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        worker_bytes = sum(worker.cache_bytes for worker in status.workers)
        for name, text, value in (
            ("workers", "Live workers.", len(status.workers)),
            ("queue_depth", "Jobs waiting.", status.waiting),
            ("queue_age_seconds", "How long the oldest has waited.", status.oldest_wait),
            ("jobs_running", "Jobs running.", status.running),
            ("suspended", "Whether `rq suspend` holds the workers back.", int(status.suspended)),
            ("cache_bytes", "The cache in Redis.", status.cache_bytes),
            ("cache_budget_bytes", "Its budget.", status.cache_budget),
            ("worker_cache_bytes", "The caches of all workers.", worker_bytes),
        ):
            yield GaugeMetricFamily(f"qroute_{name}", text, value)
        for name, text in _COUNTERS.items():
            yield CounterMetricFamily(f"qroute_{name}", text, status.counters[name])

        jobs = CounterMetricFamily("qroute_jobs", "Jobs ended.", labels=["outcome"])
        yield _filled(jobs, status.jobs)
        stored = GaugeMetricFamily("qroute_stored_bytes", "Values in Redis.", labels=["tier"])
        yield _filled(stored, status.stored_bytes)

        yield _histogram("qroute_job_wait_seconds", "How long jobs waited to start.", status.waits)
        yield _histogram("qroute_job_seconds", "How long jobs ran, over all slices.", status.runs)


def _histogram(name: str, text: str, timings: list[Timing]) -> Metric:
    family = HistogramMetricFamily(name, text, labels=["kind", "priority", "outcome"])
    bounds = list(map(floatToGoString, (*BUCKET_SECONDS, math.inf)))
    for timing in timings:
        buckets = list(zip(bounds, itertools.accumulate(timing.counts), strict=True))
        family.add_metric([timing.kind, timing.priority, timing.outcome], buckets, timing.seconds)
    return family


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Mapping[str, int]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family
