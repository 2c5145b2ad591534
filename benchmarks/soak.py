"""New goals, starts and results, until ten times each cache's budget of 50 MB has gone through."""

import math
import os
import subprocess
import sys

from benchmarks.timing import Workload, check, heading, row
from tests.support import shapes
from tests.support.processes import Cluster, megabytes

BUDGET = 50_000_000
NODES = 40_000


def run(large, _):
    # A process of its own, since freed memory of the other suites would hide the client's growth.
    subprocess.run([sys.executable, "-m", "benchmarks.soak", str(large.seed)], check=True)


def _soak(seed):
    workload = Workload("roads", shapes.roads(NODES, seed), seed)
    budgets = {f"{holder}_cache_bytes": BUDGET for holder in ("redis", "worker", "client")}
    heading("Budgets gone through", "Redis", "Its keys", "Worker", "Client")
    with Cluster(**budgets) as cluster:
        worker, client = cluster.worker(), cluster.client()
        key = client.put_graph(workload.graph)
        for turn in range(1, 11):
            # A stored table takes 4 bytes a node, and the costs of all nodes take 16.
            for goal in workload.nodes(BUDGET // (20 * NODES) + 1):
                starts, expected = workload.nodes(8), workload.scipy_table(goal)[0]
                check([client.solve(key, start, goal).cost for start in starts], expected[starts])
                check(sum(client.within(key, goal, math.inf, inward=True).values()), expected.sum())
            if turn % 2 == 0:
                redis = cluster.raw.info()["used_memory"] / 1e6
                sizes = redis, megabytes(worker.pid), megabytes(os.getpid())
                redis, *others = (f"{size:.0f} MB" for size in sizes)
                row(turn, redis, f"{cluster.raw.dbsize():,}", *others)


if __name__ == "__main__":
    _soak(int(sys.argv[1]))
