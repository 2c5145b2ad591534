"""The OpenAPI document. Handlers read and write JSON themselves, so this only describes it."""

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import SkipJsonSchema, models_json_schema

import qroute
from qroute import JobStatus
from qroute.callers import PRIORITIES, Priority
from qroute.graph.json_labels import JsonId, JsonLabel
from qroute.queries import Query
from qroute.queries.registry import QueryKind
from qroute.store import status
from qroute_service.http import bodies, openapi
from qroute_service.http.accept import GEOJSON
from qroute_service.http.guards import OPEN_PATHS
from qroute_service.http.replies import PROBLEM_TYPE

_REFERENCE = "#/components/schemas/{model}"
_OPERATION_NAMES = {"routes": "solve", "batch": "solve_many"}
"""As the library's clients call them."""


class Question(BaseModel):
    """Send the file again, with this option set to one of the choices."""

    option: str
    choices: list[str | bool]


class Problem(BaseModel):
    code: str = Field(description="Stable, and the same as the library's.")
    title: str
    detail: str
    status: int
    question: Question | None = None


class Progress(BaseModel):
    done: int
    total: int


def document_of(kind: QueryKind) -> Any:
    return get_type_hints(kind.answer.document)["return"]


def job(kinds: Iterable[QueryKind]) -> type[BaseModel]:
    # A generated client takes the first that fits, and a matrix's fields are among `within`'s.
    documents = sorted(map(document_of, kinds), key=lambda each: -len(get_type_hints(each)))
    results = functools.reduce(operator.or_, documents)
    return create_model(
        "Job",
        __doc__="A job that has ended has a `result` or an `error`.",
        id=str,
        status=JobStatus,
        progress=Progress,
        result=(results | None, None),
        error=(Problem | None, None),
    )


class JobInfo(BaseModel):
    id: str
    kind: str
    graph_hash: str
    caller: str
    priority: Literal[Priority, "background"]
    status: JobStatus
    progress: Progress
    waited: float = Field(description="Seconds until a worker first took it, or so far.")
    ran: float = Field(description="Seconds that workers have spent on it.")


class Jobs(BaseModel):
    jobs: list[JobInfo]


class Cancelled(BaseModel):
    cancelled: int


class Closure(BaseModel):
    edge: tuple[JsonLabel, JsonLabel] | None
    edge_id: JsonId | None
    node: JsonLabel | None
    reasons: list[str]


class Closures(BaseModel):
    closures: list[Closure]


class UnmatchedEntries(BaseModel):
    turn_rules: list[list[JsonLabel]]
    infinite_weights: list[tuple[JsonLabel, JsonLabel, str]]
    weight_names: list[str] = Field(
        description="The weights that entries need and the graph lacks."
    )
    learned_edge_count: int


class Hash(BaseModel):
    hash: str
    dropped: list[Closure] = Field(
        default=[], description="Closures that match nothing in the graph."
    )
    unmatched: UnmatchedEntries | None = Field(default=None, description="The other such entries.")
    notes: list[str] = Field(default=[], description="What was skipped in an uploaded file.")


@dataclass(frozen=True)
class GraphInfo(qroute.GraphInfo):
    goal: JsonLabel | None  # type: ignore[assignment]


class Graphs(BaseModel):
    graphs: list[GraphInfo]


@dataclass(frozen=True)
class Status(status.Status):
    cache_bytes: int = 0


class BaseMap(BaseModel):
    url: str
    credit: str


class About(BaseModel):
    version: str
    embedded: bool = Field(description="Whether it has no Redis, so that nothing persists.")
    base_map: BaseMap | None


class Health(BaseModel):
    status: Literal["ok"]


class GeoJson(BaseModel):
    """RFC 7946: a Feature for one route, and otherwise a FeatureCollection."""

    type: Literal["Feature", "FeatureCollection"]
    geometry: Any = None
    properties: Any = None
    features: list[Any] = []


class Description:
    """Collects the models that the operations' bodies refer to."""

    def __init__(self) -> None:
        self._models: list[type[BaseModel]] = [Problem, GeoJson]
        self._forms: dict[str, openapi.Schema] = {}

    def body(
        self, model: type[BaseModel], *, or_form: type[BaseModel] | None = None
    ) -> dict[str, Any]:
        if model.__name__ not in {known.__name__ for known in self._models}:
            self._models.append(model)
        content = {"application/json": {"schema": _reference(model.__name__)}}
        content |= self._form(or_form) if or_form else {}
        return {"requestBody": {"required": True, "content": content}}

    def form(self, model: type[BaseModel]) -> dict[str, Any]:
        return {"requestBody": {"required": True, "content": self._form(model)}}

    def query_body(self, kind: type[Query]) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "graph": (str | bodies.InlineGraph, Field(examples=["city"])),
            "kind": (SkipJsonSchema[str], ""),  # the path says it
        }
        return self.body(create_model(kind.__name__, __base__=kind, __doc__=kind.__doc__, **fields))

    def document(self, app: FastAPI) -> dict[str, Any]:
        for route in app.routes:
            if isinstance(route, APIRoute):
                route.operation_id = _OPERATION_NAMES.get(route.name, route.name)
                route.tags = [_group(route)]
        document = get_openapi(title=app.title, version=app.version, routes=app.routes)
        keyed: Any = [(model, "validation") for model in self._models]
        schemas = models_json_schema(keyed, ref_template=_REFERENCE)[1]["$defs"]
        document["components"]["schemas"] |= schemas | self._forms | {"Priority": _PRIORITY}
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path in OPEN_PATHS else [{"token": []}, {}]
        return openapi.for_generators(document)

    def _form(self, fields: type[BaseModel]) -> dict[str, Any]:
        """These fields, beside a file."""
        name, form = fields.__name__.replace("Fields", "Form"), fields.model_json_schema()
        texts = {key: openapi.without_null(field) for key, field in form["properties"].items()}
        file = {"file": {"type": "string", "format": "binary"}}
        self._forms[name] = form | {"properties": file | texts, "required": ["file"]}
        return {"multipart/form-data": {"schema": _reference(name)}}


def _group(route: APIRoute) -> str:
    """The module of `http` that adds it. Generators make a module or a class of each."""
    return route.endpoint.__module__.removeprefix(f"{__package__}.").partition(".")[0]


def _reference(name: str) -> dict[str, Any]:
    return {"$ref": _REFERENCE.format(model=name)}


PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {PROBLEM_TYPE: {"schema": _reference("Problem")}},
    }
    for status, description in (
        ("4XX", "The request cannot be answered: see `code`."),
        (503, "Redis is away, no worker is ready, or the job failed. Try again."),
    )
}

OR_GEOJSON: dict[int | str, dict[str, Any]] = {
    200: {"content": {GEOJSON: {"schema": _reference("GeoJson")}}}
}


def or_pending(job: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {202: {"model": job, "description": "Not yet: see `Location`."}}


def text(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": {"type": "string"}}}}}


_PRIORITY = {"type": "string", "enum": list(PRIORITIES)}
CALLER_HEADERS = {
    "parameters": [
        {"name": "Qroute-Caller", "in": "header", "schema": {"type": "string"}},
        {"name": "Qroute-Priority", "in": "header", "schema": _reference("Priority")},
    ]
}
