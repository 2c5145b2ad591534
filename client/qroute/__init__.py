"""Shortest paths as a service: the client library."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qroute.client.async_client import AsyncClient, AsyncJob
    from qroute.client.operations.graphs import ClosuresDropped, OverlayUnmatched
    from qroute.client.sync_client import Client, Job
    from qroute.errors import (
        Conflict,
        InvalidGraph,
        InvalidRequest,
        JobCancelled,
        JobFailed,
        LimitExceeded,
        NoRoute,
        NotConverged,
        Overloaded,
        QRouteError,
        Unavailable,
        UnknownGraph,
        UnknownJob,
        UnknownNode,
        WaitTimeout,
    )
    from qroute.formats import read_graph
    from qroute.graph import Graph
    from qroute.graph.closures import Closure
    from qroute.graph.overlay.report import UnmatchedEntries
    from qroute.graph.points import Point
    from qroute.queries import (
        AlternativesQuery,
        BatchQuery,
        Forecast,
        ForecastQuery,
        LearnQuery,
        LearnReport,
        MatchQuery,
        MatrixQuery,
        NearestQuery,
        Preparation,
        PrepareQuery,
        RouteQuery,
        Sampling,
        SnapQuery,
        Sweep,
        Training,
        TrainQuery,
        WithinQuery,
    )
    from qroute.routes import Route, Snap, Street, Trip
    from qroute.store.graphs import GraphInfo
    from qroute.store.jobs import JobStatus
    from qroute.store.listing import JobInfo

__version__ = "0.2.0"

__all__ = [
    "AlternativesQuery",
    "AsyncClient",
    "AsyncJob",
    "BatchQuery",
    "Client",
    "Closure",
    "ClosuresDropped",
    "Conflict",
    "Forecast",
    "ForecastQuery",
    "Graph",
    "GraphInfo",
    "InvalidGraph",
    "InvalidRequest",
    "Job",
    "JobCancelled",
    "JobFailed",
    "JobInfo",
    "JobStatus",
    "LearnQuery",
    "LearnReport",
    "LimitExceeded",
    "MatchQuery",
    "MatrixQuery",
    "NearestQuery",
    "NoRoute",
    "NotConverged",
    "OverlayUnmatched",
    "Overloaded",
    "Point",
    "Preparation",
    "PrepareQuery",
    "QRouteError",
    "Route",
    "RouteQuery",
    "Sampling",
    "Snap",
    "SnapQuery",
    "Street",
    "Sweep",
    "TrainQuery",
    "Training",
    "Trip",
    "Unavailable",
    "UnknownGraph",
    "UnknownJob",
    "UnknownNode",
    "UnmatchedEntries",
    "WaitTimeout",
    "WithinQuery",
    "read_graph",
]

_HOMES = (
    *("errors", "graph", "graph.points", "graph.closures", "routes", "queries", "formats"),
    *("graph.overlay.report", "store.graphs", "store.jobs", "store.listing"),
    *("client.operations.graphs", "client.sync_client", "client.async_client"),
)
"""The modules that have those names, lightest first. Each is imported only when it is needed."""

if not TYPE_CHECKING:  # or a misspelt name would pass

    def __getattr__(name: str) -> object:
        for home in _HOMES if name in __all__ else ():
            if value := getattr(importlib.import_module(f"qroute.{home}"), name, None):
                globals()[name] = value
                return value
        raise AttributeError(f"module 'qroute' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
