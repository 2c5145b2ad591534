"""Nodes and edges that carry named attributes, as in GraphML, GML and node-link JSON."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from qroute.errors import quoted
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.fields import Field, described
from qroute.formats.parsing.nodes import typed
from qroute.formats.parsing.options import Options
from qroute.graph.adapters import attribute_drawing
from qroute.graph.weight_fields import sampled


class Item(NamedTuple):
    """A node or an edge."""

    place: int | str
    identity: dict[str, Any]
    """Its `id`, and an edge's `source` and `target`."""
    attributes: dict[str, Any]


def attributed_edges(
    document: Document,
    nodes: Sequence[Item],
    links: Sequence[Item],
    options: Options,
    *,
    directed: bool | None = None,
    textual: bool = True,
    alone: Sequence[Any] = (),
    crs: Any = None,
) -> Edges:
    """The edges with what their attributes say, and their drawing, whose system is `crs`.

    Labels and ids that are `textual` become integers if they all are written as such.
    """
    document.limits.check_size(nodes=len(nodes), edges=len(links))
    if not nodes and not links and not alone:
        raise document.error("the file has no nodes and no edges")

    def required(items: Sequence[Item], kind: str, key: str) -> list[Any]:
        for item in items:
            if item.identity.get(key) in (None, ""):
                raise document.error(f"the {kind} has no {key}", item.place)
        return [item.identity[key] for item in items]

    edges = Edges.between(
        document,
        required(links, "edge", "source"),
        required(links, "edge", "target"),
        lambda edge: links[edge].place,
        nodes=required(nodes, "node", "id") or None,
        alone=alone,
        textual=textual,
        exact=options.exact_labels,
    )
    ids = [link.identity.get("id") for link in links]
    attributes = [node.attributes for node in nodes], [link.attributes for link in links]
    drawing, notes = attribute_drawing(*attributes, edges.sources, edges.targets, crs)
    edges = replace(
        edges,
        directed=directed,
        ids=np.fromiter(typed(ids) if textual else ids, object, len(ids)),
        drawing=drawing if nodes else edges.drawing,
        notes=notes,
    )

    samples = sampled(link.attributes for link in links)

    def field(name: str) -> Field:
        def texts() -> list[str]:
            values = (link.attributes.get(name) for link in links)
            return ["" if value is None else str(value) for value in values]

        return Field(name, f"attribute {quoted(name)}", samples[name], texts)

    return described(edges, [field(name) for name in samples], options)
