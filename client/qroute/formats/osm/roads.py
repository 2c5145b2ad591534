"""Picks the ways that a traveller can use out of a file."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.errors import LimitExceeded
from qroute.formats.osm import opl
from qroute.formats.osm.passage import Passage, passage, telling_keys
from qroute.formats.osm.profiles import Profile
from qroute.graph.labels import Indices
from qroute.graph.names import Texts
from qroute.graph.points import Coordinates
from qroute.graph.shapes import offsets, ranges
from qroute.settings import Limits

_MAX_POINTS_AN_EDGE = 100
_ALWAYS_READ = 100_000
_NAME, _REF = re.compile(rb",name=([^,]+)"), re.compile(rb",ref=([^,]+)")
_PLACED = re.compile(rb"(n-?\d+)(x[-\d.]+)(y[-\d.]+)")


class Roads(NamedTuple):
    """In the order of their ids."""

    ids: NDArray[np.int64]
    first: NDArray[np.int64]
    nodes: NDArray[np.int64]
    """Road i runs through the ids `nodes[first[i] : first[i + 1]]`."""
    kinds: Indices
    """Places in `passages`."""
    passages: list[Passage]
    streets: Texts
    placed: list[tuple[NDArray[np.int64], Coordinates]]
    """Nodes whose positions the ways give themselves, as in Overpass's `out geom`."""
    all_ids: NDArray[np.int64]
    """Of every way in the file, whether it is a road or not."""
    conditional: int
    """How many ways have tags for certain times, closed ways included."""
    reversible: int


class _Meanings:
    """Numbers the passages and names of ways. Tags that mean the same are judged once."""

    def __init__(self, profile: Profile) -> None:
        keys = "|".join(map(re.escape, telling_keys(profile)))
        self._profile, self._telling = profile, re.compile(f",(?:{keys})[:=][^,]*".encode())
        self._kinds = {b"": 0}
        self.passages = [Passage()]
        self.is_open = [False]
        self.names = {b"": 0}
        """Still escaped."""

    def of(self, text: bytes) -> tuple[int, int]:
        # In a city nearly every way's tags differ, so they are not decoded until they must be.
        if b"highway=" not in text and b"route=" not in text:
            return 0, 0
        tags = b"," + text[1:]
        telling = b"".join(self._telling.findall(tags))
        kind = self._kinds.setdefault(telling, len(self.passages))
        if kind == len(self.passages):
            self.passages.append(passage(opl.tags_of(telling), self._profile))
            self.is_open.append(any(self.passages[kind].access))
        name = self.is_open[kind] and (_NAME.search(tags) or _REF.search(tags))
        return kind, self.names.setdefault(name[1], len(self.names)) if name else 0


def read_roads(path: Path, profile: Profile, limits: Limits) -> Roads:
    """Of a way that is listed more than once, the newest version counts."""
    meanings = _Meanings(profile)
    rows, nodes, placed = [np.empty((5, 0), np.int64)], [np.empty(0, np.int64)], []
    points = 0
    for block in opl.blocks(path, b"w"):
        meaning = {text: meanings.of(text) for text in dict.fromkeys(block.tags)}
        kinds, names = np.array([meaning[text] for text in block.tags]).T
        kinds[block.is_deleted] = 0
        used = np.flatnonzero(np.take(meanings.is_open, kinds))
        lists = [block.rest[0][at] for at in used.tolist()]
        counts = np.zeros(len(kinds), np.int64)
        counts[used] = [text.count(b"n") for text in lists]
        _check_points(points := points + int(counts.sum()), limits)
        text = b" ".join(lists)
        if text.count(b"xy") < counts.sum():
            ids, *axes = map(list, zip(*_PLACED.findall(text), strict=True))
            placed.append((opl.integers(ids), np.column_stack([opl.degrees(a) for a in axes])))
            text = _PLACED.sub(rb"\1", text)
        nodes.append(opl.integers([text]))
        # Overpass may list a way again without its tags, and that copy must lose.
        ranks = 2 * block.versions + ((kinds > 0) | block.is_deleted)
        rows.append(np.stack([block.ids, ranks, kinds, names, counts]))

    way_ids, ranks, kinds, names, counts = np.concatenate(rows, axis=1)
    ways = opl.newest(way_ids, ranks)
    roads = ways[counts[ways] > 0]
    tally = np.bincount(kinds[ways], minlength=len(meanings.passages))
    return Roads(
        way_ids[roads],
        offsets(counts[roads]),
        np.concatenate(nodes)[ranges(offsets(counts)[roads], counts[roads])],
        kinds[roads],
        meanings.passages,
        Texts.of([opl.unescaped(name) for name in meanings.names]).take(names[roads]),
        placed,
        way_ids[ways],
        int(tally[[each.is_conditional for each in meanings.passages]].sum()),
        int(tally[[each.is_reversible for each in meanings.passages]].sum()),
    )


def _check_points(count: int, limits: Limits) -> None:
    if count > _ALWAYS_READ + _MAX_POINTS_AN_EDGE * limits.max_edges:
        raise LimitExceeded(
            f"the roads have too many points for the limit of {limits.max_edges:,} edges "
            "(QROUTE_MAX_EDGES)"
        )
