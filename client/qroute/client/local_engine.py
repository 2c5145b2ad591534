"""Connects an engine in the client's own process to the artifacts that workers have stored."""

import time
from collections.abc import Callable
from typing import Protocol

from qroute.artifacts import Address, Shared
from qroute.errors import QRouteError
from qroute.graph import Graph
from qroute.packing import Record
from qroute.queries import Answer, Query
from qroute.store import artifacts, preparing
from qroute.store.links import BlockingLink
from qroute.store.namespace import Namespace
from qroute.store.session import Flow, Session

MAX_THREAD_WAIT_SECONDS = 0.5
"""After this long without a free engine thread, a query goes to the queue."""
RETRY_DELAY_SECONDS = 5.0


class OptionalRead(Session):
    """A session for a read that the caller can do without, with a short command timeout."""

    shortest_command = 0.1


class Engine(Protocol):
    """What a client needs of `qroute_worker.Engine`, which the light package lacks."""

    def try_answer(
        self, graph: Graph, query: Query, timeout: float, shared: Shared, is_inline: bool = False
    ) -> Answer | None: ...


class LocalEngine:
    """An engine blocks, so it reads Redis through the blocking driver, for either client."""

    def __init__(
        self, engine: Engine, namespace: Namespace, link: BlockingLink, is_empty: Callable[[], bool]
    ) -> None:
        self.engine, self._namespace, self._link, self._is_empty = engine, namespace, link, is_empty
        self._retry_time = 0.0

    def execute_on_event_loop(
        self, session: Session, graph: Graph, query: Query
    ) -> Flow[Answer | None]:
        """Execute `query` inline if that is brief, and otherwise on an engine thread.

        Returns None if the query is too long, or no thread becomes free in time.
        """
        if answer := self.engine.try_answer(graph, query, session.remaining, self, is_inline=True):
            return answer
        timeout = min(MAX_THREAD_WAIT_SECONDS, session.remaining / 2)
        result: Answer | None = yield lambda link: link.compute_in_turn(
            lambda: self.engine.try_answer(graph, query, session.remaining, self), timeout
        )
        return result

    def fetch_artifact(self, address: Address) -> Record | None:
        if self._is_empty():
            return None
        return self._run_optional(artifacts.read(OptionalRead(self._namespace, 0), address))

    def request_preparation(self, graph: Graph) -> None:
        self._run_optional(preparing.want(Session(self._namespace, 0), graph))

    def _run_optional[T](self, flow: Flow[T]) -> T | None:
        if time.monotonic() < self._retry_time:
            return None
        try:
            return self._link.run(flow)
        except QRouteError:
            self._retry_time = time.monotonic() + RETRY_DELAY_SECONDS
            return None
