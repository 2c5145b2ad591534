"""Graphs in memory, held part by part so that their versions share what an edit left."""

from typing import NamedTuple

from qroute.cache import Cache
from qroute.graph import Graph
from qroute.graph.parts import Part


class PartKey(NamedTuple):
    digest: str

    def size(self, part: Part) -> int:
        return part.nbytes


class _GraphKey(NamedTuple):
    graph_hash: str

    def size(self, graph: Graph) -> int:
        return 200 * len(graph.parts)


def remember(cache: Cache, graph: Graph) -> None:
    keys = [PartKey(part.digest) for part in graph.parts]
    parts = [cache.get(key) or part for key, part in zip(keys, graph.parts, strict=True)]
    for key, part in zip(keys, parts, strict=True):
        cache.put(key, part)
    cache.put(_GraphKey(graph.hash), Graph.from_parts(parts, graph.hash), holds=keys)


def recall(cache: Cache, graph_hash: str) -> Graph | None:
    return cache.get(_GraphKey(graph_hash))
