"""The client for asyncio."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Self

from qroute.client.base import BaseClient
from qroute.client.job_tracking import JobHandle
from qroute.client.operations.trips import Operations
from qroute.queries import Answer
from qroute.store.jobs import JobState, JobStatus, Progress
from qroute.store.links import AsyncLink
from qroute.store.session import Flow
from qroute.store.values import OnProgress


def _make_async[**P, T](
    call: Callable[Concatenate[Operations, P], Flow[T]],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @functools.wraps(call, assigned=("__name__", "__doc__"))
    async def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._link.run(call(self._operations, *args, **kwargs))

    return method


def _make_job_method[**P](
    call: Callable[Concatenate[Operations, P], Flow[JobHandle]],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, AsyncJob]]:
    @functools.wraps(call, assigned=("__name__", "__doc__"))
    async def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> AsyncJob:
        return AsyncJob(self, await self._link.run(call(self._operations, *args, **kwargs)))

    return method


class AsyncClient(BaseClient):
    """`Client`, with every method awaited. Safe to share between tasks, and between loops."""

    _can_block = False

    def _start(self) -> None:
        super()._start()
        self._links: dict[asyncio.AbstractEventLoop, AsyncLink] = {}

    @property
    def _link(self) -> AsyncLink:
        """The running loop's link, as a connection belongs to the loop that opened it."""
        loop = asyncio.get_running_loop()
        if loop not in self._links:
            for closed in [other for other in list(self._links) if other.is_closed()]:
                self._links.pop(closed, None)
            self._links[loop] = AsyncLink(self._server, self._operations.namespace)
        return self._links[loop]

    put_graph = _make_async(Operations.put_graph)
    get_graph = _make_async(Operations.get_graph)
    graph_info = _make_async(Operations.graph_info)
    graphs = _make_async(Operations.graphs)
    delete_graph = _make_async(Operations.delete_graph)
    update = _make_async(Operations.update)
    closures = _make_async(Operations.closures)
    export_graph = _make_async(Operations.export_graph)
    import_graph = _make_async(Operations.import_graph)
    backup = _make_async(Operations.backup)
    restore = _make_async(Operations.restore)

    solve = _make_async(Operations.solve)
    cached = _make_async(Operations.cached)
    solve_many = _make_async(Operations.solve_many)
    train = _make_async(Operations.train)
    prepare = _make_async(Operations.prepare)
    nearest = _make_async(Operations.nearest)
    matrix = _make_async(Operations.matrix)
    within = _make_async(Operations.within)
    alternatives = _make_async(Operations.alternatives)
    snap = _make_async(Operations.snap)
    learn = _make_async(Operations.learn)
    forecast = _make_async(Operations.forecast)
    match = _make_async(Operations.match)
    ask = _make_async(Operations.ask)
    status = _make_async(Operations.status)

    submit = _make_job_method(Operations.submit)
    submit_query = _make_job_method(Operations.submit_query)
    job = _make_job_method(Operations.job)
    jobs = _make_async(Operations.jobs)
    cancel_jobs = _make_async(Operations.cancel_jobs)

    async def close(self) -> None:
        """Close this loop's connections. Jobs that were submitted carry on."""
        await self._link.close()
        self._blocking_link.close()

    aclose = close

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncJob:
    """`Job`, with every method awaited."""

    def __init__(self, client: AsyncClient, handle: JobHandle) -> None:
        self.id = handle.id
        self._client = client
        self._handle = handle

    async def state(self, *, timeout: float | None = None) -> JobState:
        return await self._client._link.run(
            self._client._operations.get_job_state(self._handle, timeout)
        )

    async def status(self, *, timeout: float | None = None) -> JobStatus:
        return (await self.state(timeout=timeout)).status

    async def progress(self, *, timeout: float | None = None) -> Progress:
        return (await self.state(timeout=timeout)).progress

    async def cancel(self, *, timeout: float | None = None) -> bool:
        return await self._client._link.run(
            self._client._operations.cancel_job(self._handle, timeout)
        )

    async def answer(
        self, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> Answer:
        flow = self._client._operations.collect_result(self._handle, timeout, on_progress)
        return await self._client._link.run(flow)

    async def result(self, *, timeout: float | None = None) -> Any:
        answer = await self.answer(timeout=timeout)
        return await asyncio.to_thread(answer.value) if answer.is_large else answer.value()

    def __repr__(self) -> str:
        return f"<AsyncJob {self.id}>"
