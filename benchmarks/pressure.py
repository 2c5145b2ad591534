"""One worker, and backlogs on a graph that is not prepared.

A stall is the longest command in Redis's own slow log.
"""

import time

from benchmarks.timing import check, duration, heading, row, timed
from qroute import BatchQuery, Graph, MatrixQuery, RouteQuery, Sampling
from tests.support.processes import Cluster, wait_until

WAITING = 100_000
CHAIN = Graph.from_edges([(n, n + 1) for n in range(400)])


def run(large, _):
    heading("A small job behind", "Median", "Longest")
    nodes = large.nodes(2000)
    _behind(
        "1,000 routes, large", large, [[RouteQuery(start=nodes[0], goal=g) for g in nodes[:1000]]]
    )
    matrices = [[MatrixQuery(starts=nodes[n:], goals=nodes[n:])] for n in range(3)]
    _behind("a 2,000 x 2,000 matrix, large", large, matrices[:1])
    _behind("three callers' such matrices", large, matrices)
    print()
    heading(f"With {WAITING:,} jobs waiting", "Time", "Stall")
    _stalls(large)


def _behind(work, workload, backlogs):
    with Cluster(prepare_unasked=False) as cluster:
        cluster.worker()
        client = cluster.client()
        key, small = client.put_graph(workload.graph), client.put_graph(CHAIN)
        for backlog, caller in [(queries, cluster.client()) for queries in backlogs]:
            last = [caller.submit_query(key, query) for query in backlog][-1]
        seconds = []
        for goal in range(15):
            time.sleep(0.01 * goal)
            solved = timed(lambda goal: client.solve(small, 0, goal).cost, [goal])
            check(solved.results, [goal])
            seconds += solved.seconds
        assert last.status() != "done"
    row(work, duration(sorted(seconds)[7]), duration(max(seconds)))


def _stalls(large):
    with Cluster(
        "--slowlog-log-slower-than", "200", "--slowlog-max-len", "100000", prepare_unasked=False
    ) as cluster:
        client, raw = cluster.client(timeout=600), cluster.raw
        key, city = client.put_graph(CHAIN), client.put_graph(large.graph)
        callers = [cluster.client(caller=name, priority="low") for name in "ab"]

        def measure(work, action):
            raw.slowlog_reset()
            seconds = timed(lambda _: action(), [0]).median
            slow = [e for e in raw.slowlog_get(100_000) if not e["command"].startswith(b"SLOWLOG")]
            stall = max((entry["duration"] for entry in slow), default=200)
            row(work, duration(seconds), duration(stall / 1e6))

        def submit():
            for n in range(WAITING):
                callers[2 * n // WAITING].submit(key, n % 400, n // 400)

        def work_off():
            cluster.worker()
            wait_until(lambda: client.status().jobs["ok"] >= 5000)

        def cancel_split():
            pairs = [(large.first, goal) for goal in large.nodes(2000)]
            job = client.submit_query(city, BatchQuery(pairs=pairs, method=Sampling()))
            wait_until(lambda: job.progress().total == 2000)
            assert job.cancel()

        def long_batch():
            pairs = [(n % 400, 399) for n in range(1_000_000)]
            assert client.solve_many(key, pairs)[-1].cost == 0

        measure("submitting them, half each from two callers", submit)
        measure("`status`", client.status)
        measure("listing them", client.jobs)
        measure("starting a worker, and 5,000 of them", work_off)
        measure("splitting a job in 2,000, and cancelling it", cancel_split)
        measure("a batch of a million pairs", long_batch)
        measure("cancelling the second caller's", lambda: client.cancel_jobs(caller="b"))
