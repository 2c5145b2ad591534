from qroute.store import leases
from qroute.store.jobs import Progress
from qroute.store.status import WorkerInfo
from tests.support.oracle import EIGHT


def beat(store, name, job=None):
    worker = WorkerInfo(name, "host", 0, None, 0)
    return store.run(leases.beat, worker, {}, job, Progress(0, 0), None)


def advance_clock(cluster, seconds):
    """Move the stored times back, which has the effect of Redis's clock moving forward."""
    for job_id in cluster.raw.zrange("qroute:v1:leases", 0, -1):
        cluster.raw.zincrby("qroute:v1:leases", -1000 * seconds, job_id)
    for field in ("last beat", "grace until"):
        cluster.raw.hincrby("qroute:v1:stats", field, -1000 * seconds)


def test_after_an_outage_a_worker_gets_time_to_renew_its_lease(new_cluster):
    cluster = new_cluster()
    client, store = cluster.client(), cluster.store(lease=1000)
    client.submit(EIGHT, 0, 7)
    job = store.run(leases.claim, 1)
    advance_clock(cluster, 1100)  # the outage: the lease lapses, and no worker is heard from

    beat(store, "first to be back")
    assert beat(store, "owner", job)
    assert client.status().counters["requeued"] == 0

    # An owner that stays silent while others are heard does lose its job.
    for _ in range(6):
        assert client.status().counters["requeued"] == 0
        advance_clock(cluster, 190)
        beat(store, "first to be back")
    assert client.status().counters["requeued"] == 1
    assert not beat(store, "owner", job)
