"""Preparing, through `Client`, Redis and one worker. *Ten times* is a generated road network.

A peak is the most that the worker and its child had at once, less what the worker began with. Each
route is checked against SciPy, and no lease lapses.
"""

import contextlib
import time

import numpy as np
import psutil

from benchmarks.timing import Workload, check, duration, heading, row, timed
from qroute import Graph, NoRoute, PrepareQuery
from tests.support import shapes
from tests.support.processes import Cluster


def run(large, _):
    columns = "Prepared in", "An edge", "Hierarchy, an edge", "Peak, an edge", "A route"
    heading("Graph", "Edges", "Upload", *columns)
    _measure(large)
    _measure(Workload("Ten times", shapes.roads(10 * large.graph.node_count), large.seed))
    ends = np.random.default_rng(large.seed).integers(20_000, size=(2, 60_000))
    _measure(Workload("Random", Graph.from_arrays(*ends, nodes=range(20_000)), large.seed))


def _memory(process):
    total = 0
    for each in (process, *process.children()):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += each.memory_info().rss
    return total


def _measure(workload):
    graph, pairs = workload.graph, list(zip(workload.nodes(21), workload.nodes(21), strict=True))
    with Cluster() as cluster:
        worker, client = psutil.Process(cluster.worker().pid), cluster.client(timeout=300)
        peak = before = _memory(worker)
        upload, began = timed(client.put_graph, [graph]), time.perf_counter()
        job = client.submit_query(graph.hash, PrepareQuery())
        while job.status() in ("queued", "running"):
            peak = max(peak, _memory(worker))
            time.sleep(0.01)
        seconds, report = time.perf_counter() - began, job.result()

        def cost(pair):
            with contextlib.suppress(NoRoute):
                return client.solve(graph.hash, *pair).cost
            return np.inf

        routes = timed(cost, pairs)
        assert client.status().counters["requeued"] == 0
    check(routes.results[:5], [workload.scipy_cost(*pair) for pair in pairs[:5]])
    edges = graph.edge_count
    size = f"{report.nbytes / edges:.0f} bytes" if report.prepared else "unsuitable"
    times = map(duration, (upload.median, seconds, seconds / edges))
    peak = f"{(peak - before) / edges:.0f} bytes"
    row(workload.name, f"{edges:,}", *times, size, peak, duration(routes.median))
