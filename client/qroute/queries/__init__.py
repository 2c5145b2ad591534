"""The query models. Each kind is a module with its request and its typed result."""

from qroute.queries.alternatives import AlternativesQuery
from qroute.queries.answer import Answer, ErrorAnswer
from qroute.queries.batch import BatchQuery, RoutesAnswer
from qroute.queries.forecast import Forecast, ForecastAnswer, ForecastQuery
from qroute.queries.learn import LearnAnswer, LearnQuery, LearnReport
from qroute.queries.match import MatchQuery
from qroute.queries.matrix import MatrixAnswer, MatrixQuery
from qroute.queries.methods import Sampling, Sweep
from qroute.queries.nearest import NearestQuery
from qroute.queries.prepare import Preparation, PreparationAnswer, PrepareQuery
from qroute.queries.query import Command, Query
from qroute.queries.registry import KINDS, query_kind, read_query
from qroute.queries.route import RouteAnswer, RouteQuery
from qroute.queries.snap import SnapAnswer, SnapQuery
from qroute.queries.train import Training, TrainingAnswer, TrainQuery
from qroute.queries.within import WithinAnswer, WithinQuery

__all__ = [
    "KINDS",
    "AlternativesQuery",
    "Answer",
    "BatchQuery",
    "Command",
    "ErrorAnswer",
    "Forecast",
    "ForecastAnswer",
    "ForecastQuery",
    "LearnAnswer",
    "LearnQuery",
    "LearnReport",
    "MatchQuery",
    "MatrixAnswer",
    "MatrixQuery",
    "NearestQuery",
    "Preparation",
    "PreparationAnswer",
    "PrepareQuery",
    "Query",
    "RouteAnswer",
    "RouteQuery",
    "RoutesAnswer",
    "Sampling",
    "SnapAnswer",
    "SnapQuery",
    "Sweep",
    "TrainQuery",
    "Training",
    "TrainingAnswer",
    "WithinAnswer",
    "WithinQuery",
    "query_kind",
    "read_query",
]
