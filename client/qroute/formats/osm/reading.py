"""Puts the edges, weights and turn rules of a map together."""

import math

import numpy as np
from numpy.typing import NDArray

from qroute.formats.osm import obstacles, opl, truncation
from qroute.formats.osm.access import Access
from qroute.formats.osm.chains import Chains, find_chains
from qroute.formats.osm.nodes import Nodes, read_nodes
from qroute.formats.osm.profiles import Profile, chosen
from qroute.formats.osm.relations import read_relations
from qroute.formats.osm.restrictions import find_bans
from qroute.formats.osm.roads import Roads, read_roads
from qroute.formats.osm.streets import Streets, Turn
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.options import Options, named
from qroute.graph.drawing import Drawing
from qroute.graph.turns import TurnCost

_WEIGHTS = ("seconds", "metres")


def read(document: Document, options: Options) -> Edges:
    profile, weight_names = chosen(options.profile), _weight_names(options)
    if options.directed is False:
        raise document.error(
            "a map says which streets are one-way; leave out --undirected (directed=False), "
            "or walk them both ways with --profile foot"
        )
    with opl.rewritten(document) as path:
        roads = read_roads(path, profile, document.limits)
        relations = read_relations(path, profile)
        truncation_notes = truncation.check_truncation(
            document, path, way_count=len(roads.all_ids), relation_count=relations.total_count
        )
        if not len(roads.ids):
            raise document.error(
                f"it has no roads for the profile {profile.name!r}; "
                "give another --profile (profile=), or an extract that has its highways"
            )
        nodes = read_nodes(path, roads, profile)

    vias = [node for restriction in relations.restrictions for node in restriction.via_nodes]
    chains = find_chains(roads, nodes, (nodes.access != Access.OPEN) | np.isin(nodes.ids, vias))
    if not len(chains.roads):
        raise document.error(
            "it has roads, but not their nodes; export those too, as Overpass does with (._;>;);"
        )
    streets = Streets.of(roads, chains)
    is_kept = np.zeros(len(nodes.ids), bool)
    is_kept[chains.sources] = is_kept[chains.targets] = True
    document.limits.check_size(nodes=int(is_kept.sum()), edges=len(streets.sources))

    bans = find_bans(relations.restrictions, roads, nodes, chains, streets)
    has_seconds = "seconds" in weight_names
    turns = _local_costs(nodes, streets, profile) if has_seconds else {}
    blocked = obstacles.turns_through(streets, np.flatnonzero(nodes.access == Access.CLOSED))
    turns |= dict.fromkeys([*bans.turns, *blocked], math.inf)

    numbers = is_kept.cumsum(dtype=np.int32) - 1
    way_ids = roads.ids[chains.roads[np.r_[streets.forward, streets.backward]]]
    drawing = Drawing(
        nodes.positions[is_kept], True, None, chains.bends, roads.streets.take(chains.roads)
    ).of_edges(streets.forward, streets.backward)
    weights = _weights(roads, nodes, chains, streets)
    return Edges(
        document,
        nodes.ids[is_kept],
        numbers[streets.sources],
        numbers[streets.targets],
        lambda edge: f"way {way_ids[edge]}",
        directed=True,
        weights={name: weights[name] for name in weight_names},
        origins=tuple(
            f"{profile.name} speeds (seconds)" if name == "seconds" else "lengths (metres)"
            for name in weight_names
        ),
        ids=way_ids,
        drawing=drawing,
        turns={tuple(nodes.ids[list(turn)].tolist()): cost for turn, cost in turns.items()},
        u_turn={"seconds": profile.u_turn_seconds or 0} if has_seconds else 0,
        junctions_only=profile.u_turn_seconds is not None,
        notes=truncation_notes
        + _notes(
            (relations.conditional, "the conditional part of {} turn restriction{}"),
            (bans.cut_off, "{} turn restriction{} cut off by the edge of the map"),
            (bans.broken, "{} broken or impossible turn restriction{}"),
            (roads.conditional, "the conditional tags of {} way{}"),
            (nodes.conditional, "the conditional tags of {} barrier{}"),
            (roads.reversible, "{} reversible one-way street{}"),
            (int(chains.is_cut.sum()), "the parts of {} way{} whose nodes are missing"),
        ),
    )


def _weight_names(options: Options) -> list[str]:
    """A lone name makes that weight the default, and a list leaves out those that it lacks."""
    if options.weight is None:
        return list(_WEIGHTS)
    if isinstance(options.weight, str):
        default = _WEIGHTS[named(options.weight, _WEIGHTS, "weight")]
        return [default, *(name for name in _WEIGHTS if name != default)]
    return list(dict.fromkeys(_WEIGHTS[at] for at in options.named_weights(_WEIGHTS).values()))


def _weights(
    roads: Roads, nodes: Nodes, chains: Chains, streets: Streets
) -> dict[str, NDArray[np.float64]]:
    metres = chains.lengths(nodes.positions)
    paces = 3.6 / np.array([passage.speeds for passage in roads.passages])[roads.kinds]
    durations = np.array([passage.duration for passage in roads.passages])[roads.kinds]
    lengths = np.bincount(chains.roads, metres, len(roads.ids))
    # A duration is that of the whole crossing, so it says nothing of a ferry that is cut.
    is_timed = ~np.isnan(durations) & ~chains.is_cut & (lengths > 0)
    paces[is_timed] = (durations[is_timed] / lengths[is_timed])[:, None]
    along, against = (metres * pace[chains.roads] for pace in paces.T)
    return {
        "seconds": np.r_[along[streets.forward], against[streets.backward]],
        "metres": np.r_[metres[streets.forward], metres[streets.backward]],
    }


def _local_costs(nodes: Nodes, streets: Streets, profile: Profile) -> dict[Turn, TurnCost]:
    gates = obstacles.turns_through(streets, np.flatnonzero(nodes.access == Access.LOCAL))
    cost = {"seconds": profile.local_seconds}
    return dict.fromkeys([*gates, *obstacles.local_entries(streets)], cost)


def _notes(*counted: tuple[int, str]) -> tuple[str, ...]:
    return tuple(text.format(f"{n:,}", "" if n == 1 else "s") for n, text in counted if n)
