"""The query for the costs between many starts and many goals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from qroute.graph.fields import Nodes, WeightName
from qroute.graph.labels import Indices
from qroute.packing import Record
from qroute.queries.answer import Answer
from qroute.queries.query import Query, ResultSize
from qroute.queries.registry import query_kind
from qroute.settings import Settings


class MatrixDocument(TypedDict):
    costs: Annotated[
        list[list[float | None]],
        Field(description="`null` where there is no route, or `total` bars an edge of it."),
    ]
    graph_hash: str


@dataclass(frozen=True, eq=False)
class MatrixAnswer(Answer, tag="matrix"):
    graph_hash: str
    costs: NDArray[np.float64]
    metres: NDArray[np.float64] | None = None
    """If the query is `with_metres`. The other fields are set if it is `with_snaps`."""
    snaps: NDArray[np.float64] | None = None
    """The x, y and distance of each start, and then of each goal unless the lists are equal."""
    streets: list[str] | None = None
    weight_names: Sequence[str] | None = None

    def describe_split(self, axis: int, indices: Indices) -> Record:
        """Subtasks compute each distinct line along `axis` once. `indices` selects from those."""
        return self.to_record() | {"axis": axis, "places": indices}

    @classmethod
    def merge_subtasks(cls, metadata: Record, results: Sequence[Record]) -> Self:
        axis, indices = metadata["axis"], metadata["places"]
        matrices = {
            name: np.concatenate([result[name] for result in results], axis).take(indices, axis)
            for name in results[0].keys() & {"costs", "metres"}
        }
        return cls.from_record(metadata | matrices)

    def value(self) -> NDArray[np.float64]:
        return self.costs.copy()

    def document(self) -> MatrixDocument:
        return {"costs": list(self._iterate_rows()), "graph_hash": self.graph_hash}

    def build_lazy_document(self) -> dict[str, Any]:
        return {"costs": self._iterate_rows(), "graph_hash": self.graph_hash}

    def _iterate_rows(self) -> Iterator[list[float | None]]:
        """JSON has no infinity, so that becomes None."""
        return ([None if cell == math.inf else cell for cell in row.tolist()] for row in self.costs)


@query_kind(MatrixAnswer)
class MatrixQuery(Query):
    """The cost from each start to each goal."""

    always_written = ("kind", "starts", "goals")

    kind: Literal["matrix"] = "matrix"
    starts: Nodes
    goals: Nodes
    total: WeightName | None = Field(
        default=None, description="A weight to sum along the cheapest routes, in place of the cost."
    )
    with_metres: SkipJsonSchema[bool] = False
    """Whether to add the length of each route. It works on any geographic graph."""
    with_snaps: SkipJsonSchema[bool] = False
    """Whether to add the snap and the street of each waypoint. All must be points."""

    def check_request(self, settings: Settings) -> None:
        settings.check("max_matrix_cells", len(self.starts) * len(self.goals), "matrix cells")

    def estimate_result_size(self) -> ResultSize:
        cell_count = (1 + self.with_metres) * (len(self.starts) + 1) * (len(self.goals) + 1)
        return ResultSize(8 * cell_count + 80 * self.with_snaps * len(self.starts + self.goals))
