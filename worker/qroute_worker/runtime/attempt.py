"""One worker's try at one job: the engine's runtime, which the heartbeat thread also sees."""

import contextlib
import time

from qroute.cache import Cache
from qroute.errors import JobFailed, QRouteError
from qroute.queries import Answer
from qroute.store import leases
from qroute.store.jobs import Progress
from qroute.store.leases import Claim, Outcome, Setback
from qroute_worker.runtime.sharing import Sharing
from qroute_worker.runtime.store import Store


class Attempt(Sharing):
    def __init__(self, store: Store, cache: Cache, claim: Claim) -> None:
        super().__init__(store, cache, claim.lease)
        self.claim = claim
        self.is_subtask, self.may_split = claim.is_slice, not claim.is_slice
        self.kind = "job"
        """The kind of its query, once that is read."""
        self.progress = Progress(0, 0)
        self.cancelled: str | None = None
        """Why its work is no longer wanted."""
        self.has_overrun = False
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def overrun(self) -> JobFailed | None:
        """The error, if all slices together have taken more than the time limit."""
        limit = self.store.settings.job_time_limit
        if self.claim.spent + self.seconds <= limit:
            return None
        return JobFailed(f"the job ran past its time limit of {limit:g} s (QROUTE_JOB_TIME_LIMIT)")

    def report_progress(self, done: int, total: int) -> None:
        """Note progress, for the next heartbeat to publish."""
        self.progress = Progress(done, total)
        self.checkpoint()

    def checkpoint(self, *_: int) -> None:
        if self.cancelled:
            raise JobFailed(self.cancelled)

    def requeue_job(self) -> None:
        """Return the job to the front of the queue, without counting this attempt, and stop it."""
        with contextlib.suppress(QRouteError):  # or else its lease expires
            self.store.run(leases.hand_back, self.claim, timeout=0)
        self.cancelled = "the worker was stopped"

    def finish(self, outcome: Outcome, answer: Answer) -> Outcome | Setback:
        """End the job, unless the lease on it is lost or the answer must wait for room."""
        tally = (self.seconds, self.training_count)
        return self.store.run(leases.finish, self.claim, outcome, answer.to_record(), *tally)
