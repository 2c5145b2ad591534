"""A request's wait for a job, which ends early if its caller hangs up or the gateway stops."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Query
from starlette.requests import ClientDisconnect, Request

from qroute import WaitTimeout
from qroute.client.job_tracking import OnJob
from qroute_service.http.request_log import JOB

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the answer.")]


class Waits:
    def __init__(self) -> None:
        self._timers: set[asyncio.Timeout] = set()
        self._is_stopping = False

    def end_all(self) -> None:
        """End every wait, now and from now on."""
        self._is_stopping = True
        for timer in self._timers:
            _expire(timer)

    async def run[T](self, request: Request, call: Callable[[OnJob], Awaitable[T]]) -> T:
        """Await a call, which says when it begins to wait for a job. The job outlives the wait.

        Raises:
            WaitTimeout: The gateway is stopping.
            ClientDisconnect
        """
        timer, watchers = asyncio.timeout(None), list[asyncio.Task[None]]()

        def on_job(job_id: str) -> None:
            request.scope[JOB] = job_id
            self._timers.add(timer)
            if self._is_stopping:
                _expire(timer)
            elif not watchers:
                watchers.append(asyncio.create_task(_expire_on_hang_up(request, timer)))

        try:
            async with timer:
                return await call(on_job)
        except TimeoutError:
            if not timer.expired():
                raise
            if watchers and watchers[0].done():
                raise ClientDisconnect from None
            raise WaitTimeout("the gateway is stopping", request.scope[JOB]) from None
        finally:
            self._timers.discard(timer)
            for watcher in watchers:
                watcher.cancel()


async def unless_hung_up[T](request: Request, work: Awaitable[T]) -> T:
    """Await work for a request whose body has been read; or raise `ClientDisconnect`."""
    try:
        async with asyncio.timeout(None) as timer:
            watcher = asyncio.create_task(_expire_on_hang_up(request, timer))
            return await work
    except TimeoutError:
        raise ClientDisconnect from None
    finally:
        watcher.cancel()


async def _expire_on_hang_up(request: Request, timer: asyncio.Timeout) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    _expire(timer)


def _expire(timer: asyncio.Timeout) -> None:
    if timer.when() is None:
        timer.reschedule(0)
