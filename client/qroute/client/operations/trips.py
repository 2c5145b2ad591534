"""The public methods of both clients that learn from trips, as flows."""

from collections.abc import Iterable
from typing import Unpack

from qroute.client.operations.backups import BackupOperations
from qroute.client.operations.options import MatchOptions, TripOptions
from qroute.client.operations.queries import GraphRef, QueryOperations
from qroute.graph.points import Point
from qroute.queries import Forecast, ForecastQuery, LearnQuery, LearnReport, MatchQuery
from qroute.routes import Route, Trip
from qroute.store.session import Flow, compute


class Operations(QueryOperations, BackupOperations):
    """With those that it inherits, every method of a client."""

    def learn(
        self,
        /,
        name: str,
        trips: Iterable[Trip],
        *,
        request_id: str | None = None,
        timeout: float | None = None,
        **options: Unpack[TripOptions],
    ) -> Flow[LearnReport]:
        """Learn the weight `learned` from these trips, and move the name to the new version.

        A bad trip is left out, and the report says why. The batch counts exactly once: repeating
        its `request_id` within a day returns the first report and changes nothing.

        Raises:
            LimitExceeded: The batch is too large. Nothing was learned.
            Conflict: The `request_id` has been used for something else.
            WaitTimeout: No report yet. The job keeps running, so ask again only with the same id.
        """
        named = {} if request_id is None else {"request_id": request_id}
        query = yield from compute(lambda: LearnQuery(trips=trips, **named, **options))
        report: LearnReport = yield from self._get_value(name, query, timeout)
        return report

    def forecast(
        self,
        /,
        graph: GraphRef,
        trips: Iterable[Trip | Route],
        *,
        timeout: float | None = None,
        **options: Unpack[TripOptions],
    ) -> Flow[list[Forecast]]:
        """What each trip or route will cost, by what has been learned.

        Raises:
            InvalidRequest: Nothing has been learned yet, or a trip is bad.
        """
        query = yield from compute(lambda: ForecastQuery(trips=trips, **options))
        forecasts: list[Forecast] = yield from self._get_value(graph, query, timeout)
        return forecasts

    def match(
        self,
        /,
        graph: GraphRef,
        points: Iterable[Point],
        *,
        timeout: float | None = None,
        **options: Unpack[MatchOptions],
    ) -> Flow[Route]:
        """The route that a GPS trace followed.

        Raises:
            NoRoute: No plausible route leads to some fix, which the message names.
            UnknownNode: No fix is near an edge.
        """
        return self._get_value(graph, MatchQuery(points=points, **options), timeout)
