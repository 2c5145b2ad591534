"""Kills are by SIGKILL. qroute and RQ have their default settings."""

import time

import rq

from qroute import Sampling, read_graph
from tests.support import chaos, shapes
from tests.support.processes import Cluster, wait_until

PATIENCE = 180


def run(large, _):
    outcome = chaos.storm(
        jobs=2800, worker_kills=50, redis_kills=20, nodes=100_000, seed=large.seed
    )
    print(
        f"- Through 50 worker kills and 20 Redis kills in {outcome.seconds:.0f} s, six callers of "
        f"three priorities submitted 2,800 jobs. {outcome.right:,} gave SciPy's answer, "
        f"{outcome.cancelled} that were cancelled stayed so, and {len(outcome.lost)} were lost. "
        f"{outcome.requeued} were taken over from a dead worker."
    )
    print(
        f"- Of {outcome.updates:,} updates meanwhile, {outcome.lost_updates} were lost or doubled."
    )
    assert (outcome.lost, outcome.lost_updates) == ([], 0)
    with Cluster() as cluster:
        delays = [_ours(cluster, seed) for seed in range(5)]
        print(f"- A killed worker's job ran again after {min(delays):.1f} to {max(delays):.1f} s.")
        print(f"- On stock RQ, with `Retry` and a spare worker, it {_stock(cluster)}.")


def _ours(cluster, seed):
    workers, client = [cluster.worker(), cluster.worker()], cluster.client()

    def busy():
        pids = {worker.pid for worker in client.status().workers if worker.job}
        return next((worker for worker in workers if worker.pid in pids), None)

    method = Sampling(steps=200_000_000, seed=seed)
    job = client.submit(read_graph(shapes.EXAMPLE), 0, 7, method=method)
    workers.remove(doomed := wait_until(busy))
    doomed.end()
    began = time.monotonic()
    wait_until(busy)
    delay = time.monotonic() - began
    assert job.result().cost == 3
    workers[0].end()
    return delay


def _stock(cluster):
    queue = rq.Queue("stock", connection=cluster.raw)
    doomed, job = cluster.stock_worker(), queue.enqueue(time.sleep, 5, retry=rq.Retry(3))
    doomed.wait_for("time.sleep")
    spare = cluster.stock_worker().wait_for("Listening")
    doomed.end()
    began = time.monotonic()
    try:
        wait_until(lambda: job.id in spare.log, PATIENCE)
    except TimeoutError:
        return f"had not run again after {PATIENCE} s"
    return f"ran again after {time.monotonic() - began:.0f} s"
