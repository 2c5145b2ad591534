"""Assembles the gateway's operations, and turns every error into a problem."""

import contextlib
import functools
from collections.abc import AsyncIterator

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

import qroute
from qroute import AsyncClient, QRouteError
from qroute.queries import KINDS
from qroute_service import web
from qroute_service.http import (
    backups,
    drawings,
    examples,
    graphs,
    jobs,
    osrm,
    probes,
    queries,
    schemas,
    trips,
)
from qroute_service.http.replies import crashed, problem, refusal
from qroute_service.http.waits import Waits


def create_app(client: AsyncClient, waits: Waits) -> ASGIApp:
    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with client:
            yield

    app = FastAPI(
        title="qroute",
        version=qroute.__version__,
        lifespan=lifespan,
        responses=schemas.PROBLEMS,
        docs_url=None,  # these two pages would load scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    description, job = schemas.Description(), schemas.job(KINDS.values())
    handlers = queries.add_to(app, client, waits, description, job)
    jobs.add_to(app, client, waits, job)
    graphs.add_to(app, client, description)
    backups.add_to(app, client)
    trips.add_to(app, client, waits, description)
    drawings.add_to(app, client, waits, description, job)
    examples.add_to(app, client)
    probes.add_to(app, client)
    web.add_to(app, client.settings.base_map)
    for error in (QRouteError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(error, _on_error)
    app.openapi = functools.cache(lambda: description.document(app))  # type: ignore[method-assign]

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if osrm.serves(scope):
            await osrm.serve(client, waits, scope, receive, send)
            return
        if scope.get("method") != "POST" or not (handler := handlers.get(scope["path"])):
            await app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await queries.call(handler, request)
        except (QRouteError, ClientDisconnect) as error:
            response = await _on_error(request, error)
        await response(scope, receive, send)

    return serve


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        error = qroute.InvalidRequest("; ".join(faults))
    if isinstance(error, QRouteError):
        return problem(error)
    if isinstance(error, HTTPException):
        headers = _allowed(request) if error.status_code == 405 else None
        return refusal(error.status_code, error.detail, headers or error.headers)
    if isinstance(error, ClientDisconnect):
        return refusal(400, "the caller closed the connection")
    return crashed()


def _allowed(request: Request) -> dict[str, str]:
    """Starlette would name only the methods of the first route on the path."""
    routes = [route for route in request.app.routes if isinstance(route, APIRoute)]
    path = request.scope["path"]
    methods = {m for route in routes if route.path_regex.match(path) for m in route.methods or ()}
    return {"Allow": ", ".join(sorted(methods))} if methods else {}
