"""The thread that prepares graphs beside a worker's queries, so that none waits for that."""

import contextlib
import threading

from qroute.callers import BACKGROUND
from qroute.errors import QRouteError
from qroute.store import leases, preparing
from qroute.store.leases import IDLE_SECONDS, Claim, Wanted
from qroute_worker.engine import Engine
from qroute_worker.runtime.attempt import Attempt
from qroute_worker.runtime.heartbeat import Heartbeat
from qroute_worker.runtime.running import run
from qroute_worker.runtime.store import Store


class Preparer(threading.Thread):
    def __init__(self, engine: Engine, store: Store, heartbeat: Heartbeat) -> None:
        super().__init__(name="qroute preparer", daemon=True)
        self._engine, self._store, self._heartbeat = engine, store, heartbeat
        self._stopping, self._lock = threading.Event(), threading.Lock()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                match self._store.run(leases.claim, IDLE_SECONDS, BACKGROUND, timeout=0):
                    case Claim() as claim:
                        self._prepare(Attempt(self._store, self._engine.cache, claim))
                    case Wanted(graph_hash):
                        self._store.run(preparing.submit, graph_hash, timeout=0)
            except QRouteError:  # the work loop reports a Redis that is away
                self._stopping.wait(IDLE_SECONDS)

    def stop(self) -> None:
        """Hand back the job in hand, which may take minutes, for another worker to do."""
        with self._lock:
            self._stopping.set()
            attempt = self._heartbeat.preparation
        if attempt:
            attempt.requeue_job()
        with contextlib.suppress(QRouteError):
            self._store.run(leases.wake_one, BACKGROUND, timeout=0)
        self.join()

    def _prepare(self, attempt: Attempt) -> None:
        with self._lock:
            self._heartbeat.preparation = None if self._stopping.is_set() else attempt
        if self._heartbeat.preparation is None:
            attempt.requeue_job()
            return
        try:
            run(self._engine, attempt)
            attempt.flush_artifacts()
        finally:
            self._heartbeat.preparation = None
