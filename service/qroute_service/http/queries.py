"""An operation for each kind of query."""

import functools
from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, TypeAdapter, ValidationError

from qroute import AsyncClient, Graph, InvalidRequest, WaitTimeout
from qroute.queries import KINDS, Answer, Query, WithinQuery
from qroute.queries.registry import QueryKind
from qroute.routes.geojson import build_no_positions_error
from qroute_service.http import bodies, parsing, schemas
from qroute_service.http.accept import accept_of
from qroute_service.http.answers import WITH_SHAPES, answer_reply, not_acceptable
from qroute_service.http.jobs import describe
from qroute_service.http.replies import RETRY_AFTER, reply
from qroute_service.http.request_log import asker_of
from qroute_service.http.waits import Wait, Waits

_WAIT: TypeAdapter[float] = TypeAdapter(Wait)


type Handler = Callable[..., Awaitable[Response]]


def add_to(
    app: FastAPI,
    client: AsyncClient,
    waits: Waits,
    description: schemas.Description,
    job: type[BaseModel],
) -> dict[str, Handler]:
    """Returns the handlers by path, for `call`."""
    handlers = {}
    for kind in KINDS.values():
        path = f"/v1/{kind.path}"
        handlers[path] = _handler(client, waits, kind)
        or_geojson = schemas.OR_GEOJSON if kind.answer in WITH_SHAPES else {}
        app.post(
            path,
            name=kind.path,
            description=kind.query.__doc__,
            response_model=schemas.document_of(kind),
            responses=schemas.or_pending(job) | or_geojson,
            openapi_extra=description.query_body(kind.query) | schemas.CALLER_HEADERS,
        )(handlers[path])
    return handlers


def call(handler: Handler, request: Request) -> Awaitable[Response]:
    """As FastAPI would, whose routing and injection take longer than a cached route."""
    given = request.query_params.get("wait") if request.scope["query_string"] else None
    try:
        return handler(request) if given is None else handler(request, _WAIT.validate_python(given))
    except ValidationError as error:
        raise InvalidRequest(f"wait: {error.errors()[0]['msg']}") from None


def _handler(client: AsyncClient, waits: Waits, kind: QueryKind) -> Handler:
    parse = functools.partial(bodies.query, kind.query)

    async def handle(request: Request, wait: Wait = 10) -> Response:
        graph, query = await parsing.json_body(request, parse, client.settings)
        accept = accept_of(request)
        if not accept.takes_json and kind.answer not in WITH_SHAPES:
            return not_acceptable(InvalidRequest(f"the answer of {kind.path} has no shape"))
        if accept.prefers_geojson and isinstance(query, WithinQuery):
            if await _has_positions(client, graph):
                query = query.model_copy(update={"edges": True})
            elif not accept.takes_json:
                return not_acceptable(build_no_positions_error())
        answer = await ask(client, waits, request, graph, query, wait)
        return answer if isinstance(answer, Response) else await answer_reply(answer, accept)

    return handle


async def ask(
    client: AsyncClient,
    waits: Waits,
    request: Request,
    graph: Graph | str,
    query: Query,
    wait: float,
) -> Answer | Response:
    """The answer; or, if that takes longer than the wait, the reply that names its job."""
    try:
        return await awaited(client, waits, request, graph, query, wait)
    except WaitTimeout as pending:
        document = await describe(await client.job(pending.job_id))
        return reply(document, 202, {"Location": f"/v1/jobs/{pending.job_id}", **RETRY_AFTER})


def awaited(
    client: AsyncClient,
    waits: Waits,
    request: Request,
    graph: Graph | str,
    query: Query,
    wait: float,
) -> Awaitable[Answer]:
    """Ask in the name of the request's caller. Raises `WaitTimeout`."""
    caller, priority = asker_of(request.scope)
    return waits.run(
        request,
        lambda on_job: client.ask(
            graph, query, caller=caller, priority=priority, timeout=wait, on_job=on_job
        ),
    )


async def _has_positions(client: AsyncClient, graph: Graph | str) -> bool:
    if isinstance(graph, Graph):
        return graph.geometry is not None
    return (await client.graph_info(graph)).has_positions
