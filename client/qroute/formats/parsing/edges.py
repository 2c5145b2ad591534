"""The edges that a file lists, whatever its format, and the rules that make them a graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidGraph, quoted
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.nodes import as_meant, composed, typed
from qroute.graph import Graph
from qroute.graph.canonical import edge_name, pair_keys
from qroute.graph.drawing import Drawing
from qroute.graph.labels import Indices, Labels, Values, as_label
from qroute.graph.turns import TurnCost, TurnRules
from qroute.graph.weights import UNNAMED, Columns, fault_of, title

type Mask = NDArray[np.bool_]
type Place = Callable[[int], int | str | None]
"""Finds where the file lists an edge. It is called only for a message, and may be slow."""

_MAX_UNLISTED_NODES = 1_000_000


class DirectionNeeded(InvalidGraph):
    """Neither the file nor the caller says whether the edges are one-way, and it matters."""


@dataclass(frozen=True)
class Edges:
    document: Document
    labels: Values
    sources: Indices
    """Positions in `labels`, as are the targets."""
    targets: Indices
    place: Place
    directed: bool | None = None
    """What the file says, if anything."""
    weights: Columns = field(default_factory=dict)
    origins: tuple[str, ...] = ()
    """Where each weight comes from, in words."""
    ids: NDArray[Any] | None = None
    closed: Mask | None = None
    drawing: Drawing = field(default_factory=Drawing)
    turns: TurnRules = ()
    """By label."""
    u_turn: TurnCost = 0
    junctions_only: bool = False
    """Whether a U-turn is made only at a junction or a dead end."""
    notes: tuple[str, ...] = ()
    """What the reader skipped, in words."""

    @classmethod
    def between(
        cls,
        document: Document,
        sources: Values,
        targets: Values,
        place: Place,
        *,
        nodes: Values | None = None,
        among: Sequence[str] = (),
        alone: Sequence[Any] = (),
        textual: bool = True,
        exact: bool = True,
    ) -> Self:
        """Number the ends of the edges, which are labels, or places `among` some labels.

        If the file lists its `nodes`, they keep their order, and every end must be one of them.
        Otherwise they are the ends and those that are `alone`, and any that look alike are checked
        unless they are `exact`. `textual` labels become integers if all are written as such.
        """
        columns = [
            column for column in (sources, targets, nodes, alone or None) if column is not None
        ]
        count, joined = len(sources), _joined(columns)
        try:
            labels, indices = Labels.number(among or joined)
        except ValueError as error:
            raise document.error(f"bad node label: {error}") from None
        indices = indices.take(joined) if among else indices

        def fault(label: int, cause: str) -> InvalidGraph:
            edges = np.flatnonzero((indices[: 2 * count] == label).reshape(2, count).any(axis=0))
            return document.error(cause, place(int(edges[0])) if len(edges) else None)

        if "string" in labels.kinds:
            written = list(labels)
            meant: Sequence[Any] = written if exact else composed(written)
            meant = meant if exact or nodes is not None else as_meant(meant, fault)
            if (meant := typed(meant) if textual else meant) != written:
                labels, renumbered = Labels.number(meant)
                indices = renumbered[indices]
        ends = indices[: 2 * count].reshape(2, count)
        if nodes is None:
            return cls(document, labels.take(np.arange(len(labels))), ends[0], ends[1], place)

        listed = np.full(len(labels), -1, np.int32)
        listed[indices[2 * count :]] = np.arange(len(nodes))
        if (unknown := listed[ends] < 0).any():
            edge, end = np.argwhere(unknown.T)[0].tolist()
            cause = f"{quoted(labels[ends[end, edge]])} is not among the nodes that are declared"
            raise document.error(cause, place(edge))
        return cls(
            document, labels.take(indices[2 * count :]), listed[ends[0]], listed[ends[1]], place
        )

    @property
    def loops(self) -> Mask:
        return np.equal(self.sources, self.targets)

    def weighted(self, origin: str, values: NDArray[np.float64], name: str = UNNAMED) -> Self:
        """These edges with one more weight, from the part of the file that `origin` describes."""
        if not (valid := values >= 0).all():
            edge = int(valid.argmin())
            raise self.error(edge, title(name), fault_of(values[edge]))
        return replace(self, weights=self.weights | {name: values}, origins=(*self.origins, origin))

    def error(self, edge: int, what: str, fault: str) -> InvalidGraph:
        return self.document.error(f"the {what} of {self._name(edge)} is {fault}", self.place(edge))

    def select(self, forward: Mask, backward: Mask) -> Self:
        """One-way edges: those of `forward` as listed, then those of `backward` turned round."""
        rows = np.r_[np.flatnonzero(forward), np.flatnonzero(backward)]
        return replace(
            self,
            sources=np.r_[self.sources[forward], self.targets[backward]],
            targets=np.r_[self.targets[forward], self.sources[backward]],
            place=lambda edge: self.place(int(rows[edge])),
            directed=True,
            weights={name: values[rows] for name, values in self.weights.items()},
            ids=None if self.ids is None else self.ids[rows],
            closed=None if self.closed is None else self.closed[rows],
            drawing=self.drawing.of_edges(np.flatnonzero(forward), np.flatnonzero(backward)),
        )

    def mirrored(self) -> Self:
        """One-way edges, with an opposite added for each that is not a loop."""
        return self.select(np.ones(len(self.sources), bool), ~self.loops)

    def folded(self) -> Self:
        """Undirected edges, in which two opposites of equal weight count as one."""
        kept = self.unmatched() | (self.sources <= self.targets)
        return replace(self.select(kept, np.zeros_like(kept)), directed=False)

    def unmatched(self) -> Mask:
        """Which edges have no opposite of the same weight."""
        keys = pair_keys(self.sources, self.targets, directed=False)
        columns = [*self.weights.values(), *([] if self.closed is None else [self.closed]), keys]
        order = np.lexsort(columns)
        first = np.ones(len(keys), bool)
        first[1:] = np.any([c[1:] != c[:-1] for c in (c[order] for c in columns)], axis=0)
        group = np.empty(len(keys), np.intp)
        group[order] = first.cumsum() - 1
        up, down = np.zeros((2, len(keys)), bool)
        up[group[self.sources <= self.targets]] = True
        down[group[self.sources >= self.targets]] = True
        return ~(up & down)[group]

    def graph(self, directed: bool | None) -> Graph:
        """Build the graph, with the caller's direction if there is one, or else the file's.

        Raises:
            DirectionNeeded: There is neither, and the two choices give different costs.
        """
        if directed is None:
            directed = self._only_direction() if self.directed is None else self.directed
        graph = Graph.from_indices(
            self.labels,
            self.sources,
            self.targets,
            self.weights or None,
            directed=directed,
            ids=self.ids,
            closed=self.closed,
            drawing=self.drawing,
        )
        return graph.with_turns(self.turns, self.u_turn, junctions_only=self.junctions_only)

    def _only_direction(self) -> bool:
        """Edges that all have an opposite cost the same either way, and are kept as listed."""
        if (unmatched := self.unmatched()).any():
            alike = " of the same weight" if self.weights else ""
            raise DirectionNeeded(
                "the file does not say whether its edges are one-way, and "
                f"{self._name(int(unmatched.argmax()))} has no opposite{alike}; "
                "pass --directed or --undirected (directed=True or directed=False)"
            ).asking("directed")
        return True

    def _name(self, edge: int) -> str:
        source, target = (as_label(self.labels[end[edge]]) for end in (self.sources, self.targets))
        return edge_name(source, target, self.directed is not False)


def _joined(columns: Sequence[Values]) -> Values:
    if all(isinstance(column, np.ndarray) for column in columns):
        return np.concatenate(columns)
    return [label for column in columns for label in column]


def check_declared(document: Document, line: int, nodes: int, edges: int, found: int) -> None:
    """Hold the sizes that a header declares against the limits and the edges that were found."""
    document.limits.check_size(nodes=nodes, edges=edges)
    if found != edges:
        hint = "; it may be cut short" if found < edges else ""
        raise document.error(
            f"{edges:,} edges are declared, but the file has {found:,}{hint}", line
        )
    # Otherwise a few bytes could claim gigabytes.
    if nodes > 2 * edges + _MAX_UNLISTED_NODES:
        raise document.error(
            f"{nodes:,} nodes are declared, far too many for {edges:,} edges", line
        )
