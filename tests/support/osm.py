"""Writes OpenStreetMap files from a sketch, and lists what is read of them."""

import math
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
import osmium

from qroute.formats import Options, read_file
from qroute.graph.points import EARTH_RADIUS

STEP = 0.001
"""The degrees in one step of a sketch, which lies where the equator meets the prime meridian."""
STEP_METRES = EARTH_RADIUS * math.radians(STEP)

_KINDS = {"n": "node", "w": "way"}


def node(id_, x, y, tags="", **attributes):
    """A node so many steps east and north. Tags are written `barrier=gate, access=no`."""
    return _element(
        "node", id_, [], tags, lon=f"{x * STEP:.7f}", lat=f"{y * STEP:.7f}", **attributes
    )


def way(id_, nodes, tags="highway=residential", **attributes):
    return _element("way", id_, [f'<nd ref="{ref}"/>' for ref in nodes], tags, **attributes)


def restriction(id_, from_, via, to, tags, **attributes):
    """Members are written `w10 w11` or `n2`. The type is `restriction` unless the tags give one."""
    members = [
        f'<member type="{_KINDS[member[0]]}" ref="{member[1:]}" role="{role}"/>'
        for role, listed in (("from", from_), ("via", via), ("to", to))
        for member in listed.split()
    ]
    tags = tags if "type=" in tags else f"type=restriction, {tags}"
    return _element("relation", id_, members, tags, **attributes)


def osm_xml(*elements):
    return "\n".join(['<?xml version="1.0"?>', '<osm version="0.6">', *elements, "</osm>\n"])


def write_pbf(path, text, format="osm"):
    """Write XML, or another of osmium's formats, as PBF."""
    source = osmium.io.FileBuffer(text.encode(), format)
    with (
        osmium.io.Reader(source) as reader,
        osmium.SimpleWriter(osmium.io.File(str(path), "pbf"), overwrite=True) as writer,
    ):
        osmium.apply(reader, writer)
    return Path(path)


def edges_of(graph):
    """Each edge as (source, target, way), in the graph's order."""
    topology = graph.topology
    columns = topology.sources, topology.targets, topology.id_indices
    return [
        (graph.labels[u], graph.labels[v], topology.ids[way])
        for u, v, way in zip(*columns, strict=True)
    ]


def weights_of(graph, name):
    return dict(zip(edges_of(graph), graph.weight(name).values.tolist(), strict=True))


def rules_of(graph, name=None):
    """The cost of each turn rule under a weight, by its nodes."""
    if not (turns := graph.turns):
        return {}
    rules = np.split(turns.nodes, turns.first[1:-1]) if len(turns.nodes) else []
    costs = turns.under(graph.weight(name).name)[1:].tolist()
    return {
        tuple(graph.labels[node] for node in rule): cost
        for rule, cost in zip(rules, costs, strict=True)
        if cost
    }


def read_sketch(folder, *elements, **options):
    """The `Reading` of a file with these elements."""
    path = folder / "map.osm"
    path.write_text(osm_xml(*elements), encoding="utf-8")
    return read_file(path, Options(**options))


def _element(kind, id_, children, tags, **attributes):
    pairs = [tag.split("=", 1) for tag in tags.split(", ") if tag]
    children = [*children, *(f"<tag k={quoteattr(k)} v={quoteattr(v)}/>" for k, v in pairs)]
    written = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f'<{kind} id="{id_}"{written}>{"".join(children)}</{kind}>'
