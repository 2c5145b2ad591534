"""The query for the cost of trips under the learned weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidRequest
from qroute.graph.estimates import LEARNED
from qroute.graph.fields import Accuracy
from qroute.queries.answer import Answer, ItemError
from qroute.queries.query import Query, ResultSize
from qroute.queries.registry import query_kind
from qroute.queries.trips import TripList
from qroute.settings import Settings


class Forecast(NamedTuple):
    """The expected `cost`. Nine trips in ten cost between `low` and `high`."""

    cost: float
    low: float
    high: float


class ForecastDocument(TypedDict):
    cost: float
    low: float
    high: float


class ForecastsDocument(TypedDict):
    forecasts: list[ForecastDocument | ItemError]
    graph_hash: str


@dataclass(frozen=True, eq=False)
class ForecastAnswer(Answer, tag="forecasts"):
    graph_hash: str
    rows: NDArray[np.float64]
    """The fields of each trip's `Forecast`."""
    rejections: list[tuple[int, str]]
    """The index of each invalid trip with the reason, sorted."""

    def value(self) -> list[Forecast]:
        for index, reason in self.rejections:
            raise InvalidRequest(f"trip {index}: {reason}")
        return list(map(Forecast._make, self.rows.tolist()))

    def document(self) -> ForecastsDocument:
        return {"forecasts": list(self._iterate_documents()), "graph_hash": self.graph_hash}

    def build_lazy_document(self) -> dict[str, Any]:
        return {"forecasts": self._iterate_documents(), "graph_hash": self.graph_hash}

    def _iterate_documents(self) -> Iterator[ForecastDocument | ItemError]:
        rejections = dict(self.rejections)
        for index, (cost, low, high) in enumerate(self.rows.tolist()):
            if index in rejections:
                yield {"code": InvalidRequest.code, "detail": rejections[index]}
            else:
                yield {"cost": cost, "low": low, "high": high}


@query_kind(ForecastAnswer)
class ForecastQuery(Query):
    """The learned cost of each trip, at its hour if it has one, with a 90% interval."""

    kind: Literal["forecast"] = "forecast"
    trips: TripList
    accuracy: Accuracy = None

    def check_request(self, settings: Settings) -> None:
        if self.has_avoided_items or self.weight not in (None, LEARNED):
            raise InvalidRequest(f"forecast goes by the weight {LEARNED!r}, and avoids nothing")

    def estimate_result_size(self) -> ResultSize:
        return ResultSize(fixed_bytes=24 * len(self.trips))
