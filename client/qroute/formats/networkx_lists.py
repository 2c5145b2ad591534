"""NetworkX's lists of edges and of neighbours, in which brackets hold a tuple or attributes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qroute.errors import quoted
from qroute.formats.parsing.attributes import Item, attributed_edges
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.options import Options
from qroute.graph.weight_fields import usual_weight

_INTEGER = r"(?:np\.u?int\d+\()?(-?\d{1,19})\)??"
_TUPLE = rf"\({_INTEGER}(?:,(?: {_INTEGER})?)+\)"
_GROUP = rf"(?:{_TUPLE}|\([^(),]++,[^()]*\))"
"""A tuple of anything else is a node too, as text."""
_DICT = r"\{(?:['\"].*)?\}"
EDGE_LIST = rf"(?:#.*+\s+)*+(?:{_GROUP}[\s,;|]{_GROUP}|[^{{\n]+[\s,;|]{_DICT}\s*$)"
"""How a list of edges begins, unless it is a plain table."""
ADJACENCY_LIST = r"#.*+\s+# GMT |(?:#.*+\s+)*+(?:\w+:(?:[ \t].*)?\s*){2,}+\w*\Z"
"""It has NetworkX's heading, or a colon after each row's node."""

_TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"({_TEXT}): (?:np\.\w+\(|Decimal\()?({_TEXT}|\[[^\]]*\]|<[^>]*>|"
    rf"\{{(?:[^{{}}]|\{{[^{{}}]*\}})*+\}}|\([^)]*\)|[^,(){{}}]+)"
)


def read_edges(document: Document, options: Options) -> Edges:
    links = []
    for line, cells, attributes in _rows(document):
        if len(cells) < 2 or (attributes is not None and len(cells) > 2):
            raise document.error(
                f"expected two nodes, but found {quoted(cells)}; "
                "if a node has a space, write the list with another delimiter",
                line,
            )
        extras = {str(column): cell for column, cell in enumerate(cells[2:], 3)}
        links.append(Item(line, {"source": cells[0], "target": cells[1]}, attributes or extras))
    if options.weight is None and {name for link in links for name in link.attributes} == {"3"}:
        usual_weight(["3"], [[link.attributes.get("3", "") for link in links]], unnamed=True)
        options = replace(options, weight="3")
    return _edges(document, [], links, options)


def read_neighbours(document: Document, options: Options) -> Edges:
    """Each row is a node and its neighbours, or a node and how many rows below hold one each."""
    rows = list(_rows(document))
    is_multiline = any(attributes is not None for *_, attributes in rows)
    nodes, links, source, owed = [], [], "", 0
    for line, cells, attributes in rows:
        if owed and len(cells) == 1:
            links.append(Item(line, {"source": source, "target": cells[0]}, attributes or {}))
            owed -= 1
        elif not is_multiline:
            nodes.append(source := cells[0].removesuffix(":"))
            links += [Item(line, {"source": source, "target": end}, {}) for end in cells[1:]]
        elif not owed and len(cells) == 2 and re.fullmatch(r"[0-9]{1,9}", cells[1]):
            nodes.append(source := cells[0])
            owed = int(cells[1])
        else:
            wanted = "a neighbour" if owed else "a node and the number of its neighbours"
            raise document.error(f"expected {wanted}, but found {quoted(cells)}", line)
    if owed:
        raise document.error(f"{quoted(source)} lacks {owed} neighbours; the file may be cut short")
    heads = set(nodes)
    for link in links:
        if (end := link.identity["target"]) not in heads:
            first, *more = re.split(r"[\s(:=]", end)
            if more and (first in heads or first.isdecimal() or end.endswith(":")):
                cause = "is not plainly a node; weights, and names with spaces, need an edge table"
                raise document.error(f"{quoted(end)} {cause}", link.place)
    edges = _edges(document, nodes, links, options)
    return edges.folded() if options.directed is False and not edges.unmatched().any() else edges


def _edges(document: Document, nodes: list[str], links: list[Item], options: Options) -> Edges:
    ends = {link.identity[end] for link in links for end in ("source", "target")}
    texts = ends.union(nodes)
    are_tuples = all(re.fullmatch(_TUPLE, text) for text in texts)
    labels: dict[str, Any] = {
        text: tuple(map(int, re.findall(_INTEGER, text))) if are_tuples else text for text in texts
    }
    for link in links:
        link.identity.update({end: labels[text] for end, text in link.identity.items()})
        link.identity["id"] = link.attributes.pop("id", None)
    alone = [labels[node] for node in nodes if node not in ends]
    return attributed_edges(document, [], links, options, alone=alone)


def _rows(document: Document) -> Iterator[tuple[int, list[str], dict[str, str] | None]]:
    """Each row's line, its cells, and the attributes that end it if there are any."""
    rows = [(n, text) for n, text in document.lines() if text and not text.startswith("#")]
    first = next((text for _, text in rows if re.search(r"[^:][\s,;|]", text)), "")
    bare = re.sub(rf"{_GROUP}|\{{.*", "", first)
    delimiter = next((mark for mark in "\t;,|" if mark in bare), r"\s")
    cell = re.compile(rf"(?:{_GROUP}|^\w+:|[^{delimiter}]+)")
    for line, text in rows:
        head, brace, rest = text.partition("{")
        head = re.sub(r"^(\w+:) *\[(.*)\]$", r"\1 \2", head) if head.endswith("]") else head
        cells = [found for match in cell.finditer(head) if (found := match[0].strip())]
        if not cells or (brace and not rest.endswith("}")):
            raise document.error(f"{quoted(text)} is not a whole row", line)
        pairs = _ATTRIBUTE.findall(rest)
        yield line, cells, {k[1:-1]: v.strip("'\"") for k, v in pairs} if brace else None
