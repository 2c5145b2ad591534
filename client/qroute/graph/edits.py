"""Makes the next version of a graph, sharing every part that the changes leave alone."""

import contextlib
import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, cast

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StrictBool, StrictStr

from qroute.cache import Cache
from qroute.errors import InvalidRequest, listing, quoted
from qroute.graph import adapters, learned
from qroute.graph.closures import list_closures
from qroute.graph.fields import Edge, Node, NodeOrPoint, Radius, WeightName
from qroute.graph.geometry import Geometry, placed
from qroute.graph.graph import Graph
from qroute.graph.json_rows import (
    JsonEdgeRow,
    JsonPositionRow,
    JsonTurnRow,
    JsonWeight,
    JsonWeightRow,
)
from qroute.graph.labels import as_label
from qroute.graph.overlay.closing import ClosureEditor
from qroute.graph.overlay.entries import Entries, TurnEntry, encode_reference
from qroute.graph.overlay.overlay import Overlay
from qroute.graph.pointing import Finder, edge_index
from qroute.graph.points import DEFAULT_RADIUS, as_point, is_point
from qroute.graph.reshaping import reshaped
from qroute.graph.reweighting import NewWeights, apply_weights
from qroute.graph.turns import Rulebook, turn_columns
from qroute.message import Message


def _listed(items: object) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise ValueError(f"give a list, not {quoted(items)}")
    return list(items)


def _new_weights(given: object) -> NewWeights:
    if isinstance(given, NewWeights):
        return given
    if isinstance(given, Mapping):
        return NewWeights(list(given), list(given.values()))
    rows = _listed(given)
    for row in rows:
        if not isinstance(row, tuple | list) or len(row) not in (2, 3):
            raise ValueError(f"{quoted(row)} is neither (u, v, weight) nor (edge, weight)")
    return NewWeights([row[0] if len(row) == 2 else row[:2] for row in rows], [r[-1] for r in rows])


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{quoted(text)} holds a character that is not printable")
    return text


def _items(given: object) -> list[Any]:
    return _listed(given.items() if isinstance(given, Mapping) else given)


EdgeRows = Annotated[Sequence[Any], PlainValidator(_listed, list[JsonEdgeRow])]
"""Edges as in `Graph.from_edges`. They are left for that to check, which names the one at fault."""
PositionRows = Annotated[
    Sequence[Any],
    PlainValidator(_items, list[JsonPositionRow]),
    Field(description="Each is `[node, point]`."),
]
TurnRows = Annotated[
    Sequence[Any],
    PlainValidator(_items, list[JsonTurnRow]),
    Field(
        description="Each is three or more nodes in a row, and then a cost, written as a weight."
    ),
]
UTurn = Annotated[
    Any,
    PlainValidator(lambda cost: cost, JsonWeight),
    Field(description="The cost of any U-turn, written as a weight."),
]
_Edges = Annotated[tuple[Edge, ...], BeforeValidator(_listed)]
_Nodes = Annotated[tuple[NodeOrPoint, ...], BeforeValidator(_listed)]

_REOPEN_FIELDS = {"reopen", "reopen_nodes", "reason", "radius"}


