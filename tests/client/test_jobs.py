"""Listing and cancelling."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from qroute import BatchQuery, InvalidRequest, JobCancelled, JobFailed, MatrixQuery, Sampling
from qroute_service import embedded
from tests.support import shapes
from tests.support.clients import both_clients, connected
from tests.support.oracle import EIGHT
from tests.support.processes import wait_until
from tests.support.workers import start_worker_with_clock

ENDLESS = Sampling(steps=10**10)
VAST = MatrixQuery(starts=range(4000), goals=range(4000))


@both_clients
def test_jobs_are_listed_by_status_and_caller(empty_cluster, flavour):
    cluster = empty_cluster()
    cluster.worker()
    with connected(flavour, cluster.url, caller="dispatch", priority="high") as client:
        client.matrix(EIGHT, [0], [7])
        running = client.submit(EIGHT, 0, 7, method=ENDLESS)
        wait_until(lambda: running.progress().done)
        key = client.put_graph(shapes.chain(200))
        queued = [cluster.client(caller="b").submit(key, 0, goal).id for goal in range(120)]

        first, *rest = client.jobs()
        assert (first.id, first.kind, first.graph_hash) == (running.id, "route", EIGHT.hash)
        assert (first.caller, first.priority, first.status) == ("dispatch", "high", "running")
        assert 0 < first.progress.done < first.progress.total
        assert [job.id for job in rest] == [job.id for job in client.jobs(caller="b")] == queued
        assert [job.id for job in client.jobs(status="queued", limit=3)] == queued[:3]
        assert [job.id for job in client.jobs(status="running")] == [running.id]
        assert [job.kind for job in client.jobs(status="done")] == ["matrix"]
        with pytest.raises(InvalidRequest, match="status"):
            client.jobs(status="waiting")

        assert client.cancel_jobs(caller="b") == 120
        assert running.cancel()
        assert (client.jobs(), len(client.jobs(status="failed"))) == ([], 121)


def test_every_waiter_hears_of_a_cancellation_and_only_a_new_call_restarts(empty_cluster):
    cluster = empty_cluster()
    client = cluster.client()
    job, unwatched = client.submit(EIGHT, 0, 7), cluster.client().submit(EIGHT, 0, 7)
    with ThreadPoolExecutor() as pool:
        waiters = [pool.submit(cluster.client().solve, EIGHT, 0, 7) for _ in range(2)]
        wait_until(lambda: client.status().counters["joined"] == 3)
        assert cluster.client().job(job.id).cancel()
        assert cluster.client().job(job.id).status() == "failed"
        assert client.cached(EIGHT, 0, 7) is None
        assert client.status().waiting == 0
        again = client.submit(EIGHT, 0, 7)  # before the others have looked
        for ask in (job.result, *(waiter.result for waiter in waiters)):
            with pytest.raises(JobCancelled):
                ask()
    assert unwatched.cancel()  # its own job, and not the new one
    cluster.worker()
    assert again.result().cost == 3
    assert not again.cancel()
    assert (job.status(), again.status(), client.jobs(status="failed")) == ("failed", "done", [])
    assert client.status().counters["submitted"] == 2


@pytest.mark.parametrize("is_split", [False, True])
def test_cancelling_frees_the_worker_and_all_that_the_job_held(empty_cluster, is_split):
    cluster = empty_cluster(lease=3600)  # a cancellation must not wait for a fraction of the lease
    cluster.worker()
    client = cluster.client()
    if is_split:
        job = client.submit_query(shapes.grid(40_000), VAST)
    else:
        job = client.submit(EIGHT, 0, 7, method=ENDLESS)
    wait_until(lambda: job.progress().done)
    assert job.cancel()
    assert client.solve(EIGHT, 1, 7).cost == 2
    status = client.status()
    assert (status.waiting, status.running, status.callers) == (0, 0, [])
    assert status.stored_bytes["held"] == 0
    assert len(cluster.raw.keys("*:result:*")) == 1
    assert not cluster.raw.keys("*:job:*") + cluster.raw.keys("*:texts:*")
    assert [run.outcome for run in status.runs if run.seconds].count("cancelled") == 1


def test_an_embedded_job_can_be_listed_and_cancelled():
    with embedded() as client:
        job = client.submit(EIGHT, 0, 7, method=ENDLESS)
        wait_until(lambda: client.jobs(status="running"))
        assert job.cancel()
        with pytest.raises(JobCancelled):
            job.result()
        assert client.submit(EIGHT, 0, 7).result().cost == 3
        assert client.status().counters["cancelled"] == 1


def test_the_time_limit_is_for_all_slices_together(empty_cluster):
    cluster = empty_cluster(job_time_limit=250)
    start_worker_with_clock(cluster, "100")
    client = cluster.client()
    with pytest.raises(JobFailed, match="time limit"):
        client.submit_query(shapes.grid(40_000), VAST).result()
    assert client.status().jobs == {"ok": 0, "error": 0, "failed": 1}


def test_the_time_limit_leaves_out_the_wait_in_the_queue(empty_cluster):
    cluster = empty_cluster(job_time_limit=100)
    client = cluster.client()
    job = client.submit(EIGHT, 0, 7)
    cluster.raw.hincrby(f"qroute:v1:job:qroute-v1-{job.id}", "since", -110_000)  # queued 110 s ago
    cluster.worker()
    assert job.result().cost == 3
    assert client.status().waits[0].seconds > 100 > client.status().runs[0].seconds


def test_a_long_query_never_passes_through_the_script(empty_cluster):
    cluster = empty_cluster()
    client, pairs = cluster.client(), [(n % 8, 7) for n in range(400_000)]
    job = client.submit_query(EIGHT, BatchQuery(pairs=pairs))
    assert client.submit_query(EIGHT, BatchQuery(pairs=pairs)).id == job.id
    assert cluster.raw.hstrlen(f"rq:job:qroute-v1-{job.id}", "data") < 200
    cluster.worker()
    assert [route.cost for route in job.result()[-8:]] == [3, 2, 1, 2, 1, 2, 3, 0]
    assert not cluster.raw.keys("*:texts:*") + cluster.raw.keys("*:upload:*")


def test_failing_a_split_job_costs_little_beside_a_long_queue(new_cluster):
    """By the commands that it takes, since each that scans the queue would add to the stall."""
    cluster = new_cluster()
    cluster.worker()
    client, pairs = cluster.client(), [(0, goal) for goal in range(1, 2000)]
    job = client.submit_query(shapes.grid(2500), BatchQuery(pairs=pairs, method=ENDLESS))
    wait_until(lambda: job.progress().total == 1999)
    assert len(cluster.raw.keys("rq:job:*")) <= 3
    cluster.raw.config_resetstat()
    job.cancel()
    assert cluster.raw.info("commandstats")["cmdstat_lrem"]["calls"] <= 2
