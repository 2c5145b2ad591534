"""GML: nested lists of keys and values.

NetworkX's reader refuses parallel edges that a file does not declare, as the Topology Zoo's do
not, and forgets which way an undirected edge was listed. The grammar is small enough to read here.
"""

import html
import re
from dataclasses import replace
from typing import NamedTuple

from qroute.errors import quoted
from qroute.formats.parsing.attributes import Item, attributed_edges
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.nodes import typed
from qroute.formats.parsing.options import Options

_GAP = r"(?:\s|#.*)*+"
_ENTRY = re.compile(
    rf'{_GAP}(?:(?P<close>\])|(?P<key>[^\W\d]\w*+){_GAP}(?P<value>\[|"[^"]*"|[^\s\[\]"]+)|(?P<rest>.*))'
)
_CHARACTER_REFERENCE = re.compile(r"&#?\w{1,10};")


class _List(NamedTuple):
    key: str
    line: int
    values: list[tuple[str, str]]
    lists: list[_List]

    def children(self, key: str) -> list[_List]:
        return [child for child in self.lists if child.key.lower() == key]


def read(document: Document, options: Options) -> Edges:
    graphs = _parse(document).children("graph")
    if len(graphs) != 1:
        raise document.error(f"expected one 'graph [ ... ]', but found {len(graphs)}")
    [graph] = graphs
    own = {key.lower(): value for key, value in graph.values}
    directed = own.get("directed", "0")
    if directed not in ("0", "1"):
        raise document.error(f"'directed' is {quoted(directed)}, not 0 or 1", graph.line)

    nodes = [_item(document, node, ("id",)) for node in graph.children("node")]
    links = [_item(document, edge, ("id", "source", "target")) for edge in graph.children("edge")]
    edges = attributed_edges(
        document, nodes, links, options, directed=directed == "1", crs=own.get("crs")
    )
    # NetworkX numbers the nodes as it writes them, and keeps its own in `label`.
    texts = [re.sub(r"^(-?\d+)\.0$", r"\1", str(node.attributes.get("label"))) for node in nodes]
    labels, ids = typed(texts), [node.identity["id"] for node in nodes]
    are_distinct = len(set(labels)) == len(set(ids)) == len(nodes)
    # Where only some labels are numbers, they would still be mistaken for the ids of others.
    taken = {text for text, id_ in zip(texts, ids, strict=True) if text != id_}.intersection(ids)
    are_mixed = taken and ids == [str(n) for n in range(len(ids))]
    if nodes and are_distinct and (isinstance(labels[0], int) or are_mixed):
        return replace(edges, labels=labels, drawing=edges.drawing._replace(names=None))
    return edges


def _item(document: Document, entry: _List, identity: tuple[str, ...]) -> Item:
    values: dict[str, str | list[str]] = {}
    repeated: dict[str, list[str]] = {}
    for key, value in entry.values:
        repeated.setdefault(key, []).append(value)
    for key, each in repeated.items():
        if len(each) > 1 and key in identity:
            raise document.error(f"the {entry.key} has more than one {key}", entry.line)
        values[key] = each if len(each) > 1 else each[0]
    for child in entry.lists:
        # A node's drawing gives its position, but the width of an edge's line is no weight.
        kind = child.key.lower()
        if kind == "graphics" if entry.key.lower() == "node" else not kind.endswith("graphics"):
            values = {key: v for key, v in child.values if key not in identity} | values
    return Item(entry.line, {key: values.pop(key, None) for key in identity}, values)


def _parse(document: Document) -> _List:
    unclosed = [_List("", 1, [], [])]
    line, counted = 1, 0
    for entry in _ENTRY.finditer(document.text):
        if entry["value"] == "[":
            line += document.text.count("\n", counted, entry.start("key"))
            counted = entry.start("key")
            child = _List(entry["key"], line, [], [])
            unclosed[-1].lists.append(child)
            unclosed.append(child)
        elif entry["value"]:
            text = _CHARACTER_REFERENCE.sub(
                lambda m: html.unescape(m[0]), entry["value"].strip('"')
            )
            unclosed[-1].values.append((entry["key"], text))
        elif entry["close"] and len(unclosed) > 1:
            unclosed.pop()
        elif found := entry["close"] or entry["rest"]:
            cause = f"expected a key and a value, but found {quoted(found)}"
            raise document.error(cause, document.line_at(entry.end()))
    if len(unclosed) > 1:
        cause = f"the list {quoted(unclosed[-1].key)} is never closed; the file may be cut short"
        raise document.error(cause, unclosed[-1].line)
    return unclosed[0]
