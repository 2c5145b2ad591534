"""RQ's worker, made to lose nothing.

RQ supplies the work loop and the format of queues, jobs and workers. Its own way of taking and
ending a job is replaced: that takes twenty round trips, and minutes to notice a death.
"""

import importlib
import logging
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import redis
from rq import Queue, SimpleWorker
from rq.serializers import JSONSerializer

from qroute.errors import QRouteError
from qroute.settings import Settings
from qroute.store import leases
from qroute.store.leases import IDLE_SECONDS, Claim
from qroute.store.migrations.grid_results import evict_grid_results
from qroute.store.server import Server
from qroute_worker.engine import Engine
from qroute_worker.kernels import jit
from qroute_worker.runtime import logs
from qroute_worker.runtime.attempt import Attempt
from qroute_worker.runtime.heartbeat import Heartbeat
from qroute_worker.runtime.preparer import Preparer
from qroute_worker.runtime.running import run
from qroute_worker.runtime.store import Store

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
DUPLICATE_SIGNAL_SECONDS = 1.0
"""Signals this close count as one: a wrapper may forward what its process group also received."""


def load_all_kernels() -> None:
    """Load or compile every kernel, including those that the trip handlers import lazily."""
    for module_name in ("forecasting", "resolving"):
        importlib.import_module(f"qroute_worker.engine.trips.{module_name}")
    jit.load_kernels()


class Worker(SimpleWorker):
    """`work()` answers jobs until SIGTERM or SIGINT, and then finishes the running one.

    A second signal requeues that job instead. If the process has preloaded kernels, as an `Engine`
    does by default, the worker loads the remaining ones, so that no job waits for the compiler.
    """

    def __init__(self, server: Server, settings: Settings, engine: Engine | None = None) -> None:
        self._store = Store(server, settings)
        self._engine = engine or Engine(cache_bytes=settings.worker_cache_bytes)
        if jit.has_preloaded():
            load_all_kernels()
        pool = redis.ConnectionPool(lambda **_: server.connection())
        super().__init__(
            self._store.namespace.rq.queue_name,
            name=self._store.namespace.rq.new_worker_name(),
            connection=redis.Redis(connection_pool=pool),
            serializer=JSONSerializer,
            prepare_for_work=False,
        )
        self._heartbeat = Heartbeat(self.name, self._store, self._engine.cache)
        self._preparer = Preparer(self._engine, self._store, self._heartbeat)
        self._is_cut_off = self._has_migrated = False
        self._first_signal_time: float | None = None
        self._sharer = ThreadPoolExecutor(1, "qroute sharer")
        self._sharing: Future[None] | None = None

    @property
    def has_crashed(self) -> bool:
        """After `work()`, which returns quietly whatever ended it: whether nobody asked it to."""
        return not self._stop_requested

    def stop(self) -> None:
        """Stop from another thread, at once: drop the job in hand, or end the wait for one."""
        self._stop_requested = True
        if attempt := self._heartbeat.attempt:
            attempt.cancelled = "the worker was stopped"
        self._store.run(leases.wake_one)

    def bootstrap(self, *_: Any, **__: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            for signal_number in STOP_SIGNALS:
                signal.signal(signal_number, self._handle_stop_signal)
        self._heartbeat.start()
        self._preparer.start()
        logs.event("started", worker=self.name, namespace=self._store.settings.namespace)

    def dequeue_job_and_maintain_ttl(self, *_: Any, **__: Any) -> Any:
        while not self._stop_requested:
            for thread in (self._heartbeat, self._preparer):
                if not thread.is_alive():
                    raise RuntimeError(f"the thread {thread.name!r} has died")
            try:
                if not self._has_migrated:
                    self._store.run(evict_grid_results, timeout=0)
                    self._has_migrated = True
                claim = self._store.run(leases.claim, IDLE_SECONDS, timeout=0)
            except QRouteError as error:
                if not self._is_cut_off:
                    logs.event("waiting for Redis", logging.WARNING, cause=str(error))
                self._is_cut_off = True
                time.sleep(IDLE_SECONDS)
                continue
            if self._is_cut_off:
                logs.event("Redis is back")
            self._is_cut_off = False
            if (claim == "suspended") != self._heartbeat.is_suspended:
                self._heartbeat.is_suspended = claim == "suspended"
                logs.event("suspended" if self._heartbeat.is_suspended else "resumed")
            if isinstance(claim, Claim):
                return claim, self.queues[0]
        return None

    def execute_job(self, claim: Claim, _: Queue) -> None:  # type: ignore[override]
        attempt = self._heartbeat.attempt = Attempt(self._store, self._engine.cache, claim)
        self._heartbeat.outcomes[run(self._engine, attempt)] += 1
        self._heartbeat.attempt = None
        if attempt.needs_flush:
            # The answer is out. What it built is stored beside the next job, one at a time.
            if self._sharing:
                self._sharing.result()
            self._sharing = self._sharer.submit(attempt.flush_artifacts)

    def teardown(self) -> None:
        attempt, self._heartbeat.attempt = self._heartbeat.attempt, None
        if attempt and self._stop_requested:  # a crash must count against `max_attempts`
            attempt.requeue_job()
            attempt.flush_artifacts()  # releases its lock
        self._preparer.stop()
        self._sharer.shutdown()
        self._heartbeat.stop()
        self._store.close()
        logs.event("stopped", worker=self.name)

    def _handle_stop_signal(self, *_: Any) -> None:
        # This must not log: the signal may have interrupted a write to the same stream.
        self._stop_requested, now = True, time.monotonic()
        if self._first_signal_time is None:
            self._first_signal_time = now
        elif self._heartbeat.attempt and now - self._first_signal_time > DUPLICATE_SIGNAL_SECONDS:
            self._first_signal_time = now  # so that a duplicate cannot interrupt `teardown`
            raise SystemExit

    def _install_signal_handlers(self) -> None:
        """Do nothing: `bootstrap` installs the handlers, before it logs the worker's start."""

    # The claim and the heartbeat do what these would, without locks that a death leaves held.

    def heartbeat(self, *_: Any, **__: Any) -> None: ...

    def run_maintenance_tasks(self) -> None: ...

    def check_for_suspension(self, *_: Any) -> None: ...
