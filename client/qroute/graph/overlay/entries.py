"""The overlay's entries on one graph, by edge and node index.

The graph, and so its hash, holds their effect. They record why each closure holds, and which turn
rules and infinite weights came from updates.
"""

import dataclasses
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qroute.graph.estimates import LEARNED
from qroute.graph.graph import Graph
from qroute.graph.labels import Indices, listed
from qroute.graph.learned import Measurements
from qroute.graph.parts import Part
from qroute.graph.points import Point
from qroute.graph.turns import RuleCosts
from qroute.packing import Record

type Mask = NDArray[np.bool_]
type Rule = tuple[int, ...]


class Kind(IntEnum):
    """What a row records. The kind of a closure decides which new edges it extends to."""

    CLOSED_BY_ENDPOINTS = 0
    CLOSED_BY_ID = 1
    """It covers the whole id. Once a part is reopened, the rest is closed by its endpoints."""
    CLOSED_BY_UPLOAD = 2
    """By the graph's own source, so the next upload decides anew."""
    CLOSED_NODE = 3
    CLOSED_BY_POINT = 4
    INFINITE_WEIGHT = 5


EDGE_CLOSURES = frozenset(Kind) - {Kind.CLOSED_NODE, Kind.INFINITE_WEIGHT}
NODE_CLOSURES = frozenset({Kind.CLOSED_NODE})


class Tag(NamedTuple):
    kind: Kind
    text: str
    """The reason of a closure, or the name of a weight."""
    origin: str = ""
    """The reference that made the row, unless that is the row's own endpoints or label."""


class TurnEntry(NamedTuple):
    costs: RuleCosts
    origin: str = ""
    """The labels that the rule was added with, unless those are its own."""


def encode_rule(rule: Rule, graph: Graph) -> str:
    return encode_reference([graph.labels[node] for node in rule])


def encode_reference(reference: object) -> str:
    """Return an id, a label, a pair of labels or a point as a `Tag.origin`."""
    return json.dumps(reference, default=Point.to_dict)


@dataclass(frozen=True, eq=False)
class Rows:
    """A set of (edge or node index, tag) pairs."""

    items: Indices = field(default_factory=lambda: np.empty(0, np.int32))
    tag_indices: Indices = field(default_factory=lambda: np.empty(0, np.int32))
    tags: Sequence[Tag] = ()

    @classmethod
    def from_tag(cls, items: Indices, tag: Tag) -> Self:
        return cls(items, np.zeros_like(items), [tag])

    @classmethod
    def from_tags(cls, items: Indices, tags: Sequence[Tag]) -> Self:
        return cls(items, np.arange(len(items)), tags)

    def __len__(self) -> int:
        return len(self.items)

    def __or__(self, other: Rows) -> Rows:
        """Return the union, in canonical form."""
        return Rows(
            np.r_[self.items, other.items],
            np.r_[self.tag_indices, other.tag_indices + len(self.tags)],
            [*self.tags, *other.tags],
        ).to_canonical()

    def to_canonical(self) -> Rows:
        """Return these rows sorted, with each row and each used tag once."""
        tags = sorted({self.tags[index] for index in np.unique(self.tag_indices).tolist()})
        tag_numbers = {tag: index for index, tag in enumerate(tags)}
        renumbered = np.array([tag_numbers.get(tag, -1) for tag in self.tags], np.int64)
        keys = np.unique(renumbered[self.tag_indices] << 32 | self.items)
        return Rows(keys.astype(np.int32), (keys >> 32).astype(np.int32), tags)

    def mark_rows(self, predicate: Callable[[Tag], bool]) -> Mask:
        """Return a mask of the rows whose tag satisfies `predicate`."""
        return np.fromiter(map(predicate, self.tags), bool, len(self.tags))[self.tag_indices]

    def mark_kinds(self, kinds: Collection[Kind]) -> Mask:
        return self.mark_rows(lambda tag: tag.kind in kinds)

    def mark_tag(self, tag: Tag) -> Mask:
        """Return a mask of the rows with the kind and the text of `tag`."""
        return self.mark_rows(lambda other: other[:2] == tag[:2])

    def detach_ids(self, tags: Collection[Tag]) -> Rows:
        """Make the closures with `tags` cover only their present edges, and not a whole id."""
        detached = [
            tag._replace(kind=Kind.CLOSED_BY_ENDPOINTS) if tag in tags else tag for tag in self.tags
        ]
        return Rows(self.items, self.tag_indices, detached)

    def take_rows(self, rows: Mask | Indices, items: Indices | None = None) -> Rows:
        """Return `rows`, moved to `items` if those are given."""
        return Rows(self.items[rows] if items is None else items, self.tag_indices[rows], self.tags)

    def select_kinds(self, kinds: Collection[Kind]) -> Rows:
        return self.take_rows(self.mark_kinds(kinds))

    def list_tags(self) -> list[Tag]:
        """Return the tag of each row."""
        return [self.tags[index] for index in self.tag_indices.tolist()]

    def renumber_items(self, nodes: Indices, edges: Indices) -> Rows:
        """Map each item through `nodes` or `edges`, and drop those that become negative."""
        is_node, items = self.mark_kinds(NODE_CLOSURES), self.items.copy()
        items[is_node], items[~is_node] = nodes[items[is_node]], edges[items[~is_node]]
        return self.take_rows(items >= 0, items[items >= 0]).to_canonical()


