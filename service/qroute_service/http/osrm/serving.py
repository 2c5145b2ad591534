"""Takes a request to its service, and writes the reply."""

import re
from collections.abc import Iterator

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from qroute import AsyncClient, QRouteError
from qroute.errors import quoted
from qroute.queries import Answer, Query
from qroute_service.http import queries
from qroute_service.http.osrm.budget import Budget
from qroute_service.http.osrm.calls import Call, Reply, encode_json
from qroute_service.http.osrm.errors import Refusal
from qroute_service.http.osrm.match import match
from qroute_service.http.osrm.nearest import nearest
from qroute_service.http.osrm.options import read_options
from qroute_service.http.osrm.route import route
from qroute_service.http.osrm.table import table
from qroute_service.http.osrm.urls import read_url
from qroute_service.http.waits import Waits, unless_hung_up

MAX_BUFFERED_BYTES = 32_000_000
"""A longer body in several chunks is encoded twice: for its Content-Length, and to send it."""
WRITE_BYTES = 1 << 20
_SERVICES = {"route": route, "table": table, "nearest": nearest, "match": match}
_PATH = re.compile(rf"/(?:{'|'.join(_SERVICES)}|trip|tile)/v\d")
_JSON = (b"content-type", b"application/json; charset=UTF-8")


def serves(scope: Scope) -> bool:
    return scope.get("method") in ("GET", "HEAD") and _PATH.match(scope["path"]) is not None


async def serve(
    client: AsyncClient, waits: Waits, scope: Scope, receive: Receive, send: Send
) -> None:
    """The reply is never chunked, as VROOM could not read that. Nor does it know of jobs."""
    request, status, headers = Request(scope, receive), 200, [_JSON]
    budget, query_count = Budget(client.settings.timeout), 0

    async def ask(graph: str, query: Query) -> Answer:
        nonlocal query_count
        timeout = client.settings.timeout
        if (query_count := query_count + 1) > 1:
            budget.is_cancelled = await request.is_disconnected()
            budget.checkpoint()
            timeout = budget.remaining_seconds
        return await queries.awaited(client, waits, request, graph, query, timeout)

    try:
        url = read_url(scope["raw_path"], scope["query_string"])
        if url.service not in _SERVICES:
            cause = f"the services are {', '.join(_SERVICES)}, and not {quoted(url.service)}"
            raise Refusal("InvalidService", cause)
        options = read_options(url.service, url.options, len(url.points))
        call = Call(url.graph, url.points, options, ask, budget, client.settings)
        reply = await _SERVICES[url.service](call)
        if reply.is_large:
            encoding = anyio.to_thread.run_sync(
                _measure_body, reply, budget, abandon_on_cancel=True
            )
            size, body = await unless_hung_up(request, encoding)
        else:
            body = b"".join(reply.encode_chunks())
            size = len(body)
    except (Refusal, QRouteError) as error:
        refusal = error if isinstance(error, Refusal) else Refusal.of(error)
        status, body = refusal.status, encode_json({"code": refusal.code, "message": str(refusal)})
        size = len(body)
        headers += [(b"retry-after", b"1")] if status in (429, 503) else []
    except ClientDisconnect:
        return
    finally:
        budget.is_cancelled = True  # Stops a thread that is still encoding.
    headers.append((b"content-length", b"%d" % size))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    if body is None:
        await _stream_body(request, reply.encode_chunks(), send)
    elif size > WRITE_BYTES:
        await _stream_body(request, iter([body]), send)
    else:
        await send({"type": "http.response.body", "body": body})


def _measure_body(reply: Reply, budget: Budget) -> tuple[int, bytes | None]:
    """Return the size of the body, and the body unless it must be encoded again to be sent."""
    size, chunks = 0, list[bytes]()
    for chunk in reply.encode_chunks():
        budget.checkpoint()
        if size <= MAX_BUFFERED_BYTES:
            chunks.append(chunk)
        else:
            chunks.clear()
        size += len(chunk)
    return size, b"".join(chunks) if chunks else None


async def _stream_body(request: Request, chunks: Iterator[bytes], send: Send) -> None:
    """Send `chunks` no faster than the client reads them, and stop if it disconnects."""
    while (chunk := await anyio.to_thread.run_sync(next, chunks, None)) is not None:
        for begin in range(0, len(chunk), WRITE_BYTES):
            if await request.is_disconnected():
                return
            body = chunk[begin : begin + WRITE_BYTES]
            await send({"type": "http.response.body", "body": body, "more_body": True})
    await send({"type": "http.response.body"})
