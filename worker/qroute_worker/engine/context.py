"""What each step of a request is given: the graph, the runtime and the artifact cache.

An *artifact* is anything derived from a graph. Its key has the digests of only the parts that it
depends on, so versions of a graph share it, and it never goes stale.
"""

import threading
import weakref
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, Protocol

from qroute.cache import Cache
from qroute.graph import Graph
from qroute_worker.engine.background_tasks import BackgroundTasks
from qroute_worker.engine.runtime import BackgroundRuntime, Runtime

MIN_BUILD_SECONDS = 0.002
"""The estimate for building any artifact, which keeps all builds off an event loop."""
MAX_COUNTED_SUBJECTS = 4096

type Key = Any
"""A tuple: the kind of artifact, and the digests of what it depends on."""


class HasSize(Protocol):
    @property
    def nbytes(self) -> int: ...


class EngineState:
    """What an engine keeps between queries."""

    def __init__(self, budget: int) -> None:
        self.cache, self.background_tasks = Cache(budget), BackgroundTasks()
        self._build_locks = weakref.WeakValueDictionary[Key, threading.Lock]()
        self._request_counts: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def get_build_lock(self, key: Key) -> threading.Lock:
        with self._lock:
            return self._build_locks.setdefault(key, threading.Lock())

    def count_requests(self, subject: Hashable, increment: int = 1) -> int:
        """Add to the count of recent requests for `subject`, and return the new count."""
        with self._lock:
            counts = self._request_counts
            count = counts[subject] = counts.pop(subject, 0) + increment
            if len(counts) > MAX_COUNTED_SUBJECTS:
                del counts[next(iter(counts))]
        return count


class Context:
    """One request, or one background task, on one version of a graph."""

    __slots__ = ("_built", "graph", "radius", "runtime", "state")

    def __init__(self, graph: Graph, radius: float, runtime: Runtime, state: EngineState) -> None:
        self.graph, self.radius, self.runtime, self.state = graph, radius, runtime, state
        self._built: dict[Key, Any] = {}
        """What this request has built, which may not be in the cache."""

    def find_artifact(self, key: Key) -> Any:
        """Return the artifact if it is in memory, and otherwise None."""
        value = self.state.cache.get(key)
        return self._built.get(key) if value is None else value

    def put_artifact(self, key: Key, value: HasSize, holds: Iterable[Key] = ()) -> None:
        """Cache `value`. Its `nbytes` excludes what it shares with the artifacts in `holds`."""
        key_bytes = sum(len(part) for part in key if type(part) is bytes)
        self.state.cache.put(key, value, holds, int(value.nbytes) + key_bytes)

    def evict_artifact(self, key: Key) -> None:
        self.state.cache.take(key)

    def get_artifact[V: HasSize](
        self, key: Key, build: Callable[[], V], holds: Iterable[Key] = (), is_cached: bool = True
    ) -> V:
        """Return the artifact from memory, or `build` it, in one thread at a time.

        Unless `is_cached`, it lasts only as long as this request.
        """
        value: V | None = self.find_artifact(key)
        if value is not None:
            return value
        self.runtime.check_estimate(MIN_BUILD_SECONDS)
        lock = self.state.get_build_lock(key)
        while not lock.acquire(timeout=0.05):
            self.runtime.checkpoint()
        try:
            if (value := self.find_artifact(key)) is None:
                value = self._built[key] = build()
                if is_cached:
                    self.put_artifact(key, value, holds)
        finally:
            lock.release()
        return value

    def schedule_task(self, subject: Hashable, task: Callable[[Context], object]) -> None:
        """Run `task` in the background, replacing any queued task with the same `subject`."""
        tasks = self.state.background_tasks
        runtime = BackgroundRuntime(self.runtime, tasks.should_continue)
        tasks.add_task(
            subject, partial(task, Context(self.graph, self.radius, runtime, self.state))
        )
