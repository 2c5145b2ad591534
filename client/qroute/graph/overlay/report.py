"""Describes the overlay entries that have no effect on a name's current graph."""

from dataclasses import dataclass

from qroute.errors import counted, listing
from qroute.graph.closures import Closure, list_closures
from qroute.graph.graph import Graph
from qroute.graph.labels import Label
from qroute.graph.overlay.entries import Kind
from qroute.graph.overlay.overlay import Overlay


@dataclass(frozen=True)
class UnmatchedEntries:
    """What an upload could not apply, besides closures. It stays stored for a later one."""

    turn_rules: list[tuple[Label, ...]]
    infinite_weights: list[tuple[Label, Label, str]]
    """The endpoints of each edge, and the name of the weight."""
    weight_names: list[str]
    """The weights that entries refer to, and that the graph lacks."""
    learned_edge_count: int
    """The edges that trips had tested."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        descriptions = [
            (self.turn_rules, f"turn rules {listing(self.turn_rules)}"),
            (self.infinite_weights, f"infinite weights {listing(self.infinite_weights)}"),
            (self.weight_names, f"entries of the missing weights {listing(self.weight_names)}"),
            (
                self.learned_edge_count,
                f"learned weights of {counted(self.learned_edge_count, 'edge')}",
            ),
        ]
        return "; ".join(text for value, text in descriptions if value)


def describe_unmatched(graph: Graph, overlay: Overlay) -> tuple[list[Closure], UnmatchedEntries]:
    """Return the unmatched closures, and the other entries that have no effect on `graph`."""
    closures, turn_rules, infinite_weights = [], [], []
    for fragment in overlay.fragments:
        labels, topology, entries = fragment.graph.labels, fragment.graph.topology, fragment.entries
        closures += list_closures(fragment.graph, entries.rows)
        turn_rules += [tuple(labels[node] for node in rule) for rule in entries.turn_rules]
        rows = entries.rows.select_kinds({Kind.INFINITE_WEIGHT})
        infinite_weights += [
            (labels[topology.sources[edge]], labels[topology.targets[edge]], tag.text)
            for edge, tag in zip(rows.items.tolist(), rows.list_tags(), strict=True)
        ]
    entries = overlay.entries
    names = {tag.text for tag in entries.rows.tags if tag.kind == Kind.INFINITE_WEIGHT}
    names = names.union(*(entry.costs for entry in entries.turn_rules.values()))
    names |= {entries.default_weight or "", *(entries.u_turn or ())}
    return closures, UnmatchedEntries(
        turn_rules,
        infinite_weights,
        sorted(name for name in names if name and name not in graph.weight_names),
        sum(int(each.entries.measurements.is_tested.sum()) for each in overlay.fragments),
    )
