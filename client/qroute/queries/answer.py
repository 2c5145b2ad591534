"""The base of typed results, and their conversion to and from stored records."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, NoReturn, Self, TypedDict

from qroute.errors import (
    BY_CODE,
    InvalidRequest,
    JobFailed,
    NoRoute,
    NotConverged,
    QRouteError,
    UnknownNode,
    quoted,
)
from qroute.packing import Record, size_of
from qroute.routes import geojson
from qroute.routes.geojson import GeoJson

CACHEABLE_ERRORS = (NoRoute, UnknownNode, NotConverged, InvalidRequest)
"""These depend on the request alone, so they are stored like any other result."""

_STORED_KEYS = {"is_geographic": "on_globe", "rejections": "faults"}
"""The record key of each field whose name differs from it."""
_ANSWER_TYPES: dict[str, type[Answer]] = {}


@dataclass(frozen=True, eq=False)
class Answer(ABC):
    """The result of a query. It is immutable, so caches share it.

    A subclass is a dataclass whose fields are JSON values or arrays, and has a tag that identifies
    its records: `class MatrixAnswer(Answer, tag="matrix")`.
    """

    tag: ClassVar[str]

    def __init_subclass__(cls, *, tag: str) -> None:
        cls.tag, _ANSWER_TYPES[tag] = tag, cls

    def to_record(self) -> Record:
        """Return the stored form, which omits each optional field that is None."""
        return {"kind": self.tag} | {
            _STORED_KEYS.get(each.name, each.name): value
            for each in fields(self)
            if (value := getattr(self, each.name)) is not None or each.default is not None
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        keys = {each.name: _STORED_KEYS.get(each.name, each.name) for each in fields(cls)}
        return cls(**{name: record[key] for name, key in keys.items() if key in record})

    @classmethod
    def merge_subtasks(cls, metadata: Record, results: Sequence[Record]) -> Self:
        """Return the answer of a split job, from its `Split.metadata` and its subtasks' results."""
        raise JobFailed(f"a {cls.tag} answer cannot be merged from subtasks")

    @cached_property
    def nbytes(self) -> int:
        return size_of(self.to_record())

    @property
    def is_large(self) -> bool:
        """Whether converting it would block an event loop for too long."""
        return self.nbytes > 100_000

    @abstractmethod
    def value(self) -> Any:
        """Return a new copy of what the client's method returns, or raise the answer's error."""

    @abstractmethod
    def document(self) -> Mapping[str, Any]:
        """Return the JSON that the CLI and HTTP print. The return type is the HTTP schema."""

    def build_lazy_document(self) -> Mapping[str, Any]:
        """Return the document with an iterator for each list whose length is unbounded."""
        return self.document()

    def geojson(self, *, lazily: bool = False) -> GeoJson:
        """Return GeoJSON, with an iterator of features if `lazily`.

        Raises:
            InvalidRequest: This kind has no geometry, or the graph has no positions.
        """
        features = self.iterate_features()
        return geojson.build_collection(features if lazily else list(features))

    def iterate_features(self) -> Iterator[GeoJson]:
        raise InvalidRequest(f"a {self.tag} answer has no shape, so it cannot be GeoJSON")

    def to_summary(self) -> Answer:
        """Return a form of a few kilobytes, which a command's idempotency record can hold."""
        return self


@dataclass(frozen=True, eq=False)
class ErrorAnswer(Answer, tag="error"):
    code: str
    message: str

    @classmethod
    def from_error(cls, error: QRouteError) -> Self:
        return cls(error.code, str(error))

    @property
    def error(self) -> QRouteError:
        return BY_CODE.get(self.code, JobFailed)(self.message)

    def value(self) -> NoReturn:
        raise self.error

    def document(self) -> NoReturn:
        raise self.error

    def iterate_features(self) -> NoReturn:
        raise self.error


class ItemError(TypedDict):
    code: str
    detail: str


def read_answer(record: Record, subtask_results: Sequence[Record] = ()) -> Answer:
    """Return the answer in `record`, merged with `subtask_results` if its job was split."""
    if (answer_type := _ANSWER_TYPES.get(record["kind"])) is None:
        raise JobFailed(f"the result is a {quoted(record['kind'])}; upgrade qroute to read it")
    if subtask_results:
        return answer_type.merge_subtasks(record, subtask_results)
    return answer_type.from_record(record)
