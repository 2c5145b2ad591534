"""METIS graphs: a line of counts, then a line of neighbours for each node, numbered from 1."""

import re
from dataclasses import replace

import numpy as np

from qroute.errors import InvalidGraph, quoted
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges, check_declared
from qroute.formats.parsing.options import Options

# Nodes, edges, and flags for node sizes, node weights and edge weights; then weights for a node.
_HEADER = (
    r"(?:\s|%.*)*+(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+([01]{1,3})(?:[ \t]+(\d{1,3}))?)?[ \t\r]*\n"
)


def is_metis(document: Document) -> bool:
    """Whether all of it is sound as METIS. No list of edges is so by chance."""
    header = re.match(_HEADER, document.opening)
    if not header or not -1 <= document.utf8.count(b"\n") - int(header[1]) <= 1000:
        return False
    try:
        return not read(document, Options()).loops.any() and int(header[2]) > 0
    except InvalidGraph:
        return False


def read(document: Document, options: Options) -> Edges:
    if not (header := re.match(_HEADER, document.text)):
        raise document.error("a METIS file begins with the counts of its nodes and edges")
    count, first = int(header[1]), document.line_at(header.end() - 1)
    has_size, has_weights, is_weighted = (flag == "1" for flag in (header[3] or "").zfill(3))
    skipped, step = has_size + has_weights * int(header[4] or 1), 1 + is_weighted

    rows = [(n, text) for n, text in document.lines() if n > first and not text.startswith("%")]
    while len(rows) > count and not rows[-1][1]:
        rows.pop()
    if len(rows) > count:
        raise document.error(f"{count:,} nodes are declared, but more are listed", rows[count][0])
    for line, text in rows:
        if not re.fullmatch(r"(?:[0-9]{1,15}(?:\.[0-9]+)?(?:[ \t]+|$))*+", text):
            raise document.error(f"expected numbers, but found {quoted(text)}", line)
    lengths = np.array([len(text.split()) for _, text in rows], int)
    if len(odd := np.flatnonzero((lengths < skipped) | ((lengths - skipped) % step > 0))):
        raise document.error("the row lacks a weight that line 1 promises", rows[odd[0]][0])

    values = np.fromstring(" ".join(text for _, text in rows).strip(), float, sep=" ")
    values = values[
        np.arange(len(values)) >= np.repeat(lengths.cumsum() - lengths + skipped, lengths)
    ]
    sources = np.repeat(np.arange(1, len(rows) + 1), (lengths - skipped) // step)
    check_declared(document, first, count, int(header[2]), len(sources) // 2)
    if len(odd := np.flatnonzero(values[::step] % 1)):
        raise document.error("a neighbour is not a whole number", rows[sources[odd[0]] - 1][0])
    targets, nodes = values[::step].astype(int), np.arange(1, count + 1)
    edges = Edges.between(
        document, sources, targets, lambda edge: rows[sources[edge] - 1][0], nodes=nodes
    )
    if not is_weighted:
        options.named_weights([])
    elif options.keeps_weights:
        edges = edges.weighted("edge weights", values[1::2])
    if (unmatched := edges.unmatched()).any():
        raise edges.error(int(unmatched.argmax()), "opposite", "missing, or has another weight")
    return replace(edges, directed=True) if options.directed else edges.folded()
