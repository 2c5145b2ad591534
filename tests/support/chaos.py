"""Kills workers and Redis under a stream of jobs, cancels and updates, and checks every outcome."""

import math
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from scipy.sparse.csgraph import dijkstra

from qroute import Graph, JobCancelled, QRouteError
from tests.support import shapes
from tests.support.processes import Cluster, wait_until

PRIORITIES = ("low", "normal", "high")


@dataclass
class Outcome:
    right: int
    cancelled: int
    lost: list
    """What each other job gave."""
    updates: int
    lost_updates: int
    """Acknowledged, and then missing or applied twice."""
    requeued: int
    seconds: float


def storm(*, jobs, worker_kills, redis_kills, nodes, seed=0, **settings):
    """Each job has a goal of its own, and is collected by its id, so nobody submits it again."""
    rng, began = random.Random(seed), time.monotonic()
    graph = shapes.roads(nodes, seed)
    pairs = [(rng.randrange(nodes), goal) for goal in rng.sample(range(nodes), jobs)]
    kills = ["worker"] * worker_kills + ["redis"] * redis_kills
    rng.shuffle(kills)

    with Cluster(timeout=120, **settings) as cluster, ThreadPoolExecutor() as pool:
        workers, calm = [cluster.worker(), cluster.worker()], threading.Event()
        callers = [cluster.client(priority=priority) for priority in PRIORITIES * 2]
        client = cluster.client()
        key, ids, cancelled = client.put_graph(graph), [], set()
        client.put_graph(Graph.from_edges([("hub", "end")], directed=True), "live")
        updaters = [pool.submit(_keep_updating, cluster.client(), name, calm) for name in "ab"]
        try:
            for turn, kill in enumerate(kills):
                victim = rng.randrange(len(workers))
                workers[victim].wait_for("started")
                share = pairs[jobs * turn // len(kills) : jobs * (turn + 1) // len(kills)]
                if turn == 0:  # so that some cancellations come in time, however fast workers are
                    cluster.raw.set("rq:suspended", 1)
                batch = [rng.choice(callers).submit(key, *pair) for pair in share]
                ids += [job.id for job in batch]
                cancelled |= {job.id for job in batch if rng.random() < 0.1 and job.cancel()}
                cluster.raw.delete("rq:suspended")
                waiting_count = rng.randint(0, len(batch))
                wait_until(lambda count=waiting_count: client.status().waiting <= count)
                if kill == "redis":
                    cluster.redis.end()
                    cluster.start_redis()
                else:
                    workers[victim].end()
                    workers[victim] = cluster.worker(ready=False)
        finally:
            calm.set()
        updates = [node for updater in updaters for node in updater.result()]

        collector = cluster.client()
        results = [_outcome(collector, job_id) for job_id in ids]
        assert all(worker.poll() is None for worker in workers), "a worker gave up"
        wait_until(lambda: not cluster.raw.keys("rq:job:*"))
        assert not [caller for caller in client.status().callers if caller.reserved_bytes]
        requeued, seconds = client.status().counters["requeued"], time.monotonic() - began
        closed = [(each.edge[1], each.reasons) for each in collector.closures("live")]

    lost_updates = abs(len(closed) - len(updates)) + len(set(updates) - dict(closed).keys())
    lost_updates += sum(reasons != [node] for node, reasons in closed)
    matrix, lost = shapes.scipy_matrix(graph), []
    for job_id, result, pair in zip(ids, results, pairs, strict=True):
        if job_id in cancelled:
            is_right = isinstance(result, JobCancelled)
        else:
            is_right = not isinstance(result, QRouteError) and _is_right(matrix, result, *pair)
        lost += [] if is_right else [result]
    right = jobs - len(cancelled) - len(lost)
    return Outcome(right, len(cancelled), lost, len(updates), lost_updates, requeued, seconds)


def _keep_updating(client, name, calm):
    """Each update adds an edge and closes it, so one that applied twice would show as two."""
    done = []
    while not (done and calm.wait(0.05)):
        node = f"{name}{len(done)}"
        client.update("live", add=[("hub", node)], close=[("hub", node)], reason=node)
        done.append(node)
    return done


def _outcome(client, job_id):
    try:
        return client.job(job_id).result()
    except QRouteError as error:
        return error


def _is_right(matrix, route, start, goal):
    best, nodes = dijkstra(matrix, indices=start)[goal], route.nodes
    walked = matrix[nodes[:-1], nodes[1:]].sum() if start != goal else 0
    ends_are_right = (nodes[0], nodes[-1]) == (start, goal)
    return ends_are_right and math.isclose(route.cost, best) and math.isclose(walked, best)
