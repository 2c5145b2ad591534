"""The other queries, each with new nodes, through `Client` and Redis. The peers run in process.

The large graph is prepared. The small one is too small to be prepared unasked, and its last row is
after asking. RoutingKit has prepared both. One call of `yen` on the large graph takes seconds, so
that row is of one pair.
"""

import time

from scipy.sparse.csgraph import yen

from benchmarks import peers
from benchmarks.timing import against_fastest, compare, comparisons
from qroute import TrainQuery
from tests.support.processes import Cluster


def run(large, small):
    comparisons()
    with Cluster() as cluster:
        cluster.worker()
        client = cluster.client(timeout=600)
        for size, workload, k, pairs in (("large", large, 3, 1), ("small", small, 10, 15)):
            key = client.put_graph(workload.graph)
            if workload is large:
                client.prepare(key)
            client.matrix(workload.graph, workload.nodes(1), workload.nodes(2))
            client.matrix(workload.graph, workload.nodes(2), workload.nodes(1))
            client.alternatives(key, *workload.nodes(2))
            laps = 5 if workload is large else 15
            for work, *race in (
                peers.matrix(client, workload, 7),
                peers.fan(client, workload, laps, outward=False),
                peers.fan(client, workload, laps, outward=True),
                _alternatives(client, workload, k, pairs),
                peers.nearest(client, workload, 31),
                peers.within(client, workload, 31),
            ):
                against_fastest(f"{work}, {size}", *race)
        client.prepare(key)
        work, *race = peers.matrix(client, small, 7)
        against_fastest(f"{work}, small and prepared", *race)

        alone = _throughput(client, large)
        cluster.worker()
        _throughput(client, large)
        compare("a training, large, two workers", _throughput(client, large), "one worker", alone)


def _alternatives(client, workload, k, count):
    return (
        f"{k} alternatives",
        workload.pairs(count),
        lambda pair: client.alternatives(workload.graph.hash, *pair, k=k)[0].cost,
        {"SciPy's `yen`": lambda pair: yen(workload.forward, *workload.index(pair).tolist(), k)[0]},
    )


def _throughput(client, workload):
    """The seconds of each training in a queue of them."""
    key = workload.graph.hash
    began = time.perf_counter()
    jobs = [client.submit_query(key, TrainQuery(goal=goal)) for goal in workload.nodes(150)]
    assert all(job.result().converged for job in reversed(jobs))
    return (time.perf_counter() - began) / len(jobs)
