"""Matches turn rules along a walk, as the Aho-Corasick algorithm matches words in a text.

State i is node i, with no history. Each further state is a sequence of two or more nodes: either
the two ends of an edge, or a longer *restriction prefix*. A walk is in the longest state that is a
suffix of its nodes.
"""

import numpy as np
from numpy.typing import NDArray

from qroute.graph.expansion import check_expansion_limit
from qroute.graph.labels import Indices
from qroute.graph.shapes import offsets
from qroute.graph.turns import Turns

type Keys = NDArray[np.int64]
"""Each is `state << 32 | node`: a state, and the node that a walk continues to."""

LIMIT_REMEDY = (
    "remove u_turn or the turn rules near nodes of high degree, or raise QROUTE_WORKER_CACHE_BYTES"
)


def pack_keys(states: Indices, nodes: Indices) -> Keys:
    return states.astype(np.int64) << 32 | nodes


def sort_distinct(keys: Keys) -> Keys:
    """As `np.unique`, which hashes and is several times slower on these keys."""
    keys = np.sort(keys)
    return keys.compress(np.diff(keys, prepend=-1) != 0)


def find_keys(sorted_keys: Keys, keys: Keys) -> Indices:
    """Return the index of each of `keys` in `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    indices = sorted_keys.searchsorted(keys)
    return np.where(sorted_keys.take(indices, mode="clip") == keys, indices, -1)


class RuleAutomaton:
    def __init__(self, node_count: int, turns: Turns, node_pairs: Keys) -> None:
        """Each of `node_pairs` gets a state, whether or not it begins a rule."""
        self._node_count, lengths = node_count, np.diff(turns.first)
        states = turns.nodes[turns.first[:-1]].astype(np.int64)
        levels, prefixes, count = list[Keys](), list[Indices](), node_count
        for depth in range(1, lengths.max(initial=3) - 1):
            rules = np.flatnonzero(lengths > depth + 1)
            keys = pack_keys(states[rules], turns.nodes[turns.first[rules] + depth])
            levels.append(sort_distinct(keys if levels else np.r_[keys, node_pairs]))
            states[rules] = count + levels[-1].searchsorted(keys)
            prefixes.append(states[rules])
            count += len(levels[-1])
        self._keys = np.concatenate(levels)  # It is sorted, as each level extends the last.
        rule_ends = pack_keys(states, turns.nodes[turns.first[1:] - 1])
        self._rules = rule_ends.argsort()
        self._rule_ends = rule_ends[self._rules]

        self.node = np.r_[np.arange(node_count), self._keys & 0xFFFFFFFF]
        self.previous_node = np.r_[np.full(node_count, -1), self.node[self._keys >> 32]]
        self.is_prefix = np.bincount(np.concatenate(prefixes), minlength=count) > 0
        self._suffix = self.node.copy()
        """The longest other state that each state ends with."""
        bounds = offsets([node_count, *map(len, levels)]).tolist()
        for level, begin, end in zip(levels[1:], bounds[2:], bounds[3:], strict=False):
            self._suffix[begin:end] = self.advance_states(
                self._suffix[level >> 32], self.node[begin:end]
            )

    def advance_states(self, states: Indices, nodes: Indices) -> Indices:
        """Return the state after continuing from each of `states` to its item of `nodes`."""
        successors, pending = nodes.astype(np.int64), np.arange(len(states))
        while len(pending):
            indices = find_keys(self._keys, pack_keys(states, nodes[pending]))
            successors[pending[indices >= 0]] = self._node_count + indices[indices >= 0]
            has_suffix = (indices < 0) & (states >= self._node_count)
            pending, states = pending[has_suffix], self._suffix[states[has_suffix]]
        return successors

    def match_rules(
        self, states: Indices, nodes: Indices, max_matches: int
    ) -> tuple[Indices, Indices]:
        """Return the index of each move that completes a rule, once per rule; and that rule."""
        pending, moves, rules = np.arange(len(states)), [np.empty(0, int)], [np.empty(0, int)]
        while len(pending):
            indices = find_keys(self._rule_ends, pack_keys(states, nodes[pending]))
            moves.append(pending[indices >= 0])
            rules.append(self._rules[indices[indices >= 0]])
            match_count = sum(map(len, moves))
            check_expansion_limit(match_count, max_matches, "matches of turn rules", LIMIT_REMEDY)
            states = self._suffix[states]
            pending = pending[states >= self._node_count]
            states = states[states >= self._node_count]
        return np.concatenate(moves), np.concatenate(rules)
