"""Matrix Market files. Nodes are numbered from 1, as the file numbers its rows."""

import re
from dataclasses import replace

import numpy as np

from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges, check_declared
from qroute.formats.parsing.options import Options
from qroute.formats.parsing.records import read_records

_BANNER = re.compile(
    r"\s*%+MatrixMarket\s+matrix\s+(coordinate|array)\s+"
    r"(real|double|integer|unsigned-integer|pattern)\s+(general|symmetric)\s*(?:%.*\s*)*+",
    re.IGNORECASE,
)
_SIZE = re.compile(r"(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+(\d{1,18}))?[ \t]*$", re.MULTILINE)


def read(document: Document, options: Options) -> Edges:
    if not (banner := _BANNER.match(document.text)):
        raise document.error(
            "expected '%%MatrixMarket matrix', then 'coordinate' or 'array', then 'real', "
            "'integer', 'unsigned-integer' or 'pattern', then 'general' or 'symmetric'",
            1,
        )
    layout, field, symmetry = map(str.lower, banner.groups())
    size = _SIZE.match(document.text, banner.end())
    line = document.line_at(banner.end())
    if not size or bool(size[3]) != (layout == "coordinate"):
        raise document.error("expected the size of the matrix", line)
    count, symmetric = int(size[1]), symmetry == "symmetric"
    if count != int(size[2]):
        raise document.error(f"an adjacency matrix is square, not {size[1]} by {size[2]}", line)

    if layout == "array":
        # Values are listed column by column, and a zero is no edge.
        lines, *values = read_records(document, line, "VALUE", "%")
        expected = count * (count + 1) // 2 if symmetric else count * count
        check_declared(document, line, count, expected, len(lines))
        ends = np.triu_indices(count) if symmetric else np.divmod(np.arange(expected), count)
        filled = np.flatnonzero(values[0])
        lines, columns, rows, *values = (a[filled] for a in (lines, *np.add(ends, 1), *values))
    else:
        form = "ROW COLUMN" + " VALUE" * (field != "pattern")
        lines, rows, columns, *values = read_records(document, line, form, "%")
        check_declared(document, line, count, int(size[3]), len(lines))

    edges = Edges.between(document, rows, columns, lines.item, nodes=np.arange(1, count + 1))
    if not values:
        options.named_weights([])
    elif options.keeps_weights:
        edges = edges.weighted("matrix entries", values[0])
    if symmetric:
        return edges.mirrored() if options.directed else replace(edges, directed=False)
    return edges.folded() if options.directed is False else replace(edges, directed=True)
