"""Draws graphs, and keeps what is dear to draw again. It is for one thread at a time."""

import contextlib
from collections.abc import Callable, Hashable
from typing import Any, Literal, NamedTuple

from qroute import Graph, InvalidRequest, LimitExceeded
from qroute.cache import Cache
from qroute.queries import Query, WithinAnswer
from qroute.settings import Settings
from qroute_service.drawing import layers
from qroute_service.drawing.gazetteer import Gazetteer
from qroute_service.drawing.outline import outline_id
from qroute_service.drawing.places import Place, Places
from qroute_service.drawing.plan import Plan
from qroute_service.drawing.tiles import Layer

LayerName = Literal["graph", "closures", "slowness"]
SUGGESTIONS = 8
ROOM = 4
"""Drawings may take this many times the client's cache, so that those of any graph in it fit."""


class _Key(NamedTuple):
    what: str
    of: Hashable

    def size(self, value: Any) -> int:
        size: int = value.nbytes
        return size


class Atlas:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._cache = settings, Cache(ROOM * settings.client_cache_bytes)

    def plan(self, graph: Graph) -> Plan:
        """Raises `LimitExceeded` or `InvalidRequest` for a graph that cannot be drawn."""
        self._settings.check("client_cache_bytes", graph.nbytes, "bytes in a graph to draw")
        key = _Key("plan", (graph.geometry or graph.topology).digest)
        return self._kept(key, lambda: Plan.of(graph))

    def layer(self, graph: Graph, name: LayerName) -> Layer:
        draw, version = {
            "graph": (layers.whole, outline_id(graph)),
            "closures": (layers.closures, graph.hash),
            "slowness": (layers.slow_edges, outline_id(graph)),
        }[name]
        return self._kept(_Key(name, version), lambda: draw(graph, self.plan(graph)))

    def reached(self, graph: Graph, query: Query, answer: WithinAnswer) -> Layer:
        key = _Key("within", query.compute_job_id(graph.hash, query.to_json()))
        return self._kept(key, lambda: layers.reached(graph, self.plan(graph), answer))

    def places(self, graph: Graph) -> Places:
        plan = None
        with contextlib.suppress(LimitExceeded, InvalidRequest):
            plan = self.plan(graph)
        return Places(graph, plan)

    def search(self, graph: Graph, typed: str) -> list[Place]:
        parts = filter(None, (graph.topology, graph.node_names, graph.streets))
        key = _Key("gazetteer", tuple(part.digest for part in parts))
        entries = self._kept(key, lambda: Gazetteer(graph)).find(typed, SUGGESTIONS)
        places = self.places(graph)
        found = [places.node(*entry) for entry in entries]
        if exact := places.spelt(typed):
            found = [exact, *(place for place in found if place != exact)]
        return found[:SUGGESTIONS]

    def _kept[T](self, key: _Key, make: Callable[[], T]) -> T:
        value: T | None = self._cache.get(key)
        if value is None:
            self._cache.put(key, value := make())
        return value
