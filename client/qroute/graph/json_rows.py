"""How weights and the rows of a graph look in JSON. These types describe, and check nothing."""

from typing import Annotated

from pydantic import Field

from qroute.graph.json_labels import JsonId, JsonLabel
from qroute.graph.points import JsonPoint
from qroute.graph.turns import MAX_RULE_NODES
from qroute.graph.weights import BAR

# As a `Literal`, it would make a generated Python client refuse the numbers beside it.
_Bar = Annotated[str, Field(pattern=f"^{BAR}$")]

type JsonNamedWeights = dict[str, float | _Bar]
type JsonWeight = float | _Bar | JsonNamedWeights

type JsonEdgeRow = (
    tuple[JsonLabel, JsonLabel]
    | tuple[JsonLabel, JsonLabel, JsonWeight]
    | tuple[JsonLabel, JsonLabel, JsonWeight | None, JsonId | None]
)
type JsonPositionRow = tuple[JsonLabel, JsonPoint]
type JsonTurnRow = Annotated[
    list[JsonLabel | JsonWeight], Field(min_length=2, max_length=MAX_RULE_NODES + 1)
]
type JsonEdge = tuple[JsonLabel, JsonLabel] | JsonId | JsonPoint
type JsonWeightRow = tuple[JsonLabel, JsonLabel, JsonWeight] | tuple[JsonEdge, JsonWeight]
