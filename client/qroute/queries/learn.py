"""The command that learns the weight `learned` from a batch of trips, and its report."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypedDict, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from qroute.errors import InvalidRequest
from qroute.graph.fields import Accuracy, WeightName
from qroute.graph.labels import Indices
from qroute.graph.names import Texts
from qroute.queries.answer import Answer
from qroute.queries.query import Command, ResultSize
from qroute.queries.registry import query_kind
from qroute.queries.trips import Rejections, TripList
from qroute.settings import Settings

MAX_STRETCHES = 100
SUMMARY_REJECTIONS = 20
BACKGROUND_POINT_COUNT = 10_000
"""Matching more GPS points than this would delay other jobs."""


class Rejection(NamedTuple):
    index: int  # type: ignore[assignment]
    reason: str


class Stretch(NamedTuple):
    """The mean errors of a number of consecutive `trips` of a batch."""

    trips: int
    error_before: float
    error_after: float


@dataclass(frozen=True)
class LearnReport:
    """The outcome of a batch. Errors are mean relative errors, and None if no trip was used."""

    graph_hash: str
    """The version that the name moved to."""
    used: int
    rejected: list[Rejection]
    error_before: float | None
    """The error of the base weight."""
    error_after: float | None
    """The error of the learned weight, on each trip before it was learned from."""
    stretches: list[Stretch]
    """The same errors in order of arrival, in up to a hundred groups."""


class RejectionDocument(TypedDict):
    index: int
    reason: str


class StretchDocument(TypedDict):
    trips: int
    error_before: float
    error_after: float


class LearnDocument(TypedDict):
    graph_hash: str
    used: int
    rejected: list[RejectionDocument]
    error_before: float | None
    error_after: float | None
    stretches: list[StretchDocument]


@dataclass(frozen=True, eq=False)
class LearnAnswer(Answer, tag="learned"):
    graph_hash: str
    trips: Indices
    """The number of trips in each `Stretch`."""
    errors: NDArray[np.float64]
    """The sum of the errors of each, before and after learning."""
    rejected: Indices
    distinct: list[str]
    codes: NDArray[np.int32]
    """The reason for each of `rejected`, as `Texts`."""

    @classmethod
    def from_errors(
        cls, graph_hash: str, errors: NDArray[np.float64], rejections: Rejections
    ) -> Self:
        """`errors` has a row for each trip that was used: its error before and after learning."""
        trip_count, rejected = len(errors), sorted(rejections)
        bounds = np.linspace(0, trip_count, min(trip_count, MAX_STRETCHES) + 1).astype(int)
        sums = np.add.reduceat(errors, bounds[:-1])
        reasons = Texts.of([rejections[index] for index in rejected])
        return cls(graph_hash, np.diff(bounds), sums, np.array(rejected, np.int32), *reasons)

    def to_summary(self) -> Self:
        """Keep the first rejections, and count the others in the reason of one more."""
        if (omitted_count := len(self.rejected) - SUMMARY_REJECTIONS) <= 1:
            return self
        reasons = [self.distinct[code] for code in self.codes[:SUMMARY_REJECTIONS]]
        reasons.append(
            f"it and {omitted_count - 1:,} later trips were left out; "
            "their reasons are no longer stored"
        )
        distinct, codes = Texts.of(reasons)
        return replace(self, rejected=self.rejected[: len(reasons)], distinct=distinct, codes=codes)

    def value(self) -> LearnReport:
        counts, sums, used_count = self.trips, self.errors, int(self.trips.sum())
        reasons = map(str, Texts(self.distinct, self.codes).listed())
        before, after = (sums.sum(axis=0) / used_count).tolist() if used_count else (None, None)
        return LearnReport(
            self.graph_hash,
            used_count,
            list(map(Rejection, self.rejected.tolist(), reasons, strict=True)),
            before,
            after,
            list(map(Stretch, counts.tolist(), *(sums.T / counts).tolist(), strict=True)),
        )

    def document(self) -> LearnDocument:
        fields = vars(self.value())
        lists = {name: [r._asdict() for r in fields[name]] for name in ("rejected", "stretches")}
        return cast(LearnDocument, fields | lists)


@query_kind(LearnAnswer)
class LearnQuery(Command):
    """Learn the weight `learned` from trips, and move the graph's name to the new version."""

    kind: Literal["learn"] = "learn"
    weight: WeightName | None = Field(
        default=None, description="The one to begin from. Default: the graph's first."
    )
    trips: TripList
    accuracy: Accuracy = None

    @property
    def runs_in_background(self) -> bool:
        return len(self.trips.points) > BACKGROUND_POINT_COUNT

    def check_request(self, settings: Settings) -> None:
        if self.has_avoided_items:
            raise InvalidRequest("learn takes nothing to avoid; a trip went where it went")

    def estimate_result_size(self) -> ResultSize:
        return ResultSize(fixed_bytes=100 * len(self.trips))
