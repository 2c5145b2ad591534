"""The graph that users build and submit."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qroute.errors import InvalidGraph, InvalidRequest, UnknownNode, quoted
from qroute.graph import adapters, canonical
from qroute.graph.drawing import Drawing
from qroute.graph.estimates import LEARNED, Estimates
from qroute.graph.geometry import Geometry, Positions, placed
from qroute.graph.labels import Indices, Label, Labels, Values, as_label, chained
from qroute.graph.names import Names
from qroute.graph.parts import Layer, Part, Topology, graph_hash
from qroute.graph.points import Coordinates
from qroute.graph.turns import Rulebook, TurnCost, TurnRules, Turns
from qroute.graph.weights import Columns, by_name, check_names, check_total, checked, unknown_weight
from qroute.settings import Limits

type Weights = Values | Mapping[str, Values] | None
"""A column of numbers, a column for each name, or nothing to count hops."""

_UNDRAWN = Drawing()


class MapOptions(TypedDict, total=False):
    positions: Positions | None
    turns: TurnRules
    u_turn: TurnCost


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An immutable graph, held as flat arrays. Build one with a `from_` constructor.

    A label is a 64-bit integer, a string or a tuple of integers. A weight is not negative, and
    an infinite one bars its edge. A graph may have several, by name, and one without any counts
    hops. The constructors raise `InvalidGraph` for anything else, and `LimitExceeded` for a graph
    past the limits in the settings.
    """

    topology: Topology
    weights: tuple[Layer, ...]
    """The first is the default."""
    closed_edges: Layer
    closed_nodes: Layer
    geometry: Geometry | None = None
    node_names: Names | None = None
    streets: Names | None = None
    estimates: Estimates | None = None
    """If it has learned from trips."""
    turns: Turns | None = None
    has_own_closures: bool = False
    """Whether they come from its source, such as a file, and not from updates. Not stored."""

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Sequence[Any]],
        *,
        directed: bool = False,
        nodes: Iterable[Any] = (),
        **options: Unpack[MapOptions],
    ) -> Self:
        """Build from `(source, target[, weight[, id]])` tuples. `nodes` adds isolated nodes.

        A weight is a number, or `{name: number}` for several. The first name is the default.
        """
        sources, targets, weights, ids = adapters.edge_columns(edges)
        return cls.from_arrays(
            sources, targets, weights, directed=directed, ids=ids, nodes=nodes, **options
        )

    @classmethod
    def from_arrays(
        cls,
        sources: Values,
        targets: Values,
        weights: Weights = None,
        *,
        directed: bool = True,
        ids: Values | None = None,
        nodes: Iterable[Any] = (),
        positions: Positions | None = None,
        turns: TurnRules = (),
        u_turn: TurnCost = 0,
    ) -> Self:
        """Build from columns; `{name: column}` names the weights. `nodes` adds isolated nodes."""
        limits = Limits()
        count = _edge_count(sources, targets, weights, ids)
        limits.check_size(edges=count)
        labels, indices = canonical.number_labels(
            chained(map(_column, (sources, targets, nodes))), "node label", limits
        )
        ends = indices[:count], indices[count : 2 * count]
        with _as_invalid_graph("positions"):
            drawing = _UNDRAWN if positions is None else Drawing(*placed(labels, positions))
        graph = cls._assemble(labels, *ends, weights, ids, directed, limits, drawing)
        return graph.with_turns(turns, u_turn)

    @classmethod
    def from_indices(
        cls,
        labels: Values,
        sources: Indices,
        targets: Indices,
        weights: Weights = None,
        *,
        directed: bool,
        ids: Values | None = None,
        closed: NDArray[np.bool_] | None = None,
        drawing: Drawing = _UNDRAWN,
    ) -> Self:
        """Build from distinct labels, and edges whose ends are positions in `labels`.

        `closed` and `drawing` follow the order of the edges and of `labels`.
        """
        limits = Limits()
        count = _edge_count(sources, targets, weights, ids)
        limits.check_size(nodes=len(labels), edges=count)
        numbered, indices = canonical.number_labels(labels, "node label", limits)
        if len(numbered) < len(labels):
            repeated = numbered[int(np.bincount(indices).argmax())]
            raise InvalidGraph(f"the node {repeated!r} is listed twice")
        ends = [np.asarray(end, np.intp) for end in (sources, targets)]
        if count and not all(end.min() >= 0 and end.max() < len(labels) for end in ends):
            raise InvalidGraph(f"an edge ends outside the {len(labels):,} nodes")
        sources, targets = (indices.take(end) for end in ends)
        if drawing is not _UNDRAWN:
            drawing = drawing.of_nodes(indices.argsort())
        return cls._assemble(
            numbered, sources, targets, weights, ids, directed, limits, drawing, closed
        )

    def with_turns(
        self, turns: TurnRules = (), u_turn: TurnCost = 0, *, junctions_only: bool = False
    ) -> Self:
        """This graph with these turn rules in place of its own.

        With `junctions_only`, a U-turn is made only at a junction or a dead end.
        """
        book = Rulebook(self.topology, self.weight_names, junctions_only=junctions_only)
        with _as_invalid_graph("turns"):
            book.add(() if turns is None else turns)
            book.set_u_turn(u_turn)
        return dataclasses.replace(self, turns=book.turns())

    @classmethod
    def from_networkx(cls, graph: Any, *, weight: str | Sequence[str] | None = "weight") -> Self:
        """Build from any NetworkX graph. An edge's `id` attribute is its id.

        `weight` is the attribute that holds the weight, or a list of them for named weights, or
        None to count hops. If no edge has a `"weight"`, one is chosen as in a file.

        A graph that has a `crs`, as OSMnx's do, keeps its positions, shapes and names.
        """
        sources, targets, weights, ids = adapters.networkx_columns(graph.edges(data=True), weight)
        directed, nodes = graph.is_directed(), list(graph.nodes)
        if not (crs := graph.graph.get("crs")):
            return cls.from_arrays(
                sources, targets, weights, directed=directed, ids=ids, nodes=nodes
            )
        places = {node: place for place, node in enumerate(nodes)}
        u, v = (np.array([places[node] for node in end], np.intp) for end in (sources, targets))
        edges = [attributes for *_, attributes in graph.edges(data=True)]
        drawing, _ = adapters.attribute_drawing(list(graph.nodes.values()), edges, u, v, crs)
        return cls.from_indices(nodes, u, v, weights, directed=directed, ids=ids, drawing=drawing)

    @classmethod
    def from_scipy(cls, matrix: Any, *, directed: bool = True) -> Self:
        """Build from a sparse adjacency matrix. As in SciPy, a stored zero is an edge."""
        return cls.from_indices(*adapters.scipy_arrays(matrix, directed), directed=directed)

    @classmethod
    def from_grid(cls, passable: ArrayLike, *, diagonal: bool = True) -> Self:
        """Build from `passable[y][x]`, with nodes `(x, y)`.

        A step costs 1. A diagonal step costs the root of 2, and never cuts the corner of an
        obstacle, or of a closed or avoided cell. `passable` holds booleans, or only 0 and 1.
        """
        return cls.from_indices(*adapters.grid_arrays(passable, diagonal), directed=False)

    @classmethod
    def _assemble(
        cls,
        labels: Labels,
        sources: Indices,
        targets: Indices,
        weights: Weights,
        ids: Values | None,
        directed: bool,
        limits: Limits,
        drawing: Drawing,
        closed: NDArray[np.bool_] | None = None,
    ) -> Self:
        def name(edge: int) -> str:
            return canonical.edge_name(labels[sources[edge]], labels[targets[edge]], directed)

        limits.check_size(nodes=len(labels))
        if not isinstance(directed, bool | np.bool_):
            raise InvalidGraph("directed must be True or False")
        if not isinstance(weights, Mapping):
            weights = by_name(np.ones(len(sources)) if weights is None else _column(weights))
        check_names(weights)
        columns = {key: checked(key, _column(values), name) for key, values in weights.items()}
        numbered_ids = canonical.number_ids(None if ids is None else _column(ids), limits)
        graph, order = cls.sorted(
            labels, sources, targets, columns, numbered_ids, directed, drawing
        )
        if closed is None:
            return graph
        shut = dataclasses.replace(
            graph.closed_edges, values=np.flatnonzero(closed[order]).astype(np.int32)
        )
        return dataclasses.replace(graph, closed_edges=shut, has_own_closures=True)

    @classmethod
    def sorted(
        cls,
        labels: Labels,
        sources: Indices,
        targets: Indices,
        weights: Columns,
        ids: tuple[Labels, Indices],
        directed: bool,
        drawing: Drawing,
    ) -> tuple[Self, Indices]:
        """The graph of checked columns, and for each of its edges the position in those."""
        for name, values in weights.items():
            check_total(name, values)
        drawing = drawing.tidied(sources, targets, directed)
        topology, order = canonical.sorted_topology(
            labels, sources, targets, weights, ids, directed, drawing.tie_breaks
        )
        digest, nothing = topology.digest, np.empty(0, np.int32)
        graph = cls(
            topology,
            tuple(Layer("weights", digest, v[order], name) for name, v in weights.items()),
            Layer("closed_edges", digest, nothing),
            Layer("closed_nodes", digest, nothing),
            **drawing.of_edges(order).parts(topology),
        )
        return graph, order

    @classmethod
    def from_parts(cls, parts: Sequence[Any], graph_hash: str) -> Self:
        """The inverse of `parts`, for a graph whose hash is known."""
        topology, default, closed_edges, closed_nodes, *others = parts
        weights = (default, *(part for part in others if type(part) is Layer))
        rest = {part.role: part for part in others[len(weights) - 1 :]}
        graph = cls(topology, weights, closed_edges, closed_nodes, **rest)
        vars(graph)["hash"] = graph_hash
        return graph

    @property
    def parts(self) -> list[Part]:
        """Every graph has the first four. Whatever else it has follows, with turn rules last."""
        default, *others = self.weights
        rest = filter(
            None, (self.geometry, self.node_names, self.streets, self.estimates, self.turns)
        )
        return [self.topology, default, self.closed_edges, self.closed_nodes, *others, *rest]

    @property
    def positions(self) -> Coordinates | None:
        """An (x, y) or (longitude, latitude) for each node in the order of `labels`, or NaN."""
        return self.geometry.positions if self.geometry else None

    @cached_property
    def names(self) -> list[str | None] | None:
        """A display name for each node in the order of `labels`."""
        return self.node_names.texts.listed() if self.node_names else None

    @property
    def drawing(self) -> Drawing:
        geometry = self.geometry
        names, streets = (part.texts if part else None for part in (self.node_names, self.streets))
        if geometry is None:
            return Drawing(names=names, streets=streets)
        return Drawing(geometry.positions, geometry.on_globe, names, geometry.bends, streets)

    @property
    def weight_names(self) -> tuple[str, ...]:
        """The default first. A lone weight that was given no name is `"weight"`."""
        return tuple(weight.name for weight in self.weights)

    def weight(self, name: str | None = None) -> Layer:
        """The weight of this name, or the default; or `InvalidRequest`, listing the names."""
        for weight in self.weights:
            if name is None or name == weight.name:
                return weight
        raise unknown_weight(name, self.weight_names)

    def streets_of(self, edges: list[int]) -> list[str]:
        """The name of each edge, by number. It is empty if there is none."""
        if not self.streets:
            return [""] * len(edges)
        distinct, codes = self.streets.texts
        return [distinct[codes.item(edge)] for edge in edges]

    def with_default(self, name: str) -> Self:
        """This weight changes places with the default one."""
        weights, at = list(self.weights), self.weight_names.index(self.weight(name).name)
        weights[0], weights[at] = weights[at], weights[0]
        return dataclasses.replace(self, weights=tuple(weights))

    def with_only(self, name: str | None) -> Graph:
        """What a search under this weight depends on: no other weight, position or name."""
        alone = self._with_only
        if self._has_learned_nan and self.weight(name).name == LEARNED:
            raise InvalidGraph(
                f"the weight {LEARNED!r} of this version holds NaN; any update of its name resets "
                "those edges, and keeps the rest"
            )
        if name is None:
            return alone[None] if alone else self
        weight = self.weight(name)
        return alone[weight.name] if alone else self

    @cached_property
    def _has_learned_nan(self) -> bool:
        estimates = self.estimates
        return bool(
            estimates and (estimates.has_nan or np.isnan(self.weight(LEARNED).values).any())
        )

    @cached_property
    def _with_only(self) -> dict[str | None, Graph]:
        """Empty if this graph has nothing else."""
        if len(self.parts) == 4 + bool(self.turns):
            return {}
        closed, turns = (self.closed_edges, self.closed_nodes), self.turns
        if turns and self.estimates:
            turns = turns.inherited(LEARNED, self.estimates.given)
        graphs = [Graph(self.topology, (w,), *closed, turns=turns) for w in self.weights]
        return {None: graphs[0]} | {graph.weight().name: graph for graph in graphs}

    @cached_property
    def reopened(self) -> Graph:
        """This graph with nothing closed."""
        edges, nodes = (
            dataclasses.replace(layer, values=np.empty(0, np.int32))
            for layer in (self.closed_edges, self.closed_nodes)
        )
        return dataclasses.replace(self, closed_edges=edges, closed_nodes=nodes)

    @property
    def has_closed_cells(self) -> bool:
        """Whether a closed node is labelled `(x, y)`, so that diagonals may be blocked."""
        closed_nodes = self.closed_nodes.values
        if not len(closed_nodes):
            return False
        first_node, cells = self.labels.get_pairs()
        return bool(((closed_nodes >= first_node) & (closed_nodes < first_node + len(cells))).any())

    @property
    def is_hashed(self) -> bool:
        """Whether `hash` is at hand. Its first use reads the whole graph."""
        return "hash" in vars(self)

    @cached_property
    def hash(self) -> str:
        """A SHA-256 that changes with anything that can change an answer, and nothing else."""
        return graph_hash(part.digest for part in self.parts)

    @property
    def labels(self) -> Labels:
        return self.topology.labels

    @property
    def directed(self) -> bool:
        return self.topology.directed

    @cached_property
    def node_count(self) -> int:
        return len(self.topology.labels)

    @cached_property
    def edge_count(self) -> int:
        return len(self.topology.sources)

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts)

    def __contains__(self, node: Label) -> bool:
        return as_label(node) in self.labels

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self.hash == other.hash

    def __hash__(self) -> int:
        return hash(self.hash)

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        return f"<Graph {self.hash[:12]}: {self.node_count} nodes, {self.edge_count} {kind} edges>"


@contextlib.contextmanager
def _as_invalid_graph(argument: str) -> Iterator[None]:
    try:
        yield
    except (UnknownNode, InvalidRequest) as error:
        raise InvalidGraph(f"{argument}: {error}") from None


def _edge_count(sources: Values, targets: Values, weights: Weights, ids: Values | None) -> int:
    columns = {"sources": sources, "targets": targets, "ids": ids}
    if isinstance(weights, Mapping):
        for name, column in weights.items():
            if isinstance(column, str) or not hasattr(column, "__len__"):
                raise InvalidGraph(f"the weight {quoted(name)} needs a number for each edge")
            columns[f"of {quoted(name)}"] = column
    else:
        columns["weights"] = weights
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{length:,} {name}" for name, length in lengths.items())
        raise InvalidGraph(f"the columns differ in length: {sizes}")
    return lengths["sources"]


def _column(values: Iterable[Any]) -> Values:
    """An array for whatever is one already, such as a pandas column; otherwise a list."""
    return np.asanyarray(values) if hasattr(values, "__array__") else list(values)
