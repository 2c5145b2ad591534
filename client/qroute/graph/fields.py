"""The types of a message's fields that name nodes, edges and weights."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    InstanceOf,
    PlainValidator,
    StrictStr,
)
from pydantic_core import core_schema

from qroute.graph.json_labels import JsonLabel
from qroute.graph.json_rows import JsonEdge
from qroute.graph.labels import Label, as_label
from qroute.graph.points import JsonPoint, Point, Waypoint, as_point, as_stop
from qroute.graph.weights import MAX_NAME_LENGTH

MAX_ITEMS = 1_000_000


def _as_edge(value: object) -> object:
    return value if isinstance(value, tuple | list) else as_stop(value)


def _as_set(labels: Iterable[Any]) -> tuple[Any, ...]:
    """Sort and deduplicate where order has no meaning, so that equal requests make one job."""
    return tuple(sorted(set(labels), key=repr))


def _schema(check: Callable[[Any], Any], in_json: Any, what: str) -> GetPydanticSchema:
    """`check`, but without a call into Python for each integer of a large batch."""

    def build(_: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        integer = core_schema.int_schema(strict=True, ge=-(2**63), lt=2**63)
        other = core_schema.no_info_plain_validator_function(
            check, json_schema_input_schema=handler.generate_schema(in_json)
        )
        return core_schema.union_schema(
            [integer, other],
            mode="left_to_right",
            custom_error_type="node",
            custom_error_message=what,
            serialization=core_schema.simple_ser_schema("any"),
        )

    def describe(union: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(union["choices"][-1])  # `in_json` has the integers too

    return GetPydanticSchema(build, describe)


_A_NODE = "a node is a 64-bit integer, a string or a tuple of integers"

Node = Annotated[Label, _schema(as_label, JsonLabel, _A_NODE)]
NodeOrPoint = Annotated[
    Waypoint,
    _schema(as_stop, JsonLabel | JsonPoint, f"{_A_NODE}; a point has lat and lon, or x and y"),
]
Edge = Annotated[
    tuple[Node, Node] | int | str | InstanceOf[Point], BeforeValidator(_as_edge, JsonEdge)
]
"""`(u, v)` for every edge from u to v (or between them, if undirected), an id, or a point on it."""

Points = Annotated[
    tuple[Annotated[Point, PlainValidator(as_point, json_schema_input_type=JsonPoint)], ...],
    Field(max_length=MAX_ITEMS),
]
Radius = Annotated[
    float, Field(ge=0, description="How far a point may be from an edge: metres, on the globe.")
]
Accuracy = Annotated[
    float | None,
    Field(gt=0, le=1e100, description="The usual error of a GPS fix, in the units of `radius`."),
]
Nodes = Annotated[tuple[NodeOrPoint, ...], Field(max_length=MAX_ITEMS, fail_fast=True)]
NodeSet = Annotated[Nodes, AfterValidator(_as_set)]
EdgeSet = Annotated[
    tuple[Edge, ...], Field(max_length=MAX_ITEMS, fail_fast=True), AfterValidator(_as_set)
]
WeightName = Annotated[StrictStr, Field(max_length=MAX_NAME_LENGTH)]
