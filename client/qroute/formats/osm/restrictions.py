"""Traces turn restrictions along the chains, and finds the turns that they ban."""

import cmath
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.formats.osm.chains import Chains
from qroute.formats.osm.nodes import Nodes
from qroute.formats.osm.relations import Restriction
from qroute.formats.osm.roads import Roads
from qroute.formats.osm.streets import Streets, Turn
from qroute.graph.turns import MAX_RULE_NODES

# The degrees to the left by which each turn may change the heading.
_ANGLES = {"left_turn": (20, 179), "right_turn": (-179, -20), "straight_on": (-45, 45)}


class Bans(NamedTuple):
    turns: set[Turn]
    cut_off: int
    """How many restrictions were skipped, for this cause or the next."""
    broken: int


class _CutOff(Exception):
    """The file lacks a part of the restriction."""


class _Broken(Exception):
    """Its members do not meet, could mean several turns, or order one that cannot be made."""


class _Arm(NamedTuple):
    """A chain as it is seen from one of its ends."""

    far: int
    heading: complex
    """Away from that end: east, plus i times north."""
    leads_in: bool
    leads_out: bool


def find_bans(
    restrictions: Iterable[Restriction],
    roads: Roads,
    nodes: Nodes,
    chains: Chains,
    streets: Streets,
) -> Bans:
    tracer = _Tracer(roads, nodes, chains, streets)
    turns: set[Turn] = set()
    ways_on: defaultdict[Turn, set[int]] = defaultdict(set)
    cut_off = broken = 0
    for restriction in restrictions:
        try:
            paths = tracer.paths(restriction)
        except _CutOff:
            cut_off += 1
        except _Broken:
            broken += 1
        else:
            if restriction.sign.startswith("no_"):
                turns.update(paths)
                continue
            # Two `only_` signs on one approach leave a choice of the two, and not a trap.
            for path in paths:
                for size in range(2, len(path)):
                    ways_on[path[:size]].add(path[size])
    for opening, allowed in ways_on.items():
        turns.update((*opening, node) for node in streets.after(opening[-1]) - allowed)
    return Bans(turns, cut_off, broken)


