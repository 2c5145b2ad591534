"""The client for ordinary, blocking code."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, Self

from qroute.client.base import BaseClient
from qroute.client.job_tracking import JobHandle
from qroute.client.operations.trips import Operations
from qroute.queries import Answer
from qroute.store.jobs import JobState, JobStatus, Progress
from qroute.store.session import Flow
from qroute.store.values import OnProgress


def _make_blocking[**P, T](
    call: Callable[Concatenate[Operations, P], Flow[T]],
) -> Callable[Concatenate[Client, P], T]:
    @functools.wraps(call, assigned=("__name__", "__doc__"))
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._blocking_link.run(call(self._operations, *args, **kwargs))

    return method


def _make_job_method[**P](
    call: Callable[Concatenate[Operations, P], Flow[JobHandle]],
) -> Callable[Concatenate[Client, P], Job]:
    @functools.wraps(call, assigned=("__name__", "__doc__"))
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Job:
        return Job(self, self._blocking_link.run(call(self._operations, *args, **kwargs)))

    return method


class Client(BaseClient):
    """Asks qroute's workers for routes. Safe to share between threads, and across a fork.

    `Client(url, **settings)` takes any field of `Settings`; the rest come from `QROUTE_*`.
    With `engine=qroute_worker.Engine()`, it answers quick queries in its own process. With
    `revalidate_hashes=True`, it stops answering by the hash of a deleted graph within a second.
    """

    _can_block = True

    put_graph = _make_blocking(Operations.put_graph)
    get_graph = _make_blocking(Operations.get_graph)
    graph_info = _make_blocking(Operations.graph_info)
    graphs = _make_blocking(Operations.graphs)
    delete_graph = _make_blocking(Operations.delete_graph)
    update = _make_blocking(Operations.update)
    closures = _make_blocking(Operations.closures)
    export_graph = _make_blocking(Operations.export_graph)
    import_graph = _make_blocking(Operations.import_graph)
    backup = _make_blocking(Operations.backup)
    restore = _make_blocking(Operations.restore)

    solve = _make_blocking(Operations.solve)
    cached = _make_blocking(Operations.cached)
    solve_many = _make_blocking(Operations.solve_many)
    train = _make_blocking(Operations.train)
    prepare = _make_blocking(Operations.prepare)
    nearest = _make_blocking(Operations.nearest)
    matrix = _make_blocking(Operations.matrix)
    within = _make_blocking(Operations.within)
    alternatives = _make_blocking(Operations.alternatives)
    snap = _make_blocking(Operations.snap)
    learn = _make_blocking(Operations.learn)
    forecast = _make_blocking(Operations.forecast)
    match = _make_blocking(Operations.match)
    ask = _make_blocking(Operations.ask)
    status = _make_blocking(Operations.status)

    submit = _make_job_method(Operations.submit)
    submit_query = _make_job_method(Operations.submit_query)
    job = _make_job_method(Operations.job)
    jobs = _make_blocking(Operations.jobs)
    cancel_jobs = _make_blocking(Operations.cancel_jobs)

    def close(self) -> None:
        """Close the connections. Jobs that were submitted carry on."""
        self._blocking_link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Job:
    """A submitted query."""

    def __init__(self, client: Client, handle: JobHandle) -> None:
        self.id = handle.id
        self._client = client
        self._handle = handle

    def state(self, *, timeout: float | None = None) -> JobState:
        """Its `status` and its `progress`, from one read."""
        return self._client._blocking_link.run(
            self._client._operations.get_job_state(self._handle, timeout)
        )

    def status(self, *, timeout: float | None = None) -> JobStatus:
        return self.state(timeout=timeout).status

    def progress(self, *, timeout: float | None = None) -> Progress:
        return self.state(timeout=timeout).progress

    def cancel(self, *, timeout: float | None = None) -> bool:
        """Cancel the job, for every caller that waits on it. False if it had already ended."""
        return self._client._blocking_link.run(
            self._client._operations.cancel_job(self._handle, timeout)
        )

    def answer(
        self, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> Answer:
        """As `result`, but return the `Answer`, as `ask` does."""
        flow = self._client._operations.collect_result(self._handle, timeout, on_progress)
        return self._client._blocking_link.run(flow)

    def result(self, *, timeout: float | None = None) -> Any:
        """Wait for what the query's own method returns: for `submit`, a `Route`.

        Raises:
            NoRoute: Or whatever else that method raises.
            JobCancelled: Somebody cancelled it.
            WaitTimeout: No answer yet. The job keeps running.
        """
        return self.answer(timeout=timeout).value()

    def __repr__(self) -> str:
        return f"<Job {self.id}>"
