"""Node-link JSON, as NetworkX and D3 write it. Labels keep their JSON types."""

import itertools
from typing import Any

from qroute.errors import quoted
from qroute.formats.parsing.attributes import Item, attributed_edges
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.options import Options


def read(document: Document, options: Options) -> Edges:
    graph = _parse(document)
    keys = [key for key in ("edges", "links") if isinstance(graph, dict) and key in graph]
    if len(keys) != 1:
        raise document.error("node-link JSON is an object with 'nodes', and 'edges' or 'links'")
    directed = graph.get("directed")
    if not isinstance(directed, bool | None):
        raise document.error(f"'directed' is {quoted(directed)}, not true or false")

    nodes = _items(document, graph, "nodes", ("id",))
    links = _items(document, graph, keys[0], ("id", "source", "target"))
    ends = {str(link.identity[end]) for link in links for end in ("source", "target")}
    ids = [node.identity["id"] for node in nodes]
    are_numbers = all(type(link.identity["source"]) is int for link in links)
    if all(id_ is None for id_ in ids):
        # D3 lets links give a node's name or its position in the list.
        for position, node in enumerate(nodes):
            node.identity["id"] = position if are_numbers else node.attributes.get("name")
    elif options.format == "d3" or (are_numbers and ends.isdisjoint(map(str, ids))):
        by_position = {str(position): id_ for position, id_ in enumerate(ids)}
        for link, end in itertools.product(links, ("source", "target")):
            if (node_id := by_position.get(str(link.identity[end]))) is None:
                cause = "is neither the id of a node nor a position among them"
                raise document.error(f"{quoted(link.identity[end])} {cause}", link.place)
            link.identity[end] = node_id
    elif are_numbers and not ends <= set(map(str, ids)) and ends <= set(map(str, range(len(ids)))):
        raise document.error("some links give no node's id; if all are positions, pass --format d3")
    crs = own.get("crs") if isinstance(own := graph.get("graph"), dict) else None
    return attributed_edges(
        document, nodes, links, options, directed=directed, textual=False, crs=crs
    )


def _parse(document: Document) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if members.setdefault(key, value) is not value:
                raise document.error(f"an object has the key {quoted(key)} twice")
        return members

    return document.json(object_pairs_hook=without_repeats)


def _items(
    document: Document, graph: dict[str, Any], key: str, identity: tuple[str, ...]
) -> list[Item]:
    members = graph.get(key, [])
    if not isinstance(members, list):
        raise document.error(f"'{key}' is not a list")
    items = []
    for position, member in enumerate(members):
        place = f"{key}[{position}]"
        if not isinstance(member, dict):
            raise document.error(f"{quoted(member)} is not an object", place)
        own = {name: member.pop(name, None) for name in identity}
        for nested in ("data", "attributes", "properties"):
            if isinstance(member.get(nested), dict):
                member = member.pop(nested) | member
        items.append(Item(place, own, member))
    return items
