"""Turn rules: three or more nodes in a row, which cost extra or are banned."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidGraph, InvalidRequest, quoted
from qroute.graph import canonical, weights
from qroute.graph.labels import Indices, Labels
from qroute.graph.parts import Part, Topology
from qroute.graph.references import edges_from_to, find_distinct_pairs, find_nodes
from qroute.graph.shapes import offsets
from qroute.packing import Record
from qroute.settings import Limits

if TYPE_CHECKING:
    from qroute.graph.graph import Graph

MAX_RULE_NODES = 100
LARGEST_COST = 1e100
ADDED_ARCS = "one-way edges that turn rules add"
_ALL = ""
"""Stands for every weight, also one that the graph gains later. No weight has this name."""

type TurnCost = float | Mapping[str, float]
"""A number for the default weight, infinity for a ban under all, or `{name: number}`."""
type TurnRules = Mapping[Any, TurnCost] | Iterable[Sequence[Any]]
"""`{(a, b, c): cost}`, or rows `(a, b, c, cost)`."""
type RuleCosts = dict[str, float]
"""The nonzero costs of a rule by weight name. The empty name stands for every weight."""


@dataclass(frozen=True, eq=False)
class Turns(Part):
    role = "turns"

    topology: str
    first: NDArray[np.int64]
    nodes: NDArray[np.int32]
    """Rule i is `nodes[first[i] : first[i + 1]]`. The rules are sorted."""
    names: tuple[str, ...]
    costs: NDArray[np.float64]
    """A row for any U-turn and then one for each rule, with a column for each name."""
    junctions_only: bool
    """Whether a U-turn is made only at a junction or a dead end."""

    def under(self, weight: str) -> NDArray[np.float64]:
        """The cost of a U-turn, and then that of each rule."""
        columns = [at for at, name in enumerate(self.names) if name in (_ALL, weight)]
        costs: NDArray[np.float64] = self.costs[:, columns].sum(axis=1)
        return costs

    def inherited(self, heir: str, source: str) -> Turns:
        """With one weight paying for each turn what another does, unless it has its own cost."""
        columns = dict(zip(self.names, self.costs.T, strict=True))
        if source not in columns:
            return self
        own = columns.get(heir, 0.0)
        columns[heir] = np.where(own, own, columns[source])
        return replace(self, names=tuple(columns), costs=np.column_stack(list(columns.values())))

    @property
    def minds_u_turns(self) -> bool:
        return self.junctions_only or bool(self.costs[0].any())

    @property
    def nbytes(self) -> int:
        return self.first.nbytes + self.nodes.nbytes + self.costs.nbytes

    def to_record(self) -> Record:
        return {"role": self.role} | {name: getattr(self, name) for name in self.__match_args__}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        fields: Record = {name: record[name] for name in cls.__match_args__}
        fields["names"] = tuple(fields["names"])
        return cls(**fields)


@dataclass
class Rulebook:
    """A graph's turn rules by node number, while they are being written."""

    topology: Topology
    weight_names: Sequence[str]
    rules: dict[tuple[int, ...], RuleCosts] = field(default_factory=dict)
    u_turn: RuleCosts = field(default_factory=dict)
    junctions_only: bool = False

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        book = cls(graph.topology, graph.weight_names)
        if graph.turns:
            book.copy_from(graph.turns)
        return book

    def filter_costs(self, costs: RuleCosts) -> RuleCosts:
        """Return `costs` without those that are zero, or of weights that the graph lacks."""
        return {
            name: cost
            for name, cost in costs.items()
            if cost and (name == _ALL or name in self.weight_names)
        }

    def copy_from(self, turns: Turns, renumbered: Indices | None = None) -> None:
        nodes = (turns.nodes if renumbered is None else renumbered[turns.nodes]).tolist()
        self.u_turn, *costs = (
            self.filter_costs(dict(zip(turns.names, row, strict=True)))
            for row in turns.costs.tolist()
        )
        rules = (tuple(nodes[a:b]) for a, b in itertools.pairwise(turns.first.tolist()))
        self.rules = dict(zip(rules, costs, strict=True))
        self.junctions_only = turns.junctions_only

    def set_u_turn(self, cost: TurnCost) -> None:
        [self.u_turn] = self._checked([cost], lambda _: "a U-turn")

    def add(self, given: TurnRules) -> dict[tuple[int, ...], RuleCosts]:
        """Add the rules and return them. Each replaces the one with the same nodes, if any.

        Raises:
            UnknownNode, InvalidRequest, InvalidGraph
        """
        named, costs = turn_columns(given)
        rules, new = _numbered(self.topology.labels, named), dict[tuple[int, ...], RuleCosts]()
        self._check_edges(rules, named)
        checked = self._checked(costs, lambda i: f"the turn {quoted(named[i])}")
        for rule, cost, name in zip(rules, checked, named, strict=True):
            if new.setdefault(rule, cost) != cost:
                raise InvalidGraph(f"the turn {quoted(name)} is given two costs")
        self.rules |= new
        return new

    def remove(
        self, named: Sequence[tuple[Any, ...]], optional: Collection[tuple[Any, ...]] = ()
    ) -> set[tuple[int, ...]]:
        """Remove the `named` rules and return them. Those in `optional` may be absent."""
        labels = self.topology.labels
        named = [
            rule for rule in named if rule not in optional or all(node in labels for node in rule)
        ]
        rules = dict(zip(_numbered(labels, named), named, strict=True))
        for rule, name in rules.items():
            if self.rules.pop(rule, None) is None and name not in optional:
                raise InvalidRequest(f"the graph has no turn rule {quoted(name)}")
        return set(rules)

    def turns(self) -> Turns | None:
        """None if no turn costs anything. Raises `LimitExceeded` if they make too many moves."""
        rules = sorted(rule for rule, costs in self.rules.items() if costs)
        if not (rules or self.u_turn or self.junctions_only):
            return None
        rows = [self.u_turn, *map(self.rules.__getitem__, rules)]
        names = tuple(sorted({name for row in rows for name in row}))
        turns = Turns(
            self.topology.digest,
            offsets(list(map(len, rules))),
            np.fromiter(itertools.chain.from_iterable(rules), np.int32),
            names,
            np.array([[row.get(name, 0.0) for name in names] for row in rows], np.float64),
            self.junctions_only,
        )
        Limits().check("max_edges", self._added_arcs(rules), ADDED_ARCS)
        return turns

    def _added_arcs(self, rules: list[tuple[int, ...]]) -> int:
        """Each opening of a rule is a state, which has every edge of its last node."""
        topology, count = self.topology, len(self.topology.labels)
        out = np.bincount(topology.sources, None, count)
        if not topology.directed:
            out += np.bincount(topology.targets, None, count)
        openings = {rule[:size] for rule in rules for size in range(2, len(rule))}
        ends = np.fromiter((opening[-1] for opening in openings), np.intp)
        return int(out[ends].sum())

    def _check_edges(self, rules: list[tuple[int, ...]], named: Sequence[Any]) -> None:
        steps = [(*pair, at) for at, rule in enumerate(rules) for pair in itertools.pairwise(rule)]
        columns = np.array(steps, np.int64).reshape(-1, 3).T
        u, v, owners = columns[:, find_distinct_pairs(self.topology, *columns[:2])]
        if steps and (missing := edges_from_to(self.topology, u, v)[2]) is not None:
            ends = (self.topology.labels[end[missing]] for end in (u, v))
            edge = canonical.edge_name(next(ends), next(ends), self.topology.directed)
            turn = quoted(named[owners[missing]])
            raise InvalidGraph(f"the turn {turn} needs the edge {edge}, which the graph lacks")

    def _checked(self, costs: Sequence[Any], name_of: weights.EdgeName) -> list[RuleCosts]:
        default = self.weight_names[0]
        cells = [
            (at, name, value)
            for at, cost in enumerate(costs)
            for name, value in (cost.items() if isinstance(cost, Mapping) else [(None, cost)])
        ]
        values = [value for *_, value in cells]
        numbers = weights.checked(weights.UNNAMED, values, lambda i: name_of(cells[i][0]))
        rows: list[RuleCosts] = [{} for _ in costs]
        for (at, name, _), number in zip(cells, numbers.tolist(), strict=True):
            if name is None:
                name = _ALL if number == math.inf else default
            elif name not in self.weight_names:
                raise weights.unknown_weight(name, self.weight_names)
            if LARGEST_COST < number < math.inf:
                raise InvalidGraph(f"{name_of(at)} costs over {LARGEST_COST:g}; infinity bans it")
            if number:
                rows[at][name] = number
        return rows


def turn_columns(given: TurnRules) -> tuple[list[Any], list[Any]]:
    """The nodes of each rule, and its cost."""
    if isinstance(given, Mapping):
        return list(given), list(given.values())
    rows = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    for row in rows:
        if not isinstance(row, tuple | list) or len(row) in (0, 1, 3):
            raise InvalidGraph(f"{quoted(row)} is not a turn rule; give its nodes, then its cost")
    return [row[0] if len(row) == 2 else row[:-1] for row in rows], [row[-1] for row in rows]


def _numbered(labels: Labels, rules: Sequence[Any]) -> list[tuple[int, ...]]:
    for rule in rules:
        if not isinstance(rule, tuple | list) or not 3 <= len(rule) <= MAX_RULE_NODES:
            raise InvalidGraph(
                f"{quoted(rule)} is not a turn, which is 3 to {MAX_RULE_NODES} nodes in a row"
            )
    nodes = iter(find_nodes(labels, list(itertools.chain.from_iterable(rules))).tolist())
    return [tuple(itertools.islice(nodes, len(rule))) for rule in rules]
