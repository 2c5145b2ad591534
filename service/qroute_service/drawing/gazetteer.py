"""Finds nodes by a part of their label, their name or their street's, as one types."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qroute import Graph
from qroute.graph.shapes import offsets

_ACCENTS = re.compile("[\u0300-\u036f]")


class Entry(NamedTuple):
    node: int
    street: str | None
    """If it was found by that."""


class Gazetteer:
    """All names are lines of one text, which is searched far sooner than a list of them."""

    def __init__(self, graph: Graph) -> None:
        labels = graph.labels if "string" in graph.labels.kinds else ()
        named = [
            (name, Entry(node, None))
            for names in (graph.names or (), labels)
            for node, name in enumerate(names)
            if isinstance(name, str)
        ]
        named += [(entry.street, entry) for entry in _streets(graph) if entry.street]
        lines = ["\n" + _folded(name) for name, _ in named]
        self._entries = [entry for _, entry in named]
        self._text, self._first = "".join(lines) + "\n", offsets(list(map(len, lines)))
        self.nbytes = 2 * len(self._text) + 120 * len(named)

    def find(self, typed: str, most: int) -> list[Entry]:
        """The whole name first, then its beginning, a word's, and any part."""
        if not (part := _folded(typed)):
            return []
        found: dict[Entry, None] = {}
        for pattern in (f"\n{part}\n", f"\n{part}", f" {part}", part):
            for match in itertools.islice(re.finditer(re.escape(pattern), self._text), 4 * most):
                found[self._entries[self._first.searchsorted(match.start(), "right") - 1]] = None
            if len(found) >= most:
                break
        return list(found)[:most]


def _streets(graph: Graph) -> Iterator[Entry]:
    """For each street, the beginning of its middle edge."""
    if graph.streets:
        distinct, codes = graph.streets.texts
        first = offsets(np.bincount(codes))
        edges = codes.argsort(kind="stable")[(first[1:-1] + first[2:]) // 2]
        yield from map(Entry, graph.topology.sources[edges].tolist(), distinct[1:], strict=True)


def _folded(text: str) -> str:
    return " ".join(_ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).split())
