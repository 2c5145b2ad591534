"""GraphML, as OSMnx, Gephi, yEd and NetworkX write it. Nested graphs are read as one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qroute.errors import quoted
from qroute.formats.parsing.attributes import Item, attributed_edges
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.options import Options
from qroute.formats.parsing.xml import LINE, parse_xml

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MAX_DEFAULTS = 100


def read(document: Document, options: Options) -> Edges:
    root = parse_xml(document)
    if root.tag != "graphml":
        raise document.error(f"this XML is {quoted(root.tag)}, not GraphML")
    if len(graphs := root.findall("graph")) != 1:
        raise document.error(f"expected one graph, but found {len(graphs)}")
    if (hyperedge := root.find(".//hyperedge")) is not None:
        raise document.error("hyperedges are not supported", int(hyperedge.attrib[LINE]))

    nodes = list(_items(document, root, "node"))
    links = list(_items(document, root, "edge"))
    _settle_ids(links)
    default = graphs[0].get("edgedefault", "").lower()
    if default not in ("", "directed", "undirected"):
        raise document.error(f"{quoted(default)} is not a direction")
    for link in links:
        if (own := link.identity["directed"]).lower() != default:
            link.attributes["directed"] = own
    directed = default == "directed" if default else None
    crs = _crs(root, graphs[0])
    return attributed_edges(document, nodes, links, options, directed=directed, crs=crs)


def _crs(root: Element, graph: Element) -> str | None:
    keys = {key.get("id") for key in root.findall("key") if key.get("attr.name") == "crs"}
    return next((data.text for data in graph.findall("data") if data.get("key") in keys), None)


def _settle_ids(links: list[Item]) -> None:
    """NetworkX and OSMnx put in `id` the keys of parallel edges, which are not edge ids."""
    ids = [link.identity["id"] for link in links if "id" in link.identity]
    are_keys = len(set(ids)) < len(ids) or any("osmid" in link.attributes for link in links)
    for link in links:
        own = None if are_keys else link.identity.get("id")
        link.identity["id"] = link.attributes.pop("id", None) or own


def _items(document: Document, root: Element, kind: str) -> Iterator[Item]:
    keys = [key for key in root.findall("key") if key.get("for", "all") in (kind, "all")]
    names = {key.get("id"): key.get("attr.name") or key.get("id", "") for key in keys}
    defaults = {
        names[key.get("id")]: text for key in keys if (text := key.findtext("default", "").strip())
    }
    # Each is copied to every item.
    if len(defaults) > _MAX_DEFAULTS:
        raise document.error(f"more than {_MAX_DEFAULTS} {kind} attributes have a default")
    for graph in root.iter("graph"):
        inherited = {"directed": graph.get("edgedefault", "")}
        for element in graph.iterfind(kind):
            attributes = dict(defaults)
            for data in element.iterfind("data"):
                if len(data):
                    attributes = _drawn(data) | attributes
                else:
                    key = data.get("key", "")
                    attributes[names.get(key, key)] = (data.text or "").strip()
            yield Item(int(element.attrib[LINE]), inherited | element.attrib, attributes)


def _drawn(data: Element) -> dict[str, str]:
    """The label and position in yEd's drawing of a node or an edge."""
    drawn = {}
    for element in data.iter():
        if element.tag in ("NodeLabel", "EdgeLabel") and (text := (element.text or "").strip()):
            drawn["label"] = text
        elif element.tag == "Geometry":
            # On a screen, y points down.
            y = element.get("y", "")
            drawn |= {"x": element.get("x", ""), "y": y[1:] if y.startswith("-") else f"-{y}"}
    return drawn