def list_references(rows: Rows, graph: Graph) -> list[str]:
    """Return the label of each row's node, or the endpoints of its edge, as a `Tag.origin`."""
    is_node, topology = rows.mark_kinds(NODE_CLOSURES), graph.topology
    edges = rows.items[~is_node]
    nodes, sources, targets = (
        listed(graph.labels.take(indices))
        for indices in (rows.items[is_node], topology.sources[edges], topology.targets[edges])
    )
    references = zip(sources, targets, strict=True), iter(nodes)
    return [encode_reference(next(references[is_row_node])) for is_row_node in is_node.tolist()]


@dataclass(frozen=True, eq=False)
class Entries(Part):
    role = "overlay"

    rows: Rows = field(default_factory=Rows)
    """A row for each reason of each closure, and for each infinite weight."""
    turn_rules: dict[Rule, TurnEntry] = field(default_factory=dict)
    u_turn: RuleCosts | None = None
    default_weight: str | None = None
    measurements: Measurements = field(default_factory=Measurements.create_empty)
    """Learned weights as they were before updates rescaled them. In a fragment, unmatched ones."""
    may_include_base: bool = False
    """Whether some turn rules and infinite weights may be the base graph's own.

    An upload that brings an equal one takes it over.
    """

    @property
    def has_restrictions(self) -> bool:
        return bool(len(self.rows) or self.turn_rules or self.u_turn is not None)

    @property
    def has_content(self) -> bool:
        return self.has_restrictions or bool(len(self.measurements.edges))

    def drop_restrictions(self) -> Entries:
        return Entries(default_weight=self.default_weight, measurements=self.measurements)

    def drop_learning(self) -> Entries:
        """Drop all that concerns the weight `learned`."""

        def drop_cost(costs: RuleCosts) -> RuleCosts:
            return {name: cost for name, cost in costs.items() if name != LEARNED}

        rules = {
            rule: TurnEntry(drop_cost(costs), origin)
            for rule, (costs, origin) in self.turn_rules.items()
        }
        return dataclasses.replace(
            self,
            rows=self.rows.take_rows(~self.rows.mark_tag(Tag(Kind.INFINITE_WEIGHT, LEARNED))),
            turn_rules={rule: entry for rule, entry in rules.items() if entry.costs},
            u_turn=self.u_turn and drop_cost(self.u_turn),
            default_weight=None if self.default_weight == LEARNED else self.default_weight,
            measurements=Measurements.create_empty(),
        )

    def renumber_items(self, nodes: Indices, edges: Indices) -> Entries:
        """Map each index through `nodes` or `edges`. Entries on edges that map to -1 end."""
        measurements = self.measurements._replace(
            edges=edges[self.measurements.edges].astype(np.int64)
        )
        return dataclasses.replace(
            self,
            rows=self.rows.renumber_items(nodes, edges),
            turn_rules={
                tuple(nodes[list(rule)].tolist()): entry for rule, entry in self.turn_rules.items()
            },
            measurements=measurements.take_rows(measurements.edges >= 0).sort_rows(),
        )

    def align_closures(self, graph: Graph) -> Entries:
        """Return entries for exactly the closures of `graph`. A new one has the empty reason."""
        rows = self.rows
        edge_kind = Kind.CLOSED_BY_UPLOAD if graph.has_own_closures else Kind.CLOSED_BY_ENDPOINTS
        for closed, kinds, kind in (
            (graph.closed_edges.values, EDGE_CLOSURES, edge_kind),
            (graph.closed_nodes.values, NODE_CLOSURES, Kind.CLOSED_NODE),
        ):
            is_closure = rows.mark_kinds(kinds)
            added = Rows.from_tag(np.setdiff1d(closed, rows.items[is_closure]), Tag(kind, ""))
            rows = rows.take_rows(~is_closure | np.isin(rows.items, closed)) | added
        return dataclasses.replace(self, rows=rows)

    def apply_closures(self, graph: Graph) -> Graph:
        """Return `graph` with the closures of these entries in place of its own."""
        for role, kinds in (("closed_edges", EDGE_CLOSURES), ("closed_nodes", NODE_CLOSURES)):
            layer = getattr(graph, role)
            closed = np.unique(self.rows.select_kinds(kinds).items).astype(np.int32)
            if not np.array_equal(layer.values, closed):
                graph = dataclasses.replace(
                    graph, **{role: dataclasses.replace(layer, values=closed)}
                )
        return graph

    @property
    def nbytes(self) -> int:
        arrays = self.rows.items, self.rows.tag_indices, *self.measurements
        text_bytes = sum(len(tag.text) + len(tag.origin) for tag in self.rows.tags)
        object_bytes = 200 * len(self.rows.tags) + 400 * len(self.turn_rules)
        return sum(array.nbytes for array in arrays) + text_bytes + object_bytes

    def to_record(self) -> Record:
        rows = self.rows.to_canonical()
        return {
            "role": self.role,
            "items": rows.items,
            "tag_indices": rows.tag_indices,
            "tags": rows.tags,
            # JSON has no infinity, so the costs are written as text.
            "turn_rules": json.dumps(sorted(self.turn_rules.items()), sort_keys=True),
            "u_turn": json.dumps(self.u_turn, sort_keys=True),
            "default_weight": self.default_weight,
            "may_include_base": self.may_include_base,
            **self.measurements._asdict(),
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        tags = [Tag(Kind(kind), text, origin) for kind, text, origin in record["tags"]]
        return cls(
            Rows(record["items"], record["tag_indices"], tags),
            {tuple(nodes): TurnEntry(*entry) for nodes, entry in json.loads(record["turn_rules"])},
            json.loads(record["u_turn"]),
            record["default_weight"],
            Measurements(*(record[name] for name in Measurements._fields)),
            record["may_include_base"],
        )
