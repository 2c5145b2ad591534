"""Moves turn rules from one graph to another."""

import itertools
from collections.abc import Iterator

from qroute.graph.overlay.correspondence import Correspondence
from qroute.graph.overlay.entries import Rule, TurnEntry, encode_rule
from qroute.graph.turns import MAX_RULE_NODES

type TurnEntries = dict[Rule, TurnEntry]

MAX_RULE_VARIANTS = 64
"""A rule becomes several where its parallel edges are split differently."""


def transfer_turn_rules(
    rules: TurnEntries, mapping: Correspondence
) -> tuple[TurnEntries, TurnEntries]:
    """Return `rules` on the new graph, and those that match nothing in it."""
    matched, unmatched = {}, {}
    for rule, entry in rules.items():
        origin = entry.origin or encode_rule(rule, mapping.old.graph)
        if not (new_rules := list(_map_rule(rule, mapping))):
            unmatched[rule] = entry
        for new_rule in new_rules:
            is_same = origin == encode_rule(new_rule, mapping.new.graph)
            matched[new_rule] = TurnEntry(entry.costs, "" if is_same else origin)
    return matched, unmatched


def _map_rule(rule: Rule, mapping: Correspondence) -> Iterator[Rule]:
    """Yield `rule` on the new graph. Of a split first or last edge, it keeps the inner piece."""
    steps = [_map_step(tail, head, mapping) for tail, head in itertools.pairwise(rule)]
    for first, *inner, last in itertools.islice(itertools.product(*steps), MAX_RULE_VARIANTS):
        # Consecutive steps share an arc where their edges were merged.
        path = [arc for arc, _ in itertools.groupby(itertools.chain(first[-1:], *inner, last[:1]))]
        is_connected = all(a[1] == b[0] for a, b in itertools.pairwise(path))
        if is_connected and 2 <= len(path) < MAX_RULE_NODES:
            yield path[0][0], *(head for _, head in path)


def _map_step(tail: int, head: int, mapping: Correspondence) -> list[tuple[tuple[int, int], ...]]:
    """Return the distinct paths, as (tail, head) pairs, that the old arcs `tail`-`head` became."""
    old, new, paths = mapping.old, mapping.new, set()
    outgoing = old.find_outgoing(tail)
    for old_arc in outgoing[old.heads[outgoing] == head].tolist():
        arcs = mapping.map_arc(old_arc)
        successors = dict(zip(new.tails[arcs].tolist(), new.heads[arcs].tolist(), strict=True))
        for node in successors.keys() - set(successors.values()):
            path = []
            while node in successors:
                path.append((node, successors[node]))
                node = successors.pop(node)
            paths.add(tuple(path))
    new_tail, new_head = mapping.nodes[[tail, head]].tolist()
    # A rule outlasts the removal of its edge, and holds on all parallel ones.
    if new_tail >= 0 and new_head in new.heads[new.find_outgoing(new_tail)]:
        paths.add(((new_tail, new_head),))
    return sorted(paths)
