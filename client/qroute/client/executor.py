"""Answers a query from the cheapest source that can.

1. The client's result cache.
2. A Q-table that the client has fetched.
3. The client's own engine, if it has one and the query is quick.
4. A result in Redis, or else a job.
"""

import functools
import time
from collections.abc import Callable
from typing import Any

from qroute.client import job_tracking
from qroute.client.job_tracking import JobHandle, OnJob
from qroute.client.local_engine import LocalEngine, OptionalRead
from qroute.client.q_table import (
    BYTES_PER_NODE,
    FetchedQTable,
    MissCountKey,
    QTableKey,
    get_table_goals,
)
from qroute.client.result_cache import ResultCache, ResultKey, ValidUntilKey, Version
from qroute.client.transfers import Transfers
from qroute.errors import InvalidGraph, LimitExceeded, Unavailable, UnknownGraph
from qroute.graph import Graph
from qroute.graph.points import Point
from qroute.queries import Answer, NearestQuery, PreparationAnswer, Query, RouteQuery
from qroute.queries.methods import SWEEP, get_q_table_address
from qroute.store import artifacts, graphs, names
from qroute.store.jobs import JobStatus, Request
from qroute.store.keys import GRAPH_HASH
from qroute.store.session import Flow, Session, compute
from qroute.store.values import OnProgress

MIN_CACHED_SECONDS = 0.001
"""An answer that the engine computes faster is cached only when it is requested again."""
MISSES_BEFORE_FETCH = 3
REVALIDATION_SECONDS = 1.0
"""With `revalidate_hashes`, how long a deleted graph may still be served by its hash."""


@functools.lru_cache(256)
def _parse_hash(reference: str) -> Version | None:
    return Version(reference) if GRAPH_HASH.fullmatch(reference) else None


