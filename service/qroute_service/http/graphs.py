"""The operations that store, edit, list and delete graphs."""

from typing import Annotated, Any

from fastapi import FastAPI, Header, Request, Response
from pydantic import WithJsonSchema

from qroute import AsyncClient, Closure, Conflict, InvalidRequest, UnknownGraph, UnmatchedEntries
from qroute_service.documents import closure_document, graph_document, version_document
from qroute_service.http import bodies, parsing, schemas
from qroute_service.http.replies import problem, reply
from qroute_service.http.waits import unless_hung_up

IfMatch = Annotated[
    list[str] | None,
    WithJsonSchema({"type": "string"}),
    Header(description="ETags, with commas between, of which one must be current."),
]


def add_to(app: FastAPI, client: AsyncClient, description: schemas.Description) -> None:
    new_graph = description.body(bodies.NewGraph, or_form=bodies.FileFields)
    update = description.body(bodies.Update)

    @app.post("/v1/graphs", response_model=schemas.Hash, openapi_extra=new_graph)
    async def put_graph(request: Request, if_match: IfMatch = None) -> Response:
        """Store a graph, from JSON or from a file of any format that the CLI reads."""
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            upload = await parsing.uploaded_file(
                request, bodies.graph_file, bodies.FileFields, client.settings
            )
        else:
            upload = await parsing.json_body(request, bodies.new_graph, client.settings)
        dropped: list[Closure] = []
        unmatched: list[UnmatchedEntries] = []
        if if_match and upload.name and _tags(if_match) is None:
            try:
                await client.graph_info(upload.name)
            except UnknownGraph as error:
                return problem(Conflict(str(error)), 412)
        storing = client.put_graph(
            upload.graph,
            upload.name,
            goal=upload.goal,
            expected=_expected(if_match, upload.expected),
            keep_closures=upload.keep_closures,
            keep_learned=upload.keep_learned,
            on_dropped=dropped.extend,
            on_unmatched=unmatched.append,
        )
        try:
            graph_hash = await unless_hung_up(request, storing)
        except Conflict as error:
            return _conflict(error, if_match)
        notes = {"notes": [f"skipped {note}" for note in upload.notes]} if upload.notes else {}
        return _versioned(version_document(graph_hash, dropped, *unmatched) | notes)

    @app.get("/v1/graphs", response_model=schemas.Graphs)
    async def list_graphs() -> Response:
        """Every name, and every graph that was stored without one."""
        return reply({"graphs": list(map(graph_document, await client.graphs()))})

    @app.get("/v1/graphs/{ref:path}", response_model=schemas.GraphInfo)
    async def describe_graph(ref: str) -> Response:
        """Describe a graph, by hash or name. The `ETag` is its hash."""
        return _versioned(graph_document(await client.graph_info(ref)))

    @app.get("/v1/closures/{ref:path}", response_model=schemas.Closures)
    async def list_closures(ref: str) -> Response:
        """What is closed under a name, and why."""
        return reply({"closures": list(map(closure_document, await client.closures(ref)))})

    @app.patch("/v1/graphs/{ref:path}", response_model=schemas.Hash, openapi_extra=update)
    async def update_graph(ref: str, request: Request, if_match: IfMatch = None) -> Response:
        """Make a new version of a named graph, and move the name to it."""
        arguments = await parsing.json_body(request, bodies.update, client.settings)
        arguments["expected"] = _expected(if_match, arguments["expected"])
        try:
            graph_hash = await unless_hung_up(request, client.update(ref, **arguments))
        except Conflict as error:
            return _conflict(error, if_match)
        return _versioned(version_document(graph_hash))

    @app.delete("/v1/graphs/{ref:path}", status_code=204)
    async def delete_graph(ref: str, if_match: IfMatch = None) -> Response:
        """Delete a name; or, given a hash, the graph and every name that points at it."""
        try:
            await client.delete_graph(ref, expected=_expected(if_match, None))
        except Conflict as error:
            return _conflict(error, if_match)
        return Response(status_code=204)


def _tags(if_match: list[str] | None) -> list[str] | None:
    """The hashes that the headers list. A weak tag keeps its mark, and so matches nothing."""
    tags = [tag.strip().strip('"') for line in if_match or ["*"] for tag in line.split(",")]
    return None if "*" in tags else tags


def _expected(if_match: list[str] | None, in_body: str | None) -> list[str] | str | None:
    if _tags(if_match) and in_body is not None:
        raise InvalidRequest("give If-Match or expected, not both")
    return _tags(if_match) or in_body


def _conflict(error: Conflict, if_match: list[str] | None) -> Response:
    return problem(error, 412 if error.is_stale and _tags(if_match) else 409)


def _versioned(document: dict[str, Any]) -> Response:
    return reply(document, headers={"ETag": f'"{document["hash"]}"'})
