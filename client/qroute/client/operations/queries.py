"""The public methods of both clients that ask about a graph, as flows.

Wherever a graph is expected, pass a `Graph`, a hash or a name. `timeout` is in seconds, and
defaults to the setting of that name. `options` are the other fields of the query's message, and
every message has `weight`, `avoid_nodes`, `avoid_edges` and `radius`. A `Point` goes wherever a
node does. Any call that needs Redis raises `Unavailable` if Redis is still away at the deadline,
and any that queues work may raise `Overloaded` or `JobFailed`.
"""

import itertools
from collections.abc import Iterable
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from qroute.client import job_tracking
from qroute.client.job_tracking import JobHandle, OnJob
from qroute.client.operations.jobs import JobOperations
from qroute.client.operations.options import (
    AlternativesOptions,
    MatrixOptions,
    MethodOptions,
    Options,
    RouteOptions,
    WithinOptions,
)
from qroute.client.result_cache import ResultKey, Version
from qroute.errors import InvalidRequest, NoRoute, quoted
from qroute.graph import Graph, Label
from qroute.graph.points import Point, Waypoint
from qroute.queries import (
    AlternativesQuery,
    Answer,
    BatchQuery,
    MatrixQuery,
    NearestQuery,
    Preparation,
    PrepareQuery,
    Query,
    RouteAnswer,
    RouteQuery,
    SnapQuery,
    Training,
    TrainQuery,
    WithinQuery,
)
from qroute.routes import Route, Snap
from qroute.store.session import Flow, Session, compute
from qroute.store.values import OnProgress

type GraphRef = Graph | str

MAX_LOCAL_BATCH_SIZE = 256
"""Up to this many pairs, a client without an engine first tries its own caches."""


