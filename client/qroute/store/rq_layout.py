"""How RQ lays out its queues, jobs and workers, so that a client need not import it."""

import json
import uuid
from datetime import UTC, datetime

from qroute.store.keys import FORMAT

TASK = "qroute_worker.tasks.answer"
"""What format v1 calls the one function that a job may name. Nothing imports it."""


def job_data(graph_hash: str, query_json: str | int) -> str:
    """A call of `TASK`, as RQ's JSON serializer writes it.

    A query that is stored apart is given by its place among the job's texts.
    """
    return json.dumps([TASK, None, [graph_hash, query_json], {}])


def job_template(graph_hash: str) -> str:
    """The same, with `%d` for that place."""
    return job_data(graph_hash, "%d").replace('"%d"', "%d")


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


class RQLayout:
    """RQ's keys for one namespace, which has one queue."""

    def __init__(self, namespace: str) -> None:
        self.queue_name = f"{namespace}-{FORMAT}"

    def rq_id(self, job_id: str) -> str:
        """RQ's job ids are global, so the namespace goes into them."""
        return f"{self.queue_name}-{job_id}"

    def job_id(self, rq_id: str) -> str:
        return rq_id.removeprefix(f"{self.queue_name}-")

    def new_worker_name(self) -> str:
        """So are the names of its workers."""
        return f"{self.queue_name}-{uuid.uuid4().hex[:12]}"

    def for_lua(self) -> dict[str, str]:
        return {
            "name": self.queue_name,
            "queue": f"rq:queue:{self.queue_name}",
            "queues": "rq:queues",
            "intermediate": f"rq:queue:{self.queue_name}:intermediate",
            "suspended": "rq:suspended",
            "job": "rq:job:%s",
            "results": "rq:results:%s",
            "execution": "%s:qroute",
            "started": f"rq:wip:{self.queue_name}",
            "finished": f"rq:finished:{self.queue_name}",
            "failed": f"rq:failed:{self.queue_name}",
            "canceled": f"rq:canceled:{self.queue_name}",
            "worker": "rq:worker:%s",
            "workers": "rq:workers",
            "queue_workers": f"rq:workers:{self.queue_name}",
        }
