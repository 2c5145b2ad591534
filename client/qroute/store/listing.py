"""Lists jobs, a page at a time."""

from dataclasses import dataclass

from qroute.store import jobs
from qroute.store.jobs import JobStatus, Progress
from qroute.store.session import Flow, Session


@dataclass(frozen=True)
class JobInfo:
    id: str
    kind: str
    graph_hash: str
    caller: str
    """Who asked for it first."""
    priority: str
    status: JobStatus
    progress: Progress
    waited: float
    """Seconds until a worker first took it, or so far."""
    ran: float
    """Seconds that workers have spent on it."""


def list_jobs(
    session: Session, status: JobStatus | None, caller: str | None, limit: float
) -> Flow[list[JobInfo]]:
    """Without a status, the running jobs and then the queued. Of ended jobs, the latest first."""
    found: list[JobInfo] = []
    seen: set[str] = set()

    def add(rows: list[bytes]) -> None:
        for job in (_read(session, row) for row in rows):
            is_wanted = status in (None, job.status) and caller in (None, job.caller)
            if is_wanted and job.id not in seen and len(found) < limit:
                found.append(job)
            seen.add(job.id)

    yield from jobs.tidy(session)
    # The running are read twice, for any that start while the queue is read.
    for each in [status] if status else [JobStatus.RUNNING, JobStatus.QUEUED, JobStatus.RUNNING]:
        after = b"-inf"
        while after and len(found) < limit:
            rows, after = yield from session.run("jobs", each.value, after)
            add(rows)
    return sorted(found, key=lambda job: job.status == JobStatus.QUEUED)


def _read(session: Session, row: bytes) -> JobInfo:
    rq_id, word, kind, graph, caller, priority, waited, ran, *steps = row.decode().split("\t")
    state = jobs.JobState(JobStatus(word), 0, steps)
    return JobInfo(
        *(session.rq.job_id(rq_id), kind, graph, caller, priority),
        *(state.status, state.progress, float(waited), float(ran)),
    )
