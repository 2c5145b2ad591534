"""The whole service in one process: an in-memory Redis, and the real worker on a thread."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qroute import Client
    from qroute.store.server import Server
    from qroute_worker import Engine

# Imports wait until they are needed, so that `qroute --help` pays for none of them.


def new_engine(*, preload: bool = True, **settings: Any) -> Engine:
    from qroute.settings import Settings
    from qroute_worker import Engine

    return Engine(cache_bytes=Settings(**settings).worker_cache_bytes, preload=preload)


@contextlib.contextmanager
def embedded(**settings: Any) -> Iterator[Client]:
    """A client with an engine, a queue and a worker of its own. Nothing outlives the block."""
    with embedded_client(new_engine(**settings), **settings) as client:
        yield client


@contextlib.contextmanager
def embedded_client(engine: Engine, **settings: Any) -> Iterator[Client]:
    from qroute import Client, Unavailable
    from qroute.store.server import Server

    locks: dict[int, threading.Lock] = {}  # by process, as a fork may copy one that is held
    has_ended = False
    with contextlib.ExitStack() as stack:

        @functools.cache
        def started() -> Server:
            return stack.enter_context(embedded_server(engine, **settings))

        def on_demand() -> Server:
            """A program that asks only quick queries never needs the queue."""
            with locks.setdefault(os.getpid(), threading.Lock()):
                if has_ended and server.is_empty():
                    raise Unavailable("the block of embedded() has ended")
                return started()

        server = Server(
            lambda: on_demand().connection(),
            lambda: on_demand().async_connection(),
            is_empty=lambda: not started.cache_info().currsize,
        )
        try:
            with Client(server, engine=engine, **settings) as client:
                yield client
        finally:  # the engine's background tasks must not start the queue afterwards
            with locks.setdefault(os.getpid(), threading.Lock()):
                has_ended = True
            engine.background_tasks.stop_tasks()


@contextlib.contextmanager
def embedded_server(engine: Engine, **settings: Any) -> Iterator[Server]:
    """The same stack, for any number of clients of either kind."""
    import fakeredis

    from qroute import Unavailable
    from qroute.settings import Settings
    from qroute.store.server import Server
    from qroute_worker.runtime.worker import Worker

    memory, owner = fakeredis.FakeServer(), os.getpid()

    def connect(kind: Any) -> Any:
        if os.getpid() != owner:
            raise Unavailable(
                "the embedded queue and its worker stayed behind in the parent of this fork; "
                "open embedded() after forking, or use a Redis"
            )
        return kind(server=memory, protocol=2)

    server = Server(
        lambda: connect(fakeredis.FakeRedisConnection),
        lambda: connect(fakeredis.FakeAsyncRedisConnection),
    )
    worker = Worker(server, Settings(**settings), engine)
    thread = threading.Thread(target=worker.work, name="qroute worker", daemon=True)
    thread.start()
    try:
        yield server
    finally:
        if os.getpid() == owner:
            worker.stop()
            thread.join()
