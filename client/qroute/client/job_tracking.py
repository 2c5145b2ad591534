"""Submits jobs and waits for them. A job or a graph that Redis loses is submitted again."""

from collections.abc import Callable
from dataclasses import dataclass

from qroute.callers import Caller
from qroute.client.transfers import Transfers
from qroute.errors import JobCancelled, JobFailed, UnknownGraph, UnknownJob, WaitTimeout, quoted
from qroute.graph import Graph
from qroute.queries import Answer, Command, ErrorAnswer
from qroute.store import graphs, jobs, names
from qroute.store import session as flows
from qroute.store.jobs import JobState, Request
from qroute.store.session import Flow, Session
from qroute.store.values import OnProgress

RECHECK_SECONDS = 1.0
MAX_RESTARTS = 10

OnJob = Callable[[str], None]
"""Called with the job's id, if a request needs a job."""


@dataclass
class JobHandle:
    """A job's id and, if this process submitted it, everything needed to submit it again."""

    id: str
    caller: Caller
    request: Request | None = None
    graph: Graph | None = None
    since: int | None = None
    """As in `JobState`. None until the job is submitted or found."""
    outcome: JobState | None = None
    """The final state, once it is collected or cancelled. Redis may drop that from then on."""

    def record_state(self, state: JobState | None) -> JobState | None:
        if state:
            self.since = state.since
            if state.is_cancelled:
                self.outcome = state
        return state


def submit_job(
    session: Session,
    transfers: Transfers,
    job: JobHandle,
    intent: jobs.Intent,
    notification_list: str = "",
    on_progress: OnProgress | None = None,
) -> Flow[JobState | None]:
    """Submit a job, first uploading its graph if Redis lacks that and the caller holds it."""
    if job.request is None:
        raise build_unknown_job_error(job.id)
    if isinstance(command := job.request.query, Command) and job.since is not None:
        # The original version may have been evicted. A command's id does not depend on it.
        graph_hash, _ = yield from names.look_up(session, command.name)
        job.request = job.request._replace(graph_hash=graph_hash)
    arguments = session, job.request, intent, notification_list, job.since
    for _ in range(MAX_RESTARTS if job.graph else 0):
        try:
            return job.record_state((yield from jobs.submit(*arguments)))
        except UnknownGraph:
            assert job.graph
            upload = graphs.publish(session, job.graph, on_progress=on_progress)
            yield from transfers.run_exclusively(session, job.graph.hash, upload)
    return job.record_state((yield from jobs.submit(*arguments)))


def get_job_state(session: Session, transfers: Transfers, job: JobHandle) -> Flow[JobState]:
    state = job.outcome or job.record_state(
        (yield from jobs.look(session, job.id, "peek", "", job.since))
    )
    state = state or (yield from submit_job(session, transfers, job, "keep"))
    assert state
    return state


def read_stored_result(session: Session, job: JobHandle) -> Flow[Answer | None]:
    """Return the result of `job` if Redis has one. This queues nothing."""
    assert job.request
    try:
        state = yield from jobs.submit(session, job.request, "collect", create=False)
    except UnknownGraph:
        if job.graph is None:
            raise
        return None
    if state is None or not state.ended:
        return None
    job.outcome = state
    return (yield from jobs.collect(session, job.id, state, job.request.query))


def wait_for_job(
    session: Session,
    transfers: Transfers,
    job: JobHandle,
    on_progress: OnProgress | None = None,
    on_job: OnJob | None = None,
) -> Flow[Answer]:
    """Return the answer of `job`, submitting it first if necessary."""
    rq_id, query = session.rq.rq_id(job.id), job.request.query if job.request else None
    intent: jobs.Intent = "collect" if job.request else "by id"
    is_submitted = job.since is not None
    for _ in range(MAX_RESTARTS):
        if job.outcome and job.outcome.is_cancelled:
            return ErrorAnswer.from_error(build_cancelled_error(job.id))
        while True:
            # Subscribe before reading the state, or the notification could be missed.
            notification_list, ended = yield from flows.expect(rq_id)
            if is_submitted:
                state = job.record_state(
                    (yield from jobs.look(session, job.id, intent, notification_list, job.since))
                )
            else:
                state = yield from submit_job(
                    session, transfers, job, intent, notification_list, on_progress
                )
            if on_job:
                on_job(job.id)
                on_job = None
            if state is None or state.ended:
                break
            if on_progress:
                on_progress(*state.progress)
            if not session.remaining:
                raise (yield from _build_timeout_error(session, job.id, state))
            is_submitted = True
            yield from flows.wait(ended, min(RECHECK_SECONDS, session.remaining))

        is_submitted = False
        if state is None or state.is_cancelled:
            continue
        if answer := (yield from jobs.collect(session, job.id, state, query, intent)):
            is_graph_missing = isinstance(answer, ErrorAnswer) and isinstance(
                answer.error, UnknownGraph
            )
            if not (is_graph_missing and job.graph):
                job.outcome = state._replace(details=[])
                return answer
    raise JobFailed(f"Redis lost the job or its result {MAX_RESTARTS} times in a row")


def build_cancelled_error(job_id: str) -> JobCancelled:
    return JobCancelled(f"the job was cancelled; ask again to restart it (job {job_id})")


def build_unknown_job_error(job_id: object) -> UnknownJob:
    return UnknownJob(
        f"there is no job {quoted(job_id)}; if its result has expired, submit it again"
    )


def _build_timeout_error(session: Session, job_id: str, state: JobState) -> Flow[WaitTimeout]:
    worker_count, is_suspended, lacks_memory = yield from session.run(
        "hindrances", session.rq.rq_id(job_id)
    )
    workers = {0: "no worker is alive: start one with `qroute worker`", 1: "1 worker is alive"}
    cause = workers.get(worker_count, f"{worker_count} workers are alive")
    if lacks_memory:
        cause = (
            "its answer waits for free memory in Redis: collect other results, or raise maxmemory"
        )
    if is_suspended:
        cause = "the workers are suspended until `rq resume`"
    return WaitTimeout(
        f"no answer after {session.timeout:g} s; the job is still {state.status}, and {cause} "
        f"(job {job_id})",
        job_id,
    )
