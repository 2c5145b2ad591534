"""What a request's body may hold, and how its JSON becomes the library's own messages."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field, SkipValidation, StrictBool, StrictStr, field_validator

from qroute import Graph, InvalidRequest
from qroute.formats import FORMATS, Options, read_file
from qroute.graph import Label
from qroute.graph.edits import Changes, EdgeRows, PositionRows, TurnRows, UTurn
from qroute.graph.fields import Node
from qroute.graph.graph import MapOptions
from qroute.graph.json_labels import JsonLabel
from qroute.message import Message
from qroute.queries import Query
from qroute_service.http.large_json import EdgeText, check_no_null
from qroute_service.node_finder import NodeFinder


class InlineGraph(Message):
    """Each edge is `[u, v]`, `[u, v, weight]` or `[u, v, weight, id]`.

    A weight is a number, `"Infinity"` to bar the edge, or `{name: weight}` for several.
    """

    edges: EdgeRows = Field(examples=[[["a", "b", 2.5], ["b", "c", 1]]])
    directed: StrictBool
    nodes: list[SkipValidation[JsonLabel]] = Field(default=[], description="Nodes without edges.")
    positions: PositionRows = ()
    turns: TurnRows = ()
    u_turn: UTurn = 0

    @field_validator("edges", mode="wrap")
    @classmethod
    def _keep_text(cls, edges: Any, check: Callable[[Any], Any]) -> Any:
        return edges if isinstance(edges, EdgeText) else check(edges)

    def build(self) -> Graph:
        edges: Any = self.edges
        options = MapOptions(positions=self.positions or None, turns=self.turns, u_turn=self.u_turn)
        if isinstance(edges, EdgeText):
            return edges.build(directed=self.directed, nodes=self.nodes, **options)
        check_no_null(edges)
        return Graph.from_edges(edges, directed=self.directed, nodes=self.nodes, **options)


class NewGraph(InlineGraph):
    """A graph to store. A name may carry a default goal."""

    name: StrictStr | None = None
    goal: Node | None = None
    expected: StrictStr | None = Field(default=None, description="As `If-Match`, but gives 409.")
    keep_closures: StrictBool = Field(default=True, description="Those that the name has.")
    keep_learned: StrictBool = Field(default=True, description="What trips have taught the name.")


class FileFields(Message):
    """The form fields beside an uploaded file, which mean what the CLI's options do."""

    name: str | None = None
    goal: str | None = None
    expected: str | None = None
    keep_closures: bool = True
    keep_learned: bool = True
    directed: bool | None = None
    weight: list[str] = Field(default=[], description="Repeat it for several weights.")
    unweighted: bool = False
    source: str | None = None
    target: str | None = None
    format: str | None = Field(default=None, description=f"One of {', '.join(FORMATS)}.")
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    layer: str | None = None
    exact_labels: bool = False
    profile: Literal["car", "bike", "foot"] | None = None


class Update(Changes):
    """Changes that apply together. An edge is `[u, v]`, an id or a point on it."""

    expected: StrictStr | None = Field(default=None, description="As `If-Match`, but gives 409.")
    request_id: StrictStr | None = Field(default=None, description="Makes a retry harmless.")


class Upload(NamedTuple):
    graph: Graph
    name: str | None
    goal: Label | None
    expected: str | None
    keep_closures: bool
    keep_learned: bool
    notes: tuple[str, ...] = ()


def new_graph(fields: dict[str, Any]) -> Upload:
    body = NewGraph(**fields)
    return Upload(
        body.build(), body.name, body.goal, body.expected, body.keep_closures, body.keep_learned
    )


def graph_file(path: Path, name: str, fields: FileFields) -> Upload:
    graph, _, _, notes = read_file(path, Options.of(vars(fields)), name=name)
    goal = None if fields.goal is None else NodeFinder.of(graph).find(fields.goal)
    return Upload(
        graph, fields.name, goal, fields.expected, fields.keep_closures, fields.keep_learned, notes
    )


def update(fields: dict[str, Any]) -> dict[str, Any]:
    return dict(Update(**fields))


def query(kind: type[Query], fields: dict[str, Any]) -> tuple[Graph | str, Query]:
    graph = fields.pop("graph", None)
    if isinstance(graph, dict):
        graph = InlineGraph(**graph).build()
    elif not isinstance(graph, str):
        raise InvalidRequest('graph: give a name, a hash, or {"edges": [...], "directed": ...}')
    return graph, kind(**fields)
