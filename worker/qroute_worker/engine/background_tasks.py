"""Background tasks, which make later queries faster and which no query waits for."""

import contextlib
import logging
import threading
from collections.abc import Callable

from qroute.errors import LimitExceeded
from qroute_worker.engine.runtime import BudgetExceeded

MAX_QUEUED_TASKS = 8

_log = logging.getLogger("qroute.engine")


class _Thread(threading.Thread):
    """A thread that runs background tasks, and is no reason for a program to keep running."""


class BackgroundTasks:
    """One thread runs the tasks in order, and lives only while there are some."""

    def __init__(self) -> None:
        self._queued: dict[object, Callable[[], object]] = {}
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._is_stopped = False

    def should_continue(self) -> bool:
        others = (thread for thread in threading.enumerate() if not isinstance(thread, _Thread))
        return not self._is_stopped and any(each.is_alive() and not each.daemon for each in others)

    def add_task(self, subject: object, task: Callable[[], object]) -> None:
        """Replace any queued task with the same `subject`. If the queue is full, drop `task`."""
        with self._lock:
            if len(self._queued) < MAX_QUEUED_TASKS or subject in self._queued:
                self._queued[subject] = task
            if self._thread is None:
                # Not a daemon: a kernel must not be running while the interpreter frees its code.
                thread = _Thread(
                    target=self._run_tasks, name="qroute background tasks", daemon=False
                )
                with contextlib.suppress(RuntimeError):  # the interpreter is shutting down
                    thread.start()
                    self._thread = thread

    def wait_until_idle(self) -> None:
        while thread := self._thread:
            thread.join()

    def stop_tasks(self) -> None:
        """Cancel every task, now and in future."""
        self._is_stopped = True
        self.wait_until_idle()

    def _run_tasks(self) -> None:
        while True:
            with self._lock:
                if not self._queued:
                    self._thread = None
                    return
                task = self._queued.pop(next(iter(self._queued)))
            try:
                if self.should_continue():
                    task()
            except (BudgetExceeded, LimitExceeded) as cause:
                _log.info("a hierarchy was not built, so Dijkstra's algorithm answers: %s", cause)
            except Exception:
                _log.exception("building a hierarchy failed, so Dijkstra's algorithm answers")
