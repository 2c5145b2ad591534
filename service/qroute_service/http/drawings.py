"""The operations that a map needs: tiles, and what is where."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypedDict

import anyio
from fastapi import FastAPI, Path, Query, Request, Response
from pydantic import BaseModel, Field

from qroute import AsyncClient, Graph
from qroute.graph.json_labels import JsonId, JsonLabel
from qroute.queries import WithinAnswer, WithinQuery
from qroute_service.documents import closure_document
from qroute_service.drawing import slowness
from qroute_service.drawing.atlas import Atlas, LayerName
from qroute_service.drawing.closures import ClosureLocation, locate_closures
from qroute_service.drawing.outline import MAX_ZOOM, Outline, outline
from qroute_service.drawing.places import Nearby, Place, Places
from qroute_service.drawing.tiles import Tile, TileDocument
from qroute_service.http import bodies, parsing, queries, schemas
from qroute_service.http.replies import reply
from qroute_service.http.waits import Wait, Waits

Zoom = Annotated[int, Path(ge=-8, le=MAX_ZOOM)]
Index = Annotated[int, Path(ge=-(2**30), le=2**30)]
Coordinate = Annotated[float, Query(ge=-1e150, le=1e150)]
Typed = Annotated[str, Query(max_length=2000)]


class Suggestions(TypedDict):
    places: list[Place]


class PlacedClosure(ClosureLocation):
    edge: tuple[JsonLabel, JsonLabel] | None
    edge_id: JsonId | None
    node: JsonLabel | None
    reasons: list[str]


class PlacedClosures(TypedDict):
    count: Annotated[int, Field(description="With those past the limit.")]
    closures: list[PlacedClosure]


class ReachedTile(TileDocument):
    nodes: Annotated[int, Field(description="How many are reached, in any tile.")]


def add_to(
    app: FastAPI,
    client: AsyncClient,
    waits: Waits,
    description: schemas.Description,
    job: type[BaseModel],
) -> None:
    atlas = Atlas(client.settings)
    # One thread draws, so that tiles share what the first one builds, and never crowd out routes.
    one_at_a_time = anyio.CapacityLimiter(1)

    async def drawn(ref: Graph | str, draw: Callable[[Graph], Any]) -> Response:
        graph = ref if isinstance(ref, Graph) else await client.get_graph(ref)
        return await anyio.to_thread.run_sync(lambda: reply(draw(graph)), limiter=one_at_a_time)

    @app.get("/v1/map/outline/{ref:path}", response_model=Outline)
    async def read_outline(ref: str) -> Response:
        """How a graph is drawn, and where it lies among its tiles."""
        return await drawn(
            ref, lambda graph: outline(graph, atlas.plan(graph), atlas.places(graph))
        )

    @app.get("/v1/map/tiles/{layer}/{z}/{x}/{y}/{ref:path}", response_model=TileDocument)
    async def read_tile(layer: LayerName, z: Zoom, x: Index, y: Index, ref: str) -> Response:
        """A square of a map. On the globe, tiles are numbered as OpenStreetMap's are."""
        return await drawn(ref, lambda graph: atlas.layer(graph, layer).tile(Tile(z, x, y)))

    @app.post(
        "/v1/map/within/{z}/{x}/{y}",
        response_model=ReachedTile,
        responses=schemas.or_pending(job),
        openapi_extra=description.query_body(WithinQuery),
    )
    async def within_tile(
        request: Request, z: Zoom, x: Index, y: Index, wait: Wait = 10
    ) -> Response:
        """A tile of what `within` reaches."""
        parse = functools.partial(bodies.query, WithinQuery)
        ref, asked = await parsing.json_body(request, parse, client.settings)
        graph = ref if isinstance(ref, Graph) else await client.get_graph(ref)
        query = asked.model_copy(update={"edges": graph.geometry is not None})
        answer = await queries.ask(client, waits, request, graph, query, wait)
        if isinstance(answer, Response):
            return answer
        if not isinstance(answer, WithinAnswer):
            answer.value()  # raises its error

        def draw(graph: Graph) -> dict[str, Any]:
            assert isinstance(answer, WithinAnswer)
            tile = atlas.reached(graph, query, answer).tile(Tile(z, x, y))
            return {**tile, "nodes": len(answer.costs)}

        return await drawn(graph, draw)

    @app.get("/v1/map/search/{ref:path}", response_model=Suggestions)
    async def search_places(ref: str, text: Typed) -> Response:
        """The nodes whose label, name or street has this text in it, the likeliest first."""
        return await drawn(ref, lambda graph: {"places": atlas.search(graph, text)})

    @app.get("/v1/map/place/{ref:path}", response_model=Place)
    async def find_place(ref: str, text: Typed) -> Response:
        """The node or point that this text means, as it would on the command line."""
        return await drawn(ref, lambda graph: atlas.places(graph).meant(text))

    @app.get("/v1/map/nearby/{ref:path}", response_model=Nearby)
    async def find_nearby(ref: str, x: Coordinate, y: Coordinate) -> Response:
        """The node and the edge that are drawn nearest to a position."""
        return await drawn(ref, lambda graph: Places(graph, atlas.plan(graph)).near(x, y))

    @app.get("/v1/map/closures/{ref:path}", response_model=PlacedClosures)
    async def place_closures(
        ref: str, limit: Annotated[int, Query(ge=0, le=1000)] = 200
    ) -> Response:
        """What is closed and why, with its street or name, and its position."""
        closures = await client.closures(ref)

        def draw(graph: Graph) -> dict[str, Any]:
            listed = closures[:limit]
            locations = locate_closures(graph, atlas.places(graph), listed)
            rows = [
                closure_document(closure) | location
                for closure, location in zip(listed, locations, strict=True)
            ]
            return {"count": len(closures), "closures": rows}

        return await drawn(ref, draw)

    @app.get("/v1/map/slowness/{ref:path}", response_model=slowness.SlownessDocument)
    async def list_slow_streets(ref: str) -> Response:
        """The streets on which trips lost most, against the given weight as scaled to all trips."""
        return await drawn(ref, lambda graph: slowness.slowest(graph, atlas.places(graph)))
