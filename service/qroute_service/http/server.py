"""Starts the gateway, with the guards that its address calls for."""

import asyncio
import contextlib
import gc
import os
import socket
import sys
from collections.abc import Callable, Mapping
from typing import Any

import uvicorn

from qroute import AsyncClient, Client, Graph, InvalidRequest, Unavailable
from qroute.errors import quoted
from qroute.settings import Settings
from qroute_service.http import processes
from qroute_service.http.app import create_app
from qroute_service.http.connections import Connection
from qroute_service.http.guards import Guards, is_loopback
from qroute_service.http.request_log import RequestLog
from qroute_service.http.waits import Waits
from qroute_service.stack import embedded_server, new_engine
from qroute_worker.runtime import logs

DRAIN_SECONDS = 15


def run(
    host: str,
    port: int,
    overrides: dict[str, Any],
    say: Callable[[str], None],
    graphs: Mapping[str, Graph],
) -> None:
    """Store these graphs by name, and serve until SIGTERM or SIGINT."""
    settings, local = Settings(**overrides), is_loopback(host)
    if not (local or settings.token):
        raise InvalidRequest(
            f"{quoted(host)} is not a loopback address, so set QROUTE_TOKEN to a long random secret"
        )
    if settings.processes > 1 and settings.redis_url is None:
        raise InvalidRequest(
            f"{settings.processes} processes share graphs and jobs only through a Redis; "
            "give --redis-url and no FILE, or --processes 1"
        )
    if settings.processes > 1 and not hasattr(os, "fork"):
        raise InvalidRequest("this system cannot fork, so give --processes 1")
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        server, engine = None, new_engine(**overrides)
        if settings.redis_url is None:
            say("The service runs embedded, with no Redis, and nothing persists.")
            server = stack.enter_context(embedded_server(engine, **overrides))
        for graph_name, graph in graphs.items():
            with Client(server, **overrides) as storing:
                storing.put_graph(graph, graph_name)
        logs.log_to_stderr(as_json=settings.log_json)
        _allow_many_files()
        name = f"[{host}]" if ":" in host else host
        listening = f"Listening on http://{name}:{listener.getsockname()[1]}"

        def gateway(channel: socket.socket | None = None) -> _Server:
            client = AsyncClient(server, engine=engine, revalidate_hashes=True, **overrides)
            waits = Waits()
            config = _config(Guards(create_app(client, waits), settings, local=local), settings)
            gc.freeze()  # or each full collection would walk all of numba, and stall every caller
            return _ChildServer(config, waits, channel) if channel else _Server(config, waits)

        if settings.processes == 1:
            lone = gateway()
            say(listening)
            lone.run([listener])
        else:
            supervisor = processes.Supervisor(listener, lambda channel: gateway(channel).run([]))
            supervisor.run(settings.processes, on_ready=lambda: say(listening))


def _config(guarded: Guards, settings: Settings) -> uvicorn.Config:
    app = RequestLog(guarded, as_json=settings.log_json)
    bounds = {"most": settings.max_http_connections, "log": app}
    return uvicorn.Config(
        app,
        http=type("Connection", (Connection,), bounds),
        access_log=False,
        log_config=None,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, waits: Waits) -> None:
        super().__init__(config)
        self._waits = waits

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._waits.end_all()
        await super().shutdown(sockets)


class _ChildServer(_Server):
    """Takes its connections from a channel to its parent, and stops when that closes."""

    def __init__(self, config: uvicorn.Config, waits: Waits, channel: socket.socket) -> None:
        super().__init__(config, waits)
        self._channel = channel
        self._opening: set[asyncio.Task[Any]] = set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            asyncio.get_running_loop().add_reader(self._channel, self._receive)
            processes.report_ready(self._channel)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().remove_reader(self._channel)
        self._channel.close()
        await asyncio.gather(*self._opening, return_exceptions=True)
        await super().shutdown(sockets)

    def _receive(self) -> None:
        loop, connections = asyncio.get_running_loop(), processes.receive(self._channel)
        if connections is None:
            loop.remove_reader(self._channel)
            self.should_exit = True
        for connection in connections or ():
            task = loop.create_task(loop.connect_accepted_socket(self._protocol, connection))
            self._opening.add(task)
            task.add_done_callback(self._opening.discard)

    def _protocol(self) -> asyncio.Protocol:
        kind: Any = self.config.http_protocol_class
        protocol: asyncio.Protocol = kind(self.config, self.server_state, self.lifespan.state)
        return protocol


def _allow_many_files() -> None:
    """The usual 1,024 would run out before the limit on connections can say so."""
    if sys.platform == "linux":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise Unavailable(f"cannot listen on {quoted(host)}, port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    if hasattr(socket, "TCP_NOTSENT_LOWAT"):  # or a slow reader would look like a stalled one
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 1 << 17)
    return listener
