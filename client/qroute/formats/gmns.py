"""The tables that lie beside a link table of the General Modeling Network Specification."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qroute.errors import InvalidGraph
from qroute.formats.parsing.archives import check_expansion
from qroute.formats.parsing.delimited import read_delimited
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.fields import Field, edge_ids, streets_in
from qroute.formats.parsing.node_table import positions_of, with_nodes
from qroute.graph.adapters.drawings import shapes_of
from qroute.graph.drawing import Drawing
from qroute.graph.names import Texts
from qroute.graph.shapes import Shapes
from qroute.graph.weight_fields import heading

ENDS = ["from_node_id", "to_node_id"]

_LINK_TABLE = re.compile(r"(.*)link(s?\.csv)", re.I)


def with_tables_beside(edges: Edges, fields: Sequence[Field]) -> Edges:
    """The edges with ids, positions, shapes and names, if they are a `link.csv` by a `node.csv`.

    The links are of use alone, so a faulty table beside them is skipped with a note.
    """
    try:
        if (nodes := _table(edges.document, "node", "node_id", "x_coord", "y_coord")) is None:
            return edges
        config = _table(edges.document, "config") or {}
        drawing = Drawing(
            positions_of(nodes["x_coord"], nodes["y_coord"]),
            names=Texts.of(nodes["name"]) if "name" in nodes else None,
            shapes=_shapes(edges, fields),
            streets=streets_in(fields),
        )
        has_movements = _beside(edges.document, "movement")
    except InvalidGraph as error:
        return replace(edges, notes=(f"the tables beside the links: {error}",))
    ids = edge_ids([_whole(field) for field in fields], ("link_id",))
    notes = ("the table of movements, so every turn is allowed",) if has_movements else ()
    edges = replace(edges, ids=edges.ids if ids is None else ids, notes=notes)
    return with_nodes(
        edges, nodes["node_id"], drawing, next(iter(config.get("crs", ())), "") or None
    )


def _whole(field: Field) -> Field:
    """pandas writes 7 as 7.0, in a column that has an empty cell."""
    return field._replace(texts=lambda: [text.removesuffix(".0") for text in field.texts()])


def _beside(links: Document, kind: str) -> Document | None:
    if not (name := _LINK_TABLE.fullmatch(links.file_name)):
        return None
    return links.beside(name[1] + kind + name[2]) or links.beside(f"{name[1]}{kind}.csv")


def _table(links: Document, kind: str, *required: str) -> dict[str, list[str]] | None:
    """The columns of the table of this kind, by heading."""
    if (document := _beside(links, kind)) is None:
        return None
    sheet = read_delimited(document).without_titles()
    for row, (_, cells) in enumerate(sheet.head):
        if set(required) <= set(headings := list(map(heading, cells))):
            return {name: sheet[row + 1 :].texts(i) for i, name in enumerate(headings)}
    if required:
        raise document.error(f"it needs the columns {', '.join(required)}")
    return None


def _shapes(edges: Edges, fields: Sequence[Field]) -> Shapes:
    """Each link's own geometry, or else the one that it names in `geometry.csv`."""
    by_heading, count = {heading(field.name): field for field in fields}, len(edges.sources)
    texts, keys, flags = (
        _whole(by_heading[name]).texts() if name in by_heading else [""] * count
        for name in ("geometry", "geometry_id", "dir_flag")
    )
    if any(keys) and (table := _table(edges.document, "geometry", "geometry_id", "geometry")):
        shared = dict(zip(table["geometry_id"], table["geometry"], strict=True))
        texts = [text or shared.get(key, "") for text, key in zip(texts, keys, strict=True)]
        own_size = len(edges.document.data) + sum(map(len, shared.values()))
        check_expansion(sum(map(len, texts)), own_size, "table of shapes", "simplify its lines")
    return shapes_of(texts).take(np.arange(count), np.array([flag == "-1" for flag in flags]))
