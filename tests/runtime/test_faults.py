"""Real processes, killed, frozen and restarted. Time limits here only catch a hang."""

import asyncio
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from qroute import (
    AsyncClient,
    BatchQuery,
    Client,
    JobFailed,
    NotConverged,
    Sampling,
    Unavailable,
    UnknownGraph,
)
from tests.support import chaos, shapes
from tests.support.oracle import EIGHT
from tests.support.processes import wait_until
from tests.support.workers import get_lease_deadline, start_paused_worker, start_worker_with_clock

ENDLESS = Sampling(steps=10**10)


def running(client, method=None):
    job = client.submit(EIGHT, 0, 7, method=method or Sampling())
    wait_until(lambda: job.status() == "running")
    return job


@pytest.mark.usefixtures("redis_server")
def test_a_storm_of_kills_loses_nothing():
    outcome = chaos.storm(
        jobs=200,
        worker_kills=5,
        redis_kills=2,
        nodes=30_000,
        lease=1,
        max_attempts=100,
        fork_workers=True,
    )
    assert (outcome.lost, outcome.lost_updates) == ([], 0)
    assert min(outcome.right, outcome.cancelled, outcome.updates) > 0


def test_another_worker_finishes_the_job_of_a_killed_one(empty_cluster):
    cluster = empty_cluster()
    doomed, client = start_paused_worker(cluster, lease=1), cluster.client()
    job = running(client)
    doomed.end()
    cluster.worker()
    assert cluster.client().job(job.id).result().cost == 3
    assert client.status().counters["requeued"] == 1


def test_a_long_job_shows_progress_and_runs_once(empty_cluster):
    cluster = empty_cluster(lease=1)
    cluster.worker()
    client = cluster.client()
    job = running(client, ENDLESS)
    first = wait_until(lambda: job.progress().done)
    first_deadline = get_lease_deadline(cluster)
    wait_until(lambda: get_lease_deadline(cluster) > first_deadline + 1)
    wait_until(lambda: job.progress().done > first)
    status = client.status()
    assert (status.running, status.counters["requeued"]) == (1, 0)


def test_a_frozen_worker_that_resumes_damages_nothing(empty_cluster):
    cluster = empty_cluster()
    frozen, client = start_paused_worker(cluster, lease=1), cluster.client()
    job = running(client)
    frozen.suspend()
    other = cluster.worker()
    route = job.result()
    other.end()
    frozen.resume_jobs()
    frozen.send_signal(signal.SIGCONT)
    assert client.solve(EIGHT, 3, 0).cost == 3
    assert cluster.client().job(job.id).result() == route
    assert client.status().jobs == {"ok": 2, "error": 0, "failed": 0}


def test_a_job_that_keeps_killing_workers_fails_and_can_be_asked_again(empty_cluster):
    cluster = empty_cluster(lease=1, max_attempts=2)
    client = cluster.client()
    job = client.submit(EIGHT, 0, 7, method=ENDLESS)
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(job.result)
        for _ in range(2):
            worker = cluster.worker()
            wait_until(
                lambda pid=worker.pid: any(w.job for w in client.status().workers if w.pid == pid)
            )
            worker.end()
        cluster.worker()
        with pytest.raises(JobFailed, match="died"):
            waiter.result()
    assert "died" in client.status().failures[0].message
    assert client.submit(EIGHT, 0, 7, method=ENDLESS).status() in ("queued", "running")


def test_a_job_past_its_time_limit_fails_and_frees_its_worker(empty_cluster):
    cluster = empty_cluster(job_time_limit=5)
    start_worker_with_clock(cluster, "attempt.progress.done / 1e6")
    client = cluster.client()
    for _ in range(2):
        with pytest.raises(JobFailed, match="time limit"):
            client.solve(EIGHT, 0, 7, method=ENDLESS)
    assert client.solve(EIGHT, 0, 7).cost == 3
    assert client.status().jobs["failed"] == 2


