"""What an operator does with RQ's own tools."""

import subprocess
import sys
from pathlib import Path

import pytest
import rq
from rq.serializers import JSONSerializer

from qroute import JobCancelled, MatrixQuery, Sampling, WaitTimeout
from tests.support import shapes
from tests.support.oracle import EIGHT
from tests.support.processes import wait_until
from tests.support.public_data import ROOT

RQ = Path(sys.executable).with_name("rq")
ENDLESS = Sampling(steps=10**10)


def run(cluster, *arguments):
    return subprocess.check_output([RQ, *arguments, "--url", cluster.url], text=True)


def record(cluster, job):
    return rq.job.Job.fetch(f"qroute-v1-{job.id}", cluster.raw, JSONSerializer)


def test_info_counts_waiting_running_and_ended_jobs(empty_cluster):
    cluster = empty_cluster(max_matrix_cells=1)
    cluster.worker()
    client = cluster.client(max_matrix_cells=2)
    client.solve(EIGHT, 0, 7), client.solve(EIGHT, 1, 7)
    client.submit_query(EIGHT, MatrixQuery(starts=[0], goals=[1, 2]))
    running = client.submit(EIGHT, 0, 7, method=ENDLESS)
    client.submit(EIGHT, 2, 7)
    wait_until(lambda: running.progress().done)
    queue, worker = run(cluster, "info", "--raw").splitlines()
    assert queue == "queue qroute-v1 1, 1 executing, 2 finished, 1 failed"
    assert worker.endswith("busy qroute-v1. jobs: 2 finished, 1 failed")
    assert running.status() == "running"


def test_suspend_and_resume(empty_cluster):
    cluster = empty_cluster()
    run(cluster, "suspend")
    cluster.worker().wait_for("suspended")
    client = cluster.client()
    with pytest.raises(WaitTimeout, match="rq resume"):
        client.solve(EIGHT, 0, 7, timeout=0)
    assert client.status().suspended
    wait_until(lambda: "suspended" in run(cluster, "info"))  # from the next heartbeat on
    run(cluster, "resume")
    assert client.solve(EIGHT, 0, 7).cost == 3


@pytest.mark.parametrize("how", ["cancel", "delete", "empty"])
def test_a_waiting_job_that_rq_removes_is_cancelled(empty_cluster, how):
    cluster = empty_cluster()
    client = cluster.client()
    jobs = [client.submit(EIGHT, start, 7) for start in range(3)]
    for job in jobs:
        if how != "empty":
            getattr(record(cluster, job), how)()
    if how == "empty":
        assert run(cluster, "empty", "qroute-v1").startswith("3 jobs removed")
    with pytest.raises(JobCancelled):
        jobs[0].result()
    again = client.submit(EIGHT, 1, 7)
    assert [caller.waiting for caller in client.status().callers] == [1]
    cluster.worker()
    assert again.result().cost == 2
    assert [job.status() for job in jobs] == ["failed"] * 3
    if how == "cancel":
        assert record(cluster, jobs[0]).is_canceled


def test_an_emptied_queue_takes_jobs_again_without_a_worker(empty_cluster):
    cluster = empty_cluster(max_waiting_jobs=1)
    client = cluster.client()
    client.submit(EIGHT, 0, 7)
    rq.Queue("qroute-v1", connection=cluster.raw).empty()
    assert client.submit(EIGHT, 1, 7).status() == "queued"


def test_cancelling_a_running_job_frees_its_worker(empty_cluster):
    cluster = empty_cluster()
    cluster.worker()
    client = cluster.client()
    job = client.submit(EIGHT, 0, 7, method=ENDLESS)
    wait_until(lambda: job.progress().done)
    record(cluster, job).cancel()
    assert client.solve(EIGHT, 1, 7).cost == 2
    with pytest.raises(JobCancelled):
        job.result()


def test_emptying_the_queue_cancels_a_split_job_whole(empty_cluster):
    cluster = empty_cluster()
    cluster.worker()
    client, query = cluster.client(), MatrixQuery(starts=range(4000), goals=range(4000))
    key = client.put_graph(shapes.grid(40_000))
    job = client.submit_query(key, query)
    wait_until(lambda: job.progress().done and client.status().waiting)
    rq.Queue("qroute-v1", connection=cluster.raw).empty()
    with pytest.raises(JobCancelled):
        job.result()
    again = client.submit_query(key, query)
    assert wait_until(lambda: again.progress().done)


@pytest.mark.parametrize("options", [[], ["--serializer", "json"]])
def test_a_stock_worker_does_no_lasting_harm(empty_cluster, options):
    cluster = empty_cluster()
    client = cluster.client()
    ids = [client.submit(EIGHT, start, 7).id for start in range(4)]
    worker_class = ["--path", ROOT, "--worker-class", "tests.support.workers.UnsubscribedWorker"]
    run(cluster, "worker", "qroute-v1", "--burst", *worker_class, *options)
    assert cluster.raw.zcard("rq:failed:qroute-v1") == 4
    cluster.worker()
    assert [client.job(job_id).result().cost for job_id in ids] == [3, 2, 1, 2]
    assert "qroute-v1 0, 0 executing, 4 finished, 0 failed" in run(cluster, "info", "--raw")
    assert not cluster.raw.keys("rq:job:*") + cluster.raw.keys("rq:results:*")