class Changes(Message):
    """Changes that apply together. Edges are removed and added first, and the rest see that.

    An edge is `(u, v)`, an id, or a point on it. A closure holds under every weight.
    """

    remove: _Edges = ()
    add: EdgeRows = ()
    weights: Annotated[NewWeights, PlainValidator(_new_weights, list[JsonWeightRow])] = Field(
        default_factory=NewWeights,
        description="Each is `[u, v, weight]` or `[id, weight]`. A bare number sets the default "
        "weight, and `{name: number}` sets those named.",
    )
    close: _Edges = ()
    reopen: _Edges = ()
    close_nodes: _Nodes = Field(default=(), description="They can be left, but not entered.")
    reopen_nodes: _Nodes = ()
    reason: Annotated[StrictStr, Field(max_length=200), AfterValidator(_printable)] = Field(
        default="", description="Of what is closed or reopened. Other reasons keep it closed."
    )
    positions: PositionRows = ()
    turns: TurnRows = ()
    remove_turns: Annotated[tuple[tuple[Node, ...], ...], BeforeValidator(_listed)] = ()
    u_turn: UTurn = None
    radius: Radius = DEFAULT_RADIUS
    forget: StrictBool = Field(default=False, description="First drop what trips have taught.")
    default_weight: WeightName | None = Field(default=None, description="From now on.")

    def revised(
        self,
        graph: Graph,
        overlay: Overlay,
        cache: Cache | None = None,
        check_deadline: Callable[[], object] = lambda: None,
    ) -> tuple[Graph, Overlay]:
        """Return the edited graph and its overlay. `cache` keeps the spatial index.

        Raises:
            UnknownNode, InvalidRequest: A change names a node, edge or weight that is not there,
                or a `reopen` matches no closure.
            InvalidGraph: A new weight or edge breaks the rules of a graph.
        """
        if self.forget and graph.estimates:
            graph, overlay = learned.forgotten(graph), overlay.map_entries(Entries.drop_learning)
            graph = dataclasses.replace(graph, turns=Rulebook.from_graph(graph).turns())
        index_of = functools.partial(edge_index, cache=cache)
        find = Finder(graph, self.radius, index_of, check_deadline)
        if self.remove or self.add:
            graph, entries = reshaped(graph, overlay.entries, find.edges(self.remove)[0], self.add)
            overlay = Overlay(entries, overlay.fragments)
        if self.positions:
            places = placed(graph.labels, self.positions, graph.geometry)
            geometry = Geometry.of(graph.topology, *places, graph.drawing.shapes)
            graph = dataclasses.replace(graph, geometry=geometry)
        if self.turns or self.remove_turns or self.u_turn is not None:
            graph, overlay = self._edit_turns(graph, overlay)
        find = find.on(graph)
        overlay = self._edit_closures(find, overlay)
        graph, entries = apply_weights(find, overlay.entries, self.weights)
        if self.default_weight is not None:
            graph = graph.with_default(self.default_weight)
            entries = dataclasses.replace(entries, default_weight=self.default_weight)
        return entries.apply_closures(graph), Overlay(entries, overlay.fragments)

    def _edit_turns(self, graph: Graph, overlay: Overlay) -> tuple[Graph, Overlay]:
        book = Rulebook.from_graph(graph)
        references = {encode_reference(labels): labels for labels in self.remove_turns}
        overlay, found = overlay.remove_former_rules(set(references))
        rules = dict(overlay.entries.turn_rules)
        for rule, entry in overlay.entries.turn_rules.items():
            if entry.origin in references:  # an upload has split or renumbered its edges
                found.add(rules.pop(rule).origin)
                book.rules.pop(rule, None)
        for rule in book.remove(self.remove_turns, optional={references[text] for text in found}):
            rules.pop(rule, None)
        rules |= {rule: TurnEntry(costs) for rule, costs in book.add(self.turns).items()}
        overlay = overlay.replace_entries(
            turn_rules={rule: entry for rule, entry in rules.items() if entry.costs}
        )
        if self.u_turn is not None:
            book.set_u_turn(self.u_turn)
            overlay = overlay.replace_entries(u_turn=book.u_turn)
        return dataclasses.replace(graph, turns=book.turns()), overlay

    def _edit_closures(self, find: Finder, overlay: Overlay) -> Overlay:
        row_count = overlay.count_rows()
        for of_nodes, close, reopen in (
            (False, self.close, self.reopen),
            (True, self.close_nodes, self.reopen_nodes),
        ):
            if close or reopen:
                editor = ClosureEditor(find, self.reason, of_nodes)
                overlay = editor.apply_changes(overlay, close, reopen)
        if (self.reopen or self.reopen_nodes) and overlay.count_rows() == row_count:
            self._check_missed_reopen(find.graph, overlay)
        return overlay

    def _check_missed_reopen(self, graph: Graph, overlay: Overlay) -> None:
        """Refuse an update that only reopens what is open, if it seems aimed at another closure.

        That is so if it gives a point or a reason, and its reason holds elsewhere.
        """
        values = vars(self) | {"weights": self.weights.edges, "u_turn": self.u_turn is not None}
        references = (*self.reopen, *self.reopen_nodes)
        has_other_changes = any(values[name] for name in values.keys() - _REOPEN_FIELDS)
        if has_other_changes or not (self.reason or any(map(is_point, references))):
            return
        rows = overlay.entries.rows
        rows = rows.take_rows(rows.mark_rows(lambda tag: tag.text == self.reason))
        if closures := list_closures(graph, rows):
            raise InvalidRequest(
                f"nothing is closed at {listing(references)}; the reason {quoted(self.reason)} "
                f"holds on {', '.join(map(str, closures[:5]))}{', ...' * (len(closures) > 5)}"
            )

    def fingerprint(self) -> str:
        """The same for the same changes, in whatever order each list has them."""
        lists = vars(self) | {
            "add": [
                (u, v, _as_floats(w), id_)
                for u, v, w, id_ in zip(*adapters.tuple_columns(self.add), strict=True)
            ],
            "weights": zip(self.weights.edges, map(_as_floats, self.weights.values), strict=True),
            "reason": [self.reason],
            "turns": [
                (rule, _as_floats(cost))
                for rule, cost in zip(*turn_columns(self.turns), strict=True)
            ],
            "u_turn": [] if self.u_turn is None else [_as_floats(self.u_turn)],
            "radius": [] if self.radius == DEFAULT_RADIUS else [self.radius],
            "forget": [True] * self.forget,
            "default_weight": [] if self.default_weight is None else [self.default_weight],
        }
        digest = hashlib.sha256()
        for name, items in lists.items():
            texts = sorted(ascii(_as_plain(item)) for item in items)
            digest.update("\n".join([name, *texts, ""]).encode() if texts else b"")
        return digest.hexdigest()[:16]


def _as_floats(weight: object) -> object:
    if isinstance(weight, Mapping):
        return {str(name): _as_floats(weight[name]) for name in sorted(weight, key=str)}
    with contextlib.suppress(TypeError, ValueError, OverflowError):  # the edit names the fault
        return float(cast(Any, weight))
    return None


def _as_plain(value: object) -> object:
    """One spelling for each label, in whatever it is nested."""
    if isinstance(value, tuple | list | np.ndarray):
        return tuple(map(_as_plain, value))
    if is_point(value):
        with contextlib.suppress(InvalidRequest):
            return as_point(value)
    elif value is not None and type(value) is not float:
        with contextlib.suppress(ValueError):
            return as_label(value)
    return value