class QueryOperations(JobOperations):
    # Any query

    def ask(
        self,
        graph: GraphRef,
        query: Query,
        *,
        caller: str | None = None,
        priority: str | None = None,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
        on_job: OnJob | None = None,
    ) -> Flow[Answer]:
        """Wait for the answer to any query. `caller` and `priority` replace the client's own.

        The answer's `value()` is what the method of that name returns, and its `document()` is
        the same as JSON. If it takes a job, `on_job(id)` is called, and `on_progress(done, total)`
        while that runs.
        """
        session, query = Session(self.namespace, timeout), _check_query(query)
        session.caller = session.caller.but(caller, priority)
        execute = self.executor.execute_query
        flow: Flow[Any] = self.executor.run_on_version(
            session, graph, execute, query, on_progress, on_job
        )
        return flow

    def _get_value(self, graph: GraphRef, query: Query, timeout: float | None) -> Flow[Any]:
        executor, session = self.executor, Session(self.namespace, timeout)
        answer: Any = yield from executor.run_on_version(
            session, graph, executor.execute_query, query
        )
        if executor.can_block or type(answer) is RouteAnswer or not answer.is_large:
            return answer.value()
        return (yield from compute(answer.value))

    def submit_query(
        self, graph: GraphRef, query: Query, *, timeout: float | None = None
    ) -> Flow[JobHandle]:
        """Queue any query, and return its job at once.

        From then on the job ends in the right answer or a clear error, as long as Redis keeps its
        data and a worker runs. The result is kept for at least an hour, or until it is collected.
        """
        session, query = Session(self.namespace, timeout), _check_query(query)

        def submit(session: Session, version: Version) -> Flow[JobHandle]:
            job = self.executor.create_job(session, version, query)
            yield from job_tracking.submit_job(session, self.executor.transfers, job, "keep")
            return job

        return self.executor.run_on_version(session, graph, submit)

    # Routes

    def solve(
        self,
        /,
        graph: GraphRef,
        start: Waypoint,
        goal: Waypoint | None = None,
        *,
        timeout: float | None = None,
        **options: Unpack[RouteOptions],
    ) -> Flow[Route]:
        """Wait for a shortest route. Without a goal, the default goal of the name is used.

        The options are those of `RouteQuery`: it passes `via` in order, is cheapest by `weight`,
        and enters nothing in `avoid_nodes` or `avoid_edges`.

        Raises:
            NoRoute: The goal cannot be reached from the start.
            UnknownNode, UnknownGraph
            NotConverged: `Sampling` did not learn a provable table.
            WaitTimeout: No answer yet. The job keeps running.
        """
        return self._get_value(graph, RouteQuery(start=start, goal=goal, **options), timeout)

    def submit(
        self,
        /,
        graph: GraphRef,
        start: Waypoint,
        goal: Waypoint | None = None,
        *,
        timeout: float | None = None,
        **options: Unpack[RouteOptions],
    ) -> Flow[JobHandle]:
        """As `solve`, but return the job at once, with the promise of `submit_query`."""
        query = RouteQuery(start=start, goal=goal, **options)
        return self.submit_query(graph, query, timeout=timeout)

    def cached(
        self,
        /,
        graph: GraphRef,
        start: Waypoint,
        goal: Waypoint | None = None,
        *,
        timeout: float | None = None,
        **options: Unpack[RouteOptions],
    ) -> Flow[Route | None]:
        """The route if it is already known, here or in Redis; otherwise None. It never searches."""
        session = Session(self.namespace, timeout)
        query = RouteQuery(start=start, goal=goal, **options)
        execute = partial(self.executor.execute_query, may_search=False)
        answer = yield from self.executor.run_on_version(session, graph, execute, query)
        return answer.value() if isinstance(answer, RouteAnswer) else None

    def solve_many(
        self,
        /,
        graph: GraphRef,
        pairs: Iterable[tuple[Waypoint, Waypoint]],
        *,
        timeout: float | None = None,
        **options: Unpack[MethodOptions],
    ) -> Flow[list[Route | None]]:
        """A shortest route for each (start, goal), in order; None where there is no route."""
        batch = BatchQuery(pairs=pairs, **options)
        if self.executor.local or len(batch.pairs) > MAX_LOCAL_BATCH_SIZE:
            return self._get_value(graph, batch, timeout)
        session = Session(self.namespace, timeout)
        return self.executor.run_on_version(session, graph, self._solve_small_batch, batch)

    def _solve_small_batch(
        self, session: Session, version: Version, batch: BatchQuery
    ) -> Flow[list[Route | None]]:
        """Use cached routes and Q-tables if they cover every pair, and otherwise run `batch`."""
        options = {name: getattr(batch, name) for name in batch.model_fields_set - {"pairs"}}
        queries = [RouteQuery(start=start, goal=goal, **options) for start, goal in batch.pairs]
        keys = (ResultKey(version.hash, query.get_cache_key()) for query in queries)
        find_answer = partial(self.executor.find_local_answer, version)
        answers = list(itertools.takewhile(bool, map(find_answer, queries, keys, strict=True)))
        if queries and len(answers) == len(queries):
            return list(map(_get_route_or_none, answers))
        answer = yield from self.executor.execute_query(session, version, batch)
        for query in {query.goal: query for query in queries}.values():
            yield from self.executor.fetch_q_table_if_repeated(session, version, query)
        assert answer
        routes: list[Route | None] = answer.value()
        return routes

    def train(
        self,
        /,
        graph: GraphRef,
        goal: Waypoint | None = None,
        *,
        timeout: float | None = None,
        **options: Unpack[MethodOptions],
    ) -> Flow[Training]:
        """Have a worker learn a goal's table ahead of its routes, and report how that went."""
        return self._get_value(graph, TrainQuery(goal=goal, **options), timeout)

    def prepare(
        self,
        graph: GraphRef,
        *,
        weight: str | None = None,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
    ) -> Flow[Preparation]:
        """Wait for the graph's hierarchy, which is otherwise made in the background.

        It reports the size, or why the graph does not suit one. A client's own engine is then
        ready too, under `weight`.

        Raises:
            LimitExceeded: The hierarchy does not fit the workers' cache.
        """
        query = PrepareQuery(weight=weight)
        answer = yield from self.ask(graph, query, timeout=timeout, on_progress=on_progress)
        preparation: Preparation = answer.value()
        return preparation

    def nearest(
        self,
        /,
        graph: GraphRef,
        start: Waypoint,
        goals: Iterable[Waypoint],
        *,
        timeout: float | None = None,
        **options: Unpack[Options],
    ) -> Flow[Route]:
        """A shortest route to the cheapest of the goals, or `NoRoute` if none can be reached."""
        return self._get_value(graph, NearestQuery(start=start, goals=goals, **options), timeout)

    def matrix(
        self,
        /,
        graph: GraphRef,
        starts: Iterable[Waypoint],
        goals: Iterable[Waypoint],
        *,
        timeout: float | None = None,
        **options: Unpack[MatrixOptions],
    ) -> Flow[NDArray[np.float64]]:
        """The cost from each start (a row) to each goal (a column); inf where there is no route.

        With `total`, each cell is instead that weight, summed along a cheapest route.
        """
        return self._get_value(graph, MatrixQuery(starts=starts, goals=goals, **options), timeout)

    def within(
        self,
        /,
        graph: GraphRef,
        start: Waypoint,
        budget: float,
        *,
        timeout: float | None = None,
        **options: Unpack[WithinOptions],
    ) -> Flow[dict[Label, float]]:
        """Each node within `budget` of the start (if `inward`, of reaching it), cheapest first."""
        return self._get_value(graph, WithinQuery(start=start, budget=budget, **options), timeout)

    def alternatives(
        self,
        /,
        graph: GraphRef,
        start: Waypoint,
        goal: Waypoint | None = None,
        k: int = 3,
        *,
        timeout: float | None = None,
        **options: Unpack[AlternativesOptions],
    ) -> Flow[list[Route]]:
        """The `k` cheapest loop-free routes, cheapest first; or `NoRoute` if there is none.

        With `max_overlap`, each route shares at most that part of its cost with any earlier one.
        That search is a heuristic, and may return fewer than exist.
        """
        query = AlternativesQuery(start=start, goal=goal, k=k, **options)
        return self._get_value(graph, query, timeout)

    def snap(
        self,
        /,
        graph: GraphRef,
        points: Iterable[Point],
        *,
        timeout: float | None = None,
        **options: Unpack[Options],
    ) -> Flow[list[Snap]]:
        """Where each point joins the network; or `UnknownNode`, if one is beyond `radius`."""
        return self._get_value(graph, SnapQuery(points=points, **options), timeout)


def _check_query(query: Query) -> Query:
    if not isinstance(query, Query):
        raise InvalidRequest(f"give a message, such as RouteQuery(...), not {quoted(query)}")
    return query


def _get_route_or_none(answer: Answer | None) -> Route | None:
    try:
        return answer.value() if answer else None
    except NoRoute:
        return None
