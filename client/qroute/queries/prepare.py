"""The query that builds a graph's contraction hierarchy, and its report."""

from dataclasses import asdict, dataclass
from typing import ClassVar, Literal, TypedDict, cast

from qroute.errors import InvalidRequest
from qroute.queries.answer import Answer
from qroute.queries.query import Query, ResultSize
from qroute.queries.registry import query_kind
from qroute.settings import Settings


class PreparationDocument(TypedDict):
    graph_hash: str
    prepared: bool
    reason: str | None
    links: int
    triangles: int
    nbytes: int


@dataclass(frozen=True)
class Preparation:
    """The report on a graph's hierarchy. Its sizes are 0 if there is none."""

    graph_hash: str
    prepared: bool
    reason: str | None = None
    """Why the graph is unsuitable for a hierarchy. Dijkstra's algorithm then answers."""
    links: int = 0
    """The number of arcs in the hierarchy, shortcuts included."""
    triangles: int = 0
    """The number of triangles that a customization visits."""
    nbytes: int = 0
    """The memory that it takes in each engine, under one weight."""


@dataclass(frozen=True, eq=False)
class PreparationAnswer(Preparation, Answer, tag="preparation"):
    def value(self) -> Preparation:
        return Preparation(**asdict(self))

    def document(self) -> PreparationDocument:
        return cast(PreparationDocument, asdict(self.value()))


@query_kind(PreparationAnswer)
class PrepareQuery(Query):
    """Make the graph's hierarchy, and report its size or why the graph does not suit one."""

    is_preparation: ClassVar[bool] = True

    kind: Literal["prepare"] = "prepare"

    @property
    def needs_worker(self) -> bool:
        return True

    def check_request(self, settings: Settings) -> None:
        if self.has_avoided_items:
            raise InvalidRequest(
                "prepare takes nothing to avoid; the hierarchy serves such queries"
            )

    def estimate_result_size(self) -> ResultSize:
        return ResultSize()