class Executor:
    def __init__(
        self, cache_bytes: int, local: LocalEngine | None, can_block: bool, revalidate_hashes: bool
    ) -> None:
        self.cache, self.transfers, self.local = ResultCache(cache_bytes), Transfers(), local
        self.can_block = can_block
        """Whether its flows run on the caller's thread, as opposed to an event loop."""
        self._revalidate_hashes = revalidate_hashes
        self._has_q_tables = False

    def execute_query(
        self,
        session: Session,
        version: Version,
        query: Query,
        on_progress: OnProgress | None = None,
        on_job: OnJob | None = None,
        may_search: bool = True,
    ) -> Flow[Answer | None]:
        """Return the answer on `version`. It can be None only if not `may_search`."""
        query = query.bind_name(version.name, version.default_goal)
        key = ResultKey(version.hash, query.get_cache_key())
        if answer := self.find_local_answer(version, query, key):
            return answer
        query.check_request(session.settings)
        has_engine = self.local and session.timeout and not query.needs_worker
        if has_engine and (may_search or hash(key) in self.cache.seen_keys):
            begin_time = time.monotonic()
            if answer := (yield from self._run_engine(session, version, query)):
                if time.monotonic() - begin_time > MIN_CACHED_SECONDS:
                    self.cache.put(key, answer)
                else:
                    self.cache.put_if_repeated(key, answer)
                return answer
        if (yield from self.fetch_q_table_if_repeated(session, version, query)) and (
            answer := self.find_local_answer(version, query, key)
        ):
            return answer

        job = self.create_job(session, version, query)
        if may_search:
            flow = job_tracking.wait_for_job(session, self.transfers, job, on_progress, on_job)
            answer = yield from flow
        else:
            answer = yield from job_tracking.read_stored_result(session, job)
        if answer and job.outcome and job.outcome.status == JobStatus.DONE:
            if query.is_cacheable:
                self.cache.put(key, answer)
            elif isinstance(answer, PreparationAnswer) and answer.prepared and session.remaining:
                yield from self._run_engine(session, version, query)  # Prepares that engine too.
        return answer

    def find_local_answer(self, version: Version, query: Query, key: ResultKey) -> Answer | None:
        """Return the answer from the result cache or a fetched Q-table."""
        if (answer := self.cache.get(key)) or not self._has_q_tables:
            return answer
        start = getattr(query, "start", None)
        if start is None or type(start) is Point:
            return None
        table = self.cache.get(QTableKey.from_query(version.hash, query))
        if table and (graph := self.cache.get_graph(version)):
            self.cache.put_if_repeated(key, answer := table.find_route(graph, start, query.weight))
        return answer

    def create_job(self, session: Session, version: Version, query: Query) -> JobHandle:
        query = query.bind_name(version.name, version.default_goal)
        request = Request.of(version.hash, query, session.settings)
        return JobHandle(request.id, session.caller, request, version.graph)

    def _run_engine(self, session: Session, version: Version, query: Query) -> Flow[Answer | None]:
        if (local := self.local) is None:
            return None
        graph = self.cache.get_graph(version) or (yield from self._load_if_fits(session, version))
        if graph is None:
            return None
        if self.can_block:
            answer = local.engine.try_answer(graph, query, session.remaining, local)
        else:
            answer = yield from local.execute_on_event_loop(session, graph, query)
        if answer and version.graph:
            self.cache.put_unsent_graph(graph)
        return answer

    def fetch_q_table_if_repeated(
        self, session: Session, version: Version, query: Query
    ) -> Flow[bool]:
        """Count a miss on the Q-table for `query`, and fetch it after a few. True if it did."""
        if not isinstance(query, RouteQuery | NearestQuery) or isinstance(query.start, Point):
            return False
        if not (goals := get_table_goals(query)) or version.hash in self.transfers:
            return False
        key = QTableKey.from_query(version.hash, query)
        miss_count = (self.cache.get(MissCountKey(key)) or 0) + 1
        self.cache.put(MissCountKey(key), miss_count % (MISSES_BEFORE_FETCH + 1))
        if miss_count <= MISSES_BEFORE_FETCH:
            return False
        try:
            graph = yield from self._load_if_fits(session, version, BYTES_PER_NODE)
        except UnknownGraph:
            return False
        if graph is None or graph.turns:  # An edge-based table is not indexed by node.
            return False
        method = query.method if isinstance(query, RouteQuery) else SWEEP
        address = get_q_table_address(graph.with_only(query.weight), goals, method)
        download = artifacts.read(session, address)
        if stored := (yield from self.transfers.run_exclusively(session, version.hash, download)):
            table = yield from compute(lambda: FetchedQTable(graph, goals, stored["best"]))
            self.cache.put(key, table)
            self._has_q_tables = True
        return bool(stored)

    # Graph versions

    def run_on_version[T](
        self,
        session: Session,
        reference: Graph | str,
        flow: Callable[..., Flow[T]],
        *arguments: Any,
    ) -> Flow[T]:
        """Run `flow(session, version, *arguments)` on the version that `reference` denotes."""
        version = self._get_local_version(reference)
        if version is None:
            return self._run_on_latest(session, reference, flow, arguments)
        return flow(session, version, *arguments)

    def _run_on_latest[T](
        self,
        session: Session,
        reference: Graph | str,
        flow: Callable[..., Flow[T]],
        arguments: tuple[Any, ...],
    ) -> Flow[T]:
        """Retry if the name has moved, and its earlier version has been evicted."""
        version = yield from self._look_up_version(session, reference)
        while True:
            try:
                return (yield from flow(session, version, *arguments))
            except UnknownGraph:
                stale, version = version, (yield from self._look_up_version(session, reference))
                if version.hash == stale.hash:
                    raise

    def _get_local_version(self, reference: Graph | str) -> Version | None:
        """Return the version, if that needs neither Redis nor hashing."""
        if isinstance(reference, Graph):
            return Version(reference.hash, reference) if reference.is_hashed else None
        if not (version := _parse_hash(reference) if isinstance(reference, str) else None):
            return None
        if unsent := self.cache.get_unsent_graph(reference):
            return Version(reference, unsent)
        if self._revalidate_hashes:
            valid_until = self.cache.get(ValidUntilKey(reference)) or 0
            return version if time.monotonic() < valid_until else None
        return version

    def _look_up_version(self, session: Session, reference: Graph | str) -> Flow[Version]:
        if isinstance(reference, Graph):
            return Version((yield from compute(lambda: reference.hash)), reference)
        if isinstance(reference, str) and _parse_hash(reference):
            yield from self._revalidate_hash(session, reference)
            return Version(reference)
        graph_hash, default_goal = yield from names.look_up(session, reference)
        return Version(graph_hash, None, reference, default_goal)

    def _revalidate_hash(self, session: Session, graph_hash: str) -> Flow[None]:
        """Evict a graph that Redis no longer has. An outage evicts nothing."""
        # Set first, so that concurrent requests do not all ask.
        self.cache.put(ValidUntilKey(graph_hash), time.monotonic() + REVALIDATION_SECONDS)
        try:
            yield from graphs.describe(OptionalRead(session.namespace, 0), graph_hash)
        except UnknownGraph:
            self.cache.evict_graph(graph_hash)
            raise
        except Unavailable:
            pass

    def load_graph(self, session: Session, version: Version) -> Flow[Graph]:
        if graph := self.cache.get_graph(version):
            return graph
        download = graphs.load(session, self.cache, version.hash)
        return (yield from self.transfers.run_exclusively(session, version.hash, download))

    def _load_if_fits(
        self, session: Session, version: Version, bytes_per_node: int = 0
    ) -> Flow[Graph | None]:
        """Return the graph, unless it is unreadable here, or exceeds the cache with the extra."""
        info = yield from graphs.describe(session, version.hash)
        byte_count = bytes_per_node * info.node_count + (0 if version.graph else info.nbytes)
        if byte_count > 0.9 * self.cache.budget:
            return None
        try:
            return (yield from self.load_graph(session, version))
        except LimitExceeded, InvalidGraph:
            return None