@dataclass(frozen=True)
class _Tracer:
    roads: Roads
    nodes: Nodes
    chains: Chains
    streets: Streets

    def paths(self, restriction: Restriction) -> list[Turn]:
        """What it describes, if the traveller can go that way. Raises `_CutOff` or `_Broken`."""
        sign, from_ways, via_nodes, via_ways, to_ways = restriction
        has_via = len(via_nodes) + bool(via_ways) == 1
        if not (sign.startswith(("no_", "only_")) and from_ways and has_via and to_ways):
            raise _Broken
        from_roads, via_roads, to_roads = map(self._roads, (from_ways, via_ways, to_ways))
        if not from_roads or not to_roads or len(via_roads) < len(via_ways):
            if any(_place(self.roads.all_ids, w) is None for w in from_ways + via_ways + to_ways):
                raise _CutOff
            if from_roads and sign.startswith("only_"):
                raise _Broken
            return []

        middles = self._middles(via_nodes, via_roads)
        meetings = [
            (from_road, middle, to_road)
            for from_road, middle, to_road in itertools.product(from_roads, middles, to_roads)
            if self._arms(from_road, middle[0]) and self._arms(to_road, middle[-1])
        ]
        if not meetings:
            is_cut = self.chains.is_cut[from_roads + via_roads + to_roads].any()
            raise _CutOff if is_cut else _Broken
        return [path for meeting in meetings for path in self._paths_through(sign, *meeting)]

    def _paths_through(self, sign: str, from_road: int, middle: Turn, to_road: int) -> list[Turn]:
        ins = [arm for arm in self._arms(from_road, middle[0]) if arm.leads_in]
        outs = [arm for arm in self._arms(to_road, middle[-1]) if arm.leads_out]
        is_open = all(b in self.streets.after(a) for a, b in itertools.pairwise(middle))
        pairs = list(itertools.product(ins, outs)) if is_open else []
        if len(middle) + 2 > MAX_RULE_NODES or (ins and not pairs and sign.startswith("only_")):
            raise _Broken
        if len(pairs) > 1 and sign not in ("no_entry", "no_exit"):
            pairs = _meant(sign, pairs, middle, is_one_road=from_road == to_road)
        return [(in_.far, *middle, out.far) for in_, out in pairs]

    def _roads(self, ways: list[int]) -> list[int]:
        places = (_place(self.roads.ids, way) for way in ways)
        return [place for place in places if place is not None]

    def _middles(self, via_nodes: list[int], via_roads: list[int]) -> list[Turn]:
        """The node, or each path that runs through all of the roads from end to end."""
        if via_nodes:
            node = _place(self.nodes.ids, via_nodes[0])
            return [] if node is None else [(node,)]
        if self.chains.is_cut[via_roads].any() or len(via_roads) > MAX_RULE_NODES:
            return []
        lines = [self._line(road) for road in via_roads]
        line = _joined(lines[0], lines[1:]) if all(lines) else ()
        return [line, line[::-1]] if line else []

    def _line(self, road: int) -> Turn:
        chains = self._chains(road)
        ends = self.chains.sources[chains[:1]], self.chains.targets[chains]
        return tuple(np.concatenate(ends).tolist())

    def _chains(self, road: int) -> NDArray[np.intp]:
        return np.arange(*self.chains.roads.searchsorted([road, road + 1]))

    def _arms(self, road: int, node: int) -> list[_Arm]:
        """The chains of a road that touch a node."""
        along, against = map(bool, self.roads.passages[self.roads.kinds[road]].access)
        chains, positions, arms = self._chains(road), self.nodes.positions, []
        first, bends = self.chains.bends
        for near, far, step, leads in (
            (self.chains.sources, self.chains.targets, 1, (against, along)),
            (self.chains.targets, self.chains.sources, -1, (along, against)),
        ):
            for chain in chains[near[chains] == node].tolist():
                line = bends[first[chain] : first[chain + 1]][::step]
                east, north = (line[0] if len(line) else positions[far[chain]]) - positions[node]
                east = ((east + 180) % 360 - 180) * math.cos(math.radians(positions[node, 1]))
                arms.append(_Arm(int(far[chain]), complex(east, north), *leads))
        return arms


def _joined(line: Turn, others: list[Turn]) -> Turn:
    """One line of them all, in whatever order and direction they come; or an empty one."""
    while others:
        for other in others:
            ends = itertools.product((line, line[::-1]), (other, other[::-1]))
            if joined := next((a + b[1:] for a, b in ends if a[-1] == b[0]), None):
                line = joined
                others.remove(other)
                break
        else:
            return ()
    return line


def _meant(
    sign: str, pairs: list[tuple[_Arm, _Arm]], middle: Turn, *, is_one_road: bool
) -> list[tuple[_Arm, _Arm]]:
    """Which turns a sign means, where a road runs on through the junction. Raises `_Broken`."""
    kind = sign.partition("_")[2]
    if kind == "u_turn" and is_one_road and len(middle) == 1:
        return [(in_, out) for in_, out in pairs if in_ == out]
    low, high = _ANGLES.get(kind, (0, 0))
    meant = []
    for in_, out in pairs:
        angle = math.degrees(cmath.phase(out.heading * -in_.heading.conjugate()))
        if abs(angle) > 135 if kind == "u_turn" else low < angle < high:
            meant.append((in_, out))
    if not meant or (len(meant) > 1 and not is_one_road):
        raise _Broken
    return meant


def _place(ids: NDArray[np.int64], id_: int) -> int | None:
    at = int(ids.searchsorted(id_))
    return at if at < len(ids) and ids[at] == id_ else None