def test_a_waiter_and_a_worker_ride_out_a_restart_of_redis(new_cluster):
    cluster = new_cluster()
    worker, client = start_paused_worker(cluster, lease=60), cluster.client()
    job = cluster.client().job(running(client).id)
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(job.result)
        cluster.redis.end()
        worker.resume_jobs()
        with socket.create_server(("127.0.0.1", cluster.port)) as listener:
            for _ in range(20):  # the outage lasts for this many reconnections
                listener.accept()[0].close()
        cluster.start_redis()
        assert waiter.result().cost == 3
    assert worker.poll() is None


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "frozen"])
def test_without_redis_only_the_cache_answers(new_cluster, how):
    cluster = new_cluster()
    cluster.worker()
    client = cluster.client()
    key = client.put_graph(EIGHT, "city")
    route = client.solve("city", 0, 7)
    if how == signal.SIGSTOP:
        cluster.redis.suspend()
    else:
        cluster.redis.end()
    assert client.solve(key, 0, 7) == route
    for ref, start in (("city", 0), (key, 1)):
        with pytest.raises(Unavailable):
            client.solve(ref, start, 7, timeout=0.2)
    with pytest.raises(Unavailable):
        asyncio.run(AsyncClient(cluster.url).put_graph(shapes.chain(200_000), timeout=0.2))


def test_a_server_that_never_replies_is_unavailable():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        client = Client(f"redis://127.0.0.1:{mute.getsockname()[1]}", timeout=0.2)
        with client, pytest.raises(Unavailable):
            client.solve(EIGHT, 0, 7)


def test_after_redis_is_emptied_whoever_holds_the_graph_recovers(new_cluster):
    cluster = new_cluster()
    client = cluster.client()
    key, job = client.put_graph(EIGHT), client.submit(EIGHT, 0, 7)
    cluster.raw.flushall()
    cluster.raw.script_flush()
    cluster.worker()
    with pytest.raises(UnknownGraph):
        cluster.client().solve(key, 1, 7)
    assert job.result().cost == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw, key: raw.hset(key, "0", (raw.hget(key, "0") or b"")[:-1] + b"!"),
        lambda raw, key: raw.hset(key, "0", (raw.hget(key, "0") or b"")[:20]),
        lambda raw, key: raw.hdel(key, "0"),
        lambda raw, key: raw.hset(key, "head", "junk"),
        lambda raw, key: raw.set(key, "junk"),
    ],
    ids=["changed", "cut short", "no body", "bad head", "wrong type"],
)
def test_a_damaged_value_is_made_again(empty_cluster, damage):
    cluster = empty_cluster(worker_cache_bytes=1)
    cluster.worker()
    route = cluster.client().solve(EIGHT, 6, 7, method=Sampling())
    wait_until(lambda: cluster.raw.keys("*:table:*"))
    for kinds in (["result"], ["result", "table"], ["result", "part"], ["result", "graph"]):
        for kind in kinds:
            for key in cluster.raw.keys(f"qroute:v1:{'?' * 64}:{kind}*"):
                damage(cluster.raw, key)
        assert cluster.client().solve(EIGHT, 6, 7, method=Sampling()) == route
    assert cluster.client().status().counters["trainings"] == 2


@pytest.mark.parametrize(
    ("steps", "error", "status"),
    [(10**10, JobFailed, "failed"), (20_000_000, NotConverged, "done")],
    ids=["out of time", "an error"],
)
def test_a_slice_that_gives_no_routes_ends_its_whole_job(empty_cluster, steps, error, status):
    cluster = empty_cluster(job_time_limit=0.5 if error is JobFailed else 600)
    client = cluster.client()
    worker = start_worker_with_clock(
        cluster, "int(attempt.is_subtask and attempt.progress.total > 0)"
    )
    # Sampling cannot learn a goal from the far end of so long a chain.
    query = BatchQuery(pairs=[(0, goal) for goal in range(1, 9)], method=Sampling(steps=steps))
    job = client.submit_query(shapes.chain(20_000), query)
    with pytest.raises(error):
        job.result()
    worker.wait_for('outcome="split"')
    assert job.status() == status
    assert not cluster.raw.keys("rq:job:*")
    assert client.status().counters["trainings"] <= 2
