"""The operations that offer the built-in examples."""

import anyio
from fastapi import FastAPI, Response
from pydantic import BaseModel, Field

from qroute import AsyncClient, UnknownGraph
from qroute.errors import listing, quoted
from qroute_service.documents import version_document
from qroute_service.examples import EXAMPLES, Example, simulated_trips
from qroute_service.http import schemas
from qroute_service.http.replies import reply


class ExampleInfo(BaseModel):
    name: str
    title: str
    summary: str
    stops: list[str] = Field(description="Of a route to begin with.")


class Examples(BaseModel):
    examples: list[ExampleInfo]


def add_to(app: FastAPI, client: AsyncClient) -> None:
    @app.get("/v1/examples", response_model=Examples)
    async def list_examples() -> Response:
        """Made-up graphs to try things on."""
        shown = ExampleInfo.model_fields
        return reply({"examples": [{f: getattr(each, f) for f in shown} for each in EXAMPLES]})

    @app.post("/v1/examples/{name}", response_model=schemas.Hash)
    async def put_example(name: str) -> Response:
        """Store an example under its name. A graph that has that name stays as it is."""
        example = _named(name)
        try:
            graph_hash = (await client.graph_info(name)).hash
        except UnknownGraph:
            graph_hash = await client.put_graph(example.build().graph, name)
        return reply(version_document(graph_hash))

    @app.get(
        "/v1/examples/{name}/trips", response_class=Response, responses=schemas.text("text/csv")
    )
    async def simulate_trips(name: str) -> Response:
        """Simulated trips on an example, of which a part is slower than its weights say."""
        text = await anyio.to_thread.run_sync(simulated_trips, _named(name).build())
        return Response(text, media_type="text/csv")


def _named(name: str) -> Example:
    for example in EXAMPLES:
        if example.name == name:
            return example
    names = listing(example.name for example in EXAMPLES)
    raise UnknownGraph(f"there is no example {quoted(name)}; there is {names}")
