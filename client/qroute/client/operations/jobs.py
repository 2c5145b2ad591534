"""The public methods of both clients that find, list and cancel jobs, as flows."""

import math

from qroute.client import job_tracking
from qroute.client.job_tracking import JobHandle
from qroute.client.operations.graphs import GraphOperations
from qroute.errors import InvalidRequest, quoted
from qroute.queries import Answer
from qroute.store import jobs
from qroute.store.jobs import JobState, JobStatus
from qroute.store.keys import JOB_ID
from qroute.store.listing import JobInfo, list_jobs
from qroute.store.session import Flow, Session
from qroute.store.status import Status, read_status
from qroute.store.values import OnProgress


class JobOperations(GraphOperations):
    def job(
        self, job_id: str, *, caller: str | None = None, timeout: float | None = None
    ) -> Flow[JobHandle]:
        """Find a job by its id, from any process. `caller` is whom to collect it for.

        Raises:
            UnknownJob: There is no such job, or its result has left the cache.
        """
        if not (isinstance(job_id, str) and JOB_ID.fullmatch(job_id)):
            raise job_tracking.build_unknown_job_error(job_id)
        handle = JobHandle(job_id, self.namespace.caller.but(caller, None))
        yield from self.get_job_state(handle, timeout)
        return handle

    def jobs(
        self,
        status: str | None = None,
        *,
        caller: str | None = None,
        limit: int | None = None,
        timeout: float | None = None,
    ) -> Flow[list[JobInfo]]:
        """List the jobs that are running and then those queued, of all callers or of one.

        With the status `done` or `failed`, list such jobs among the last thousand to end.
        """
        if status is not None and status not in list(JobStatus):
            raise InvalidRequest(f"a status is {', '.join(JobStatus)}; not {quoted(status)}")
        if limit is not None and not (isinstance(limit, int) and limit >= 0):
            raise InvalidRequest(f"a limit is a count of jobs, not {quoted(limit)}")
        session, max_count = Session(self.namespace, timeout), math.inf if limit is None else limit
        return list_jobs(session, JobStatus(status) if status else None, caller, max_count)

    def cancel_jobs(self, *, caller: str, timeout: float | None = None) -> Flow[int]:
        """Cancel every job that this caller has queued or running, and return their number."""
        name, cancelled = self.namespace.caller.but(caller or "", None).name, 0
        listed = yield from self.jobs(caller=name, timeout=timeout)
        # The queued first, or workers would take up each in turn.
        for job in sorted(listed, key=lambda job: job.status == JobStatus.RUNNING):
            state = yield from jobs.cancel(Session(self.namespace, timeout), job.id)
            cancelled += bool(state and state.is_cancelled)
        return cancelled

    def status(self, *, timeout: float | None = None) -> Flow[Status]:
        """The workers, the queue by caller, recent failures, the cache, and unsafe settings."""
        return read_status(Session(self.namespace, timeout))

    # The methods of `Job` and `AsyncJob`

    def get_job_state(self, job: JobHandle, timeout: float | None) -> Flow[JobState]:
        return job_tracking.get_job_state(
            self._create_job_session(job, timeout), self.executor.transfers, job
        )

    def collect_result(
        self, job: JobHandle, timeout: float | None, on_progress: OnProgress | None = None
    ) -> Flow[Answer]:
        session = self._create_job_session(job, timeout)
        return job_tracking.wait_for_job(session, self.executor.transfers, job, on_progress)

    def cancel_job(self, job: JobHandle, timeout: float | None) -> Flow[bool]:
        session = self._create_job_session(job, timeout)
        state = job.outcome or job.record_state(
            (yield from jobs.cancel(session, job.id, job.since))
        )
        return bool(state and state.is_cancelled)

    def _create_job_session(self, job: JobHandle, timeout: float | None) -> Session:
        session = Session(self.namespace, timeout)
        session.caller = job.caller
        return session
