"""The thread that keeps a worker's leases alive, and holds its jobs to the time limit."""

import contextlib
import os
import socket
import threading
from collections import Counter

from rq.version import VERSION

from qroute.cache import Cache
from qroute.errors import QRouteError
from qroute.queries import ErrorAnswer
from qroute.store import leases, rq_layout
from qroute.store.jobs import Progress
from qroute.store.status import WorkerInfo
from qroute_worker.runtime.attempt import Attempt
from qroute_worker.runtime.store import Store

BEATS_PER_LEASE = 10
LONGEST_PAUSE = 0.5
"""Seconds between beats. A beat is also how a worker hears that its job is cancelled."""


class Heartbeat(threading.Thread):
    def __init__(self, worker_name: str, store: Store, cache: Cache) -> None:
        super().__init__(name="qroute heartbeat", daemon=True)
        self.attempt: Attempt | None = None
        self.preparation: Attempt | None = None
        self.is_suspended = False
        self.outcomes: Counter[str] = Counter()
        self._worker_name, self._store, self._cache = worker_name, store, cache
        self._birth = rq_layout.timestamp()
        self._stopping = threading.Event()

    def run(self) -> None:
        while not self._stopping.is_set():
            # The work loop reports a Redis that is away.
            with contextlib.suppress(QRouteError):
                if preparation := self.preparation:
                    held = preparation.claim, preparation.progress, preparation.lock
                    _act_on(preparation, self._store.run(leases.renew, *held, timeout=0))
                self._beat(self.attempt)
            self._stopping.wait(min(self._store.settings.lease / BEATS_PER_LEASE, LONGEST_PAUSE))
        with contextlib.suppress(QRouteError):
            self._store.run(leases.sign_off, self._worker_name, timeout=0)

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    def _beat(self, attempt: Attempt | None) -> None:
        shown = attempt or self.preparation
        job_id = shown.claim.job_id if shown else None
        info = WorkerInfo(
            self._worker_name, socket.gethostname(), os.getpid(), job_id, self._cache.used
        )
        rq_record = {
            "birth": self._birth,
            "last_heartbeat": rq_layout.timestamp(),
            "queues": self._store.namespace.rq.queue_name,
            "hostname": info.host,
            "pid": str(info.pid),
            "version": VERSION,
            "state": "busy" if attempt else "suspended" if self.is_suspended else "idle",
            "current_job": attempt.claim.rq_id if attempt else "",
            "successful_job_count": str(self.outcomes["ok"] + self.outcomes["error"]),
            "failed_job_count": str(self.outcomes["failed"]),
        }
        if attempt is None:
            self._store.run(leases.beat, info, rq_record, None, Progress(0, 0), None, timeout=0)
            return

        held = (attempt.claim, attempt.progress, attempt.lock)
        _act_on(attempt, self._store.run(leases.beat, info, rq_record, *held, timeout=0))


def _act_on(attempt: Attempt, goes_on: bool) -> None:
    if not goes_on:
        attempt.cancelled = attempt.cancelled or "the job was cancelled, or its lease lapsed"
    elif error := attempt.overrun():
        # Ended from here, so that the waiters hear even if the work never looks up.
        attempt.cancelled, attempt.has_overrun = str(error), True
        attempt.finish("failed", ErrorAnswer.from_error(error))
