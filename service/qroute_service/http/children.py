"""Runs a parser in a child process, and ends one that takes too much memory.

The children are watched from here. Under a resource limit, libraries hang where they should fail.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

import anyio
import psutil

from qroute import LimitExceeded, Overloaded
from qroute.settings import Settings

WATCH_SECONDS = 0.1

_at_a_time = anyio.CapacityLimiter(2)


async def run[T](settings: Settings, function: Callable[..., T], *arguments: Any) -> T:
    limit, ended = int(settings.max_parse_bytes), set[int]()
    async with _at_a_time:
        watcher = asyncio.create_task(_watch(limit, ended))
        try:
            return await anyio.to_process.run_sync(function, *arguments, cancellable=True)
        except anyio.BrokenWorkerProcess, MemoryError:
            if not ended:
                raise Overloaded("the parser of the body died; it may be out of memory") from None
            raise LimitExceeded(
                f"parsing the body takes more than {limit:,} bytes (QROUTE_MAX_PARSE_BYTES)"
            ) from None
        finally:
            watcher.cancel()


async def _watch(limit: int, ended: set[int]) -> None:
    """Nothing tells which child is whose, so all watchers see a greedy one before any ends it."""
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if child.pid in ended:
                    child.kill()
                elif child.memory_info().rss > limit:
                    ended.add(child.pid)
