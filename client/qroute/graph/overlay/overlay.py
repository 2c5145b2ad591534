"""A name's overlay: its entries on the current graph, and those that match nothing in it."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from qroute.graph.estimates import Estimates
from qroute.graph.graph import Graph
from qroute.graph.labels import Indices
from qroute.graph.overlay.entries import NODE_CLOSURES, Entries, encode_rule
from qroute.graph.parts import Part
from qroute.graph.references import edges_from_to
from qroute.graph.stored import graph_from_records
from qroute.packing import Record, nest_records, unnest_records

MAX_FRAGMENTS = 30
"""Each upload that leaves entries unmatched adds one."""
MAX_FRAGMENT_BYTES = 256_000_000
"""Of all but the latest, which is kept at any size so that uploading a wrong file loses nothing."""


@dataclass(frozen=True, eq=False)
class Fragment(Part):
    """Unmatched entries, with enough of the graph that they were on to find them again."""

    role = "overlay_fragment"

    graph: Graph
    entries: Entries
    estimates: Estimates | None
    """The prior that `entries.measurements` were learned under."""
    is_excerpt: bool = False
    """Whether `graph` has only what the entries refer to, and not all of a former graph."""

    def extract_fragment(self, entries: Entries, *, is_excerpt: bool) -> Fragment:
        """Return a fragment of `entries`, without the names and the weights of this graph."""
        graph = self.graph
        topology = graph.topology
        if is_excerpt:
            nodes, edges = _find_referenced_items(graph, entries)
        else:
            nodes, edges = np.arange(graph.node_count), np.arange(graph.edge_count)
        sources, targets = topology.sources[edges], topology.targets[edges]

        # Labels keep their order. Each weight is its edge's index, so edges keep theirs too.
        node_indices, edge_indices = (
            _invert_indices(nodes, graph.node_count),
            _invert_indices(edges, graph.edge_count),
        )
        drawing = graph.drawing._replace(names=None, streets=None).of_nodes(nodes).of_edges(edges)
        subgraph = Graph.from_indices(
            graph.labels.take(nodes),
            node_indices[sources],
            node_indices[targets],
            np.arange(len(edges)),
            directed=graph.directed,
            ids=topology.edge_ids(edges),
            drawing=drawing,
        )
        estimates = None
        if self.estimates and len(entries.measurements.edges):
            estimates = dataclasses.replace(self.estimates, variances=np.empty(0, np.float32))
        return Fragment(
            subgraph, entries.renumber_items(node_indices, edge_indices), estimates, is_excerpt
        )

    def replace_entries(self, **changes: Any) -> Fragment:
        return dataclasses.replace(self, entries=dataclasses.replace(self.entries, **changes))

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.graph, self.entries, self.estimates) if part)

    def to_record(self) -> Record:
        parts = filter(None, (self.entries, *self.graph.parts, self.estimates))
        return {
            "role": self.role,
            "is_excerpt": self.is_excerpt,
            **nest_records([part.to_record() for part in parts]),
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        entries, *records = unnest_records(record)
        estimates = (
            Estimates.from_record(records.pop()) if records[-1]["role"] == Estimates.role else None
        )
        return cls(
            graph_from_records(records),
            Entries.from_record(entries),
            estimates,
            record["is_excerpt"],
        )


@dataclass(frozen=True, eq=False)
class Overlay:
    entries: Entries = field(default_factory=Entries)
    fragments: Sequence[Fragment] = ()
    """The oldest first."""

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        """Return the overlay of a graph that no update has changed."""
        return cls(Entries().align_closures(graph))

    @classmethod
    def from_records(cls, records: Sequence[Record]) -> Self:
        """Build from the records of `parts`."""
        return cls(Entries.from_record(records[0]), list(map(Fragment.from_record, records[1:])))

    @property
    def parts(self) -> list[Part]:
        """Each is stored apart, so that an update does not upload the fragments again."""
        return [self.entries, *self.fragments]

    def replace_entries(self, **changes: Any) -> Overlay:
        return Overlay(dataclasses.replace(self.entries, **changes), self.fragments)

    def count_rows(self) -> int:
        return len(self.entries.rows) + sum(len(each.entries.rows) for each in self.fragments)

    def remove_former_rules(self, references: set[str]) -> tuple[Overlay, set[str]]:
        """Remove the unmatched turn rules with these `references`. Also return those found."""
        found, fragments = set[str](), []
        for fragment in self.fragments:
            kept = {}
            for rule, entry in fragment.entries.turn_rules.items():
                if own := references & {entry.origin, encode_rule(rule, fragment.graph)}:
                    found |= own
                else:
                    kept[rule] = entry
            is_changed = len(kept) < len(fragment.entries.turn_rules)
            fragments.append(fragment.replace_entries(turn_rules=kept) if is_changed else fragment)
        return Overlay(self.entries, limit_fragments(fragments)), found

    def map_entries(self, change: Callable[[Entries], Entries]) -> Overlay:
        """Apply `change` to the current entries and to those of each fragment."""
        fragments = [
            dataclasses.replace(each, entries=change(each.entries)) for each in self.fragments
        ]
        return Overlay(change(self.entries), limit_fragments(fragments))


def limit_fragments(fragments: Sequence[Fragment]) -> list[Fragment]:
    """Drop the empty fragments, and the oldest past the bounds: first those with no restriction."""
    kept = [fragment for fragment in fragments if fragment.entries.has_content]
    for fragment in sorted(kept[:-1], key=lambda each: each.entries.has_restrictions):
        if len(kept) > MAX_FRAGMENTS or sum(each.nbytes for each in kept[:-1]) > MAX_FRAGMENT_BYTES:
            kept.remove(fragment)
    return kept


def _find_referenced_items(graph: Graph, entries: Entries) -> tuple[Indices, Indices]:
    """Return the nodes and the edges that `entries` refer to, with the endpoints of those edges."""
    topology, is_node = graph.topology, entries.rows.mark_kinds(NODE_CLOSURES)
    steps = [step for rule in entries.turn_rules for step in pairwise(rule)]
    tails, heads = np.array(steps, np.intp).reshape(-1, 2).T
    turn_edges = edges_from_to(topology, tails, heads)[0]
    edges = np.unique(np.r_[entries.rows.items[~is_node], entries.measurements.edges, turn_edges])
    endpoints = np.r_[tails, heads, topology.sources[edges], topology.targets[edges]]
    return np.unique(np.r_[entries.rows.items[is_node], endpoints]), edges


def _invert_indices(indices: Indices, count: int) -> Indices:
    """Return the position in `indices` of each number below `count`, or -1."""
    positions = np.full(count, -1)
    positions[indices] = np.arange(len(indices))
    return positions
