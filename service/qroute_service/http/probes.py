"""The operations that monitors call."""

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST

from qroute import AsyncClient, QRouteError, Unavailable, __version__
from qroute_service.documents import status_document
from qroute_service.http import metrics, schemas
from qroute_service.http.replies import reply

READY_SECONDS = 2.0


def add_to(app: FastAPI, client: AsyncClient) -> None:
    is_embedded = client.settings.redis_url is None

    @app.get("/healthz", response_model=schemas.Health)
    async def alive() -> Response:
        """The gateway is running."""
        return reply({"status": "ok"})

    @app.get("/readyz", response_model=schemas.Health)
    async def ready() -> Response:
        """Redis answers, and a worker is alive."""
        try:
            workers = (await client.status(timeout=READY_SECONDS)).workers
        except QRouteError:  # its message would show Redis's address to callers with no token
            raise Unavailable("Redis does not answer") from None
        if not workers:
            raise Unavailable("no worker is alive")
        return reply({"status": "ok"})

    @app.get("/v1/status", response_model=schemas.Status)
    async def read_status() -> Response:
        """The workers, the queue by caller, recent failures, the cache and unsafe settings."""
        status = status_document(await client.status(timeout=READY_SECONDS))
        return reply(status | {"warnings": []} if is_embedded else status)

    @app.get("/v1/about", response_model=schemas.About)
    async def about() -> Response:
        """How this gateway is set up."""
        url, credit = client.settings.base_map, client.settings.base_map_credit
        base_map = {"url": url, "credit": credit} if url else None
        return reply({"version": __version__, "embedded": is_embedded, "base_map": base_map})

    @app.get("/metrics", response_class=Response, responses=schemas.text("text/plain"))
    async def read_metrics() -> Response:
        """Prometheus metrics, for all workers."""
        status = await client.status(timeout=READY_SECONDS)
        return Response(metrics.exposition(status), media_type=CONTENT_TYPE_LATEST)
