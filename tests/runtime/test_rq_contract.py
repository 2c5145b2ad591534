"""What qroute relies on in RQ, and the jobs of RQ's that its worker must refuse."""

import json
import pickle
import zlib
from pathlib import Path

import pytest
import rq
from rq.job import Job
from rq.serializers import JSONSerializer

from qroute import JobFailed, RouteQuery
from qroute.store.rq_layout import TASK, RQLayout
from tests.support.oracle import EIGHT
from tests.support.processes import wait_until
from tests.support.public_data import ROOT

LAYOUT = RQLayout("qroute")


class Touch:
    """Makes a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def queue_of(cluster, serializer=JSONSerializer):
    return rq.Queue(LAYOUT.queue_name, connection=cluster.raw, serializer=serializer)


def test_rq_reads_our_queue_jobs_and_workers(empty_cluster):
    cluster = empty_cluster()
    ours, queue = cluster.client().submit(EIGHT, 0, 7), queue_of(cluster)
    [job] = queue.jobs
    assert (job.id, job.func_name, job.get_status()) == (LAYOUT.rq_id(ours.id), TASK, "queued")
    assert job.args == [EIGHT.hash, RouteQuery(start=0, goal=7).to_json()]
    assert queue in rq.Queue.all(connection=cluster.raw)

    worker = cluster.worker()
    assert ours.result().cost == 3
    assert [seen.pid for seen in wait_until(lambda: rq.Worker.all(queue=queue))] == [worker.pid]
    assert not Job.exists(job.id, cluster.raw)


def test_foreign_and_malformed_jobs_fail_alone_and_run_nothing(new_cluster, tmp_path):
    cluster, witness = new_cluster(), tmp_path / "ran"
    client, queue, raw = cluster.client(), queue_of(cluster), cluster.raw
    queue.enqueue("os.mkdir", str(witness))
    queue.enqueue(TASK, "not a hash", "{}")
    queue_of(cluster, serializer=None).enqueue("builtins.repr", Touch(witness))
    raw.set("rq:job:not-a-hash", "junk")
    raw.rpush(queue.key, "no-such-job", "not-a-hash", b"\xff\n\x1b[2J")

    tamperings = [
        {"data": "junk"},
        {"data": zlib.compress(pickle.dumps(Touch(witness)))},
        {"data": json.dumps(["os.mkdir", None, [str(witness)], {}])},
        {"success_callback_name": "os.abort"},
        {"failure_callback_name": "os.abort"},
        {"webhooks": json.dumps([{"url": f"http://127.0.0.1:{cluster.port}/"}])},
    ]
    jobs = [client.submit(EIGHT, start, 7) for start in range(len(tamperings) + 1)]
    fields = [*tamperings, {"meta": pickle.dumps(Touch(witness))}]
    for job, changed in zip(jobs, fields, strict=True):
        raw.hset(f"rq:job:{LAYOUT.rq_id(job.id)}", mapping=changed)

    worker = cluster.worker()
    assert client.solve(EIGHT, 0, 3).cost == 3
    for job in jobs[: len(tamperings)]:
        with pytest.raises(JobFailed):
            job.result()
    assert not witness.exists()
    assert worker.poll() is None
    assert "\x1b" not in worker.log
    assert not raw.keys("rq:job:*")


def test_no_source_file_imports_a_pickler():
    sources = [
        path for top in ("client", "worker", "service") for path in (ROOT / top).rglob("*.py")
    ]
    assert sources
    for word in ("import pickle", "from pickle", "import marshal", "allow_pickle=True"):
        assert not [path for path in sources if word in path.read_text()]
