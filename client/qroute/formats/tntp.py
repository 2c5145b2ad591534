"""The `_net.tntp` and `_node.tntp` files of Transportation Networks for Research."""

import itertools
import math
import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from qroute.errors import InvalidGraph, LimitExceeded, quoted
from qroute.formats.parsing.cells import Row
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges, check_declared
from qroute.formats.parsing.fields import Field, edge_ids
from qroute.formats.parsing.header import named_ends
from qroute.formats.parsing.node_table import positions_of, with_nodes
from qroute.formats.parsing.options import Options
from qroute.graph.drawing import Drawing
from qroute.graph.weight_fields import heading
from qroute.graph.weights import title

_TIME, _LENGTH = "free_flow_time", "length"
_COLUMNS = ["from", "to", "capacity", _LENGTH, _TIME, "b", "power", "speed", "toll", "link_type"]
_SPELLINGS = {"init_node": "from", "init": "from", "term_node": "to", "term": "to"}
_SPELLINGS |= dict.fromkeys(("fft", "fftt", "ftime", "fftime", "freeflow_time"), _TIME)
_PHRASES = re.compile(r"\b(init|term|from|to) node|free flow time|speed limit|link (type|id)", re.I)
_METADATA = re.compile(r"<([^<>]*)>(.*)")
_NODE = re.compile(r"\d{1,18}", re.ASCII)
_ALWAYS_BANNED, _MAX_BANS_A_LINK = 1_000_000, 16


class _File(NamedTuple):
    metadata: dict[str, Row]
    comments: list[str]
    """Those above the first row, of which one may name the columns."""
    rows: list[Row]


def read(document: Document, options: Options) -> Edges:
    file = _parse(document)
    if "TOTAL OD FLOW" in file.metadata or not file.metadata:
        raise document.error("this is not a TNTP network; give the file named _net.tntp")
    document.limits.check_size(edges=len(file.rows))
    if (declared := _count(document, file, "NUMBER OF LINKS")) > len(file.rows):
        check_declared(document, file.metadata["NUMBER OF LINKS"].line, 0, declared, len(file.rows))
    if not file.rows:
        raise document.error("the file has no links; it may be cut short")

    rows, names = file.rows, _names(file)
    ends = named_ends(names) or (0, 1)
    for row in rows:
        if len(row.cells) != len(names) or len(names) < 2:
            cause = f"expected a link of {max(len(names), 2)} values, but found {quoted(row.cells)}"
            raise document.error(
                cause + "; the file may be cut short" * (row is rows[-1]), row.line
            )
        for end in ends:
            if not _NODE.fullmatch(row.cells[end]):
                raise document.error(f"{quoted(row.cells[end])} is not a node's number", row.line)
    sources, targets = (np.array([int(row.cells[end]) for row in rows]) for end in ends)
    edges = Edges.between(document, sources, targets, lambda edge: rows[edge].line)

    def cells(column: int) -> list[str]:
        return [row.cells[column] for row in rows]

    fields = [Field(n, f"column {quoted(n)}", (), partial(cells, i)) for i, n in enumerate(names)]
    usual = {name: names.index(name) for name in (_TIME, _LENGTH) if name in names}
    if options.weight is None and not usual:
        raise document.error(f"no column is {_TIME} or {_LENGTH}; name one with --weight (weight=)")
    for name, column in (usual if options.weight is None else options.named_weights(names)).items():
        field = fields[column]
        edges = edges.weighted(field.origin, field.numbers(edges, title(name)), name)

    links = list(zip(sources.tolist(), targets.tolist(), strict=True))
    links += [(v, u) for u, v in links] if options.directed is False else []
    bans = _zone_bans(links, _count(document, file, "FIRST THRU NODE"))
    ids = edge_ids(fields, ("link_id", "id"))
    return _with_positions(replace(edges, directed=True, ids=ids, turns=bans))


def _parse(document: Document) -> _File:
    file = _File({}, [], [])
    for line, text in document.lines():
        if text.startswith("~"):
            if not file.rows:
                file.comments.append(text.strip("~; \t"))
        elif entry := _METADATA.match(text):
            file.metadata[" ".join(entry[1].upper().split())] = Row(line, entry[2].split())
        elif cells := text.partition("~")[0].replace(";", " ").split():
            file.rows.append(Row(line, cells))
    return file


def _count(document: Document, file: _File, key: str) -> int:
    """A number in the metadata, or 0 if it is not given."""
    if (row := file.metadata.get(key)) is None:
        return 0
    if not re.fullmatch(r"-?\d{1,18}", text := row.cell(0).rstrip(";")):
        raise document.error(f"<{key}> is {quoted(text)}, not a whole number", row.line)
    return int(text)


def _names(file: _File) -> list[str]:
    """The columns as a comment names them, without their units; or else in their usual order."""
    width, names = len(file.rows[0].cells), _COLUMNS
    for comment, gap in itertools.product(file.comments, (r"\s+", r"\t\s*|\s\s+")):
        text = _PHRASES.sub(lambda words: heading(words[0]), re.sub(r" ?\([^()]*\)", "", comment))
        said = [_SPELLINGS.get(name, name) for name in map(heading, re.split(gap, text.strip()))]
        ends = named_ends(said)
        if ends and abs(ends[0] - ends[1]) == 1 and (len(said) == width or _LENGTH in said):
            names = said
    return [*names, *map(str, range(len(names) + 1, width + 1))][:width]


def _zone_bans(links: list[tuple[int, int]], first_through: int) -> dict[tuple[int, ...], float]:
    """A ban on every way through a node that is numbered below `first_through`."""
    before, after = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for source, target in links:
        if target < first_through:
            before[target].add(source)
        if source < first_through:
            after[source].add(target)
    count = sum(len(sources) * len(after[zone]) for zone, sources in before.items())
    # Otherwise a small file could claim gigabytes.
    if count > _ALWAYS_BANNED + _MAX_BANS_A_LINK * len(links):
        raise LimitExceeded(
            f"the zones have {count:,} ways through them, far too many to ban for "
            f"{len(links):,} links; check <FIRST THRU NODE>"
        )
    return {(u, zone, v): math.inf for zone in before for u in before[zone] for v in after[zone]}


def _with_positions(edges: Edges) -> Edges:
    if not (name := re.fullmatch(r"(.*)net(?:work)?(.*)", edges.document.file_name, re.I)):
        return edges
    try:
        beside = (edges.document.beside(name[1] + kind + name[2]) for kind in ("node", "nodes"))
        if (document := next(filter(None, beside), None)) is None:
            return edges
        rows = [row for row in _parse(document).rows if _NODE.fullmatch(row.cell(0))]
    except InvalidGraph as error:
        return replace(edges, notes=(f"the positions: {error}",))
    ids, xs, ys = ([row.cell(column) for row in rows] for column in range(3))
    return with_nodes(edges, ids, Drawing(positions_of(xs, ys)))
