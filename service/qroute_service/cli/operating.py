"""The commands that run the service and look at it."""

import gc
import signal
from pathlib import Path
from typing import Annotated

import typer

from qroute import InvalidRequest
from qroute.settings import Settings
from qroute.store.server import Server
from qroute.store.status import CallerInfo, Status
from qroute_service.cli import terminal
from qroute_service.cli.command import SERVICE_FAILED
from qroute_service.cli.options import File, Redis, Service, option
from qroute_service.documents import status_document

LogJson = Annotated[bool, option("--log-json", help="Log each line as JSON.")]


def worker(redis: Redis, log_json: LogJson = False) -> None:
    """Answer jobs until SIGTERM, then finish the running one. A second signal requeues it."""
    server, settings = Server.at(redis.required_url()), Settings(**redis.overrides)
    # During start-up, numba's callbacks would print a KeyboardInterrupt and then discard it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    from qroute_worker.runtime import logs
    from qroute_worker.runtime.worker import STOP_SIGNALS, Worker

    logs.log_to_stderr(as_json=log_json or settings.log_json)
    runner = Worker(server, settings)
    gc.freeze()  # or each full collection would walk all of numba, for a tenth of a second
    try:
        runner.work()
    finally:
        # Python restores the default handlers as it exits, so a late signal would set the status.
        for signal_number in STOP_SIGNALS:
            signal.signal(signal_number, signal.SIG_IGN)
    if runner.has_crashed:
        raise typer.Exit(SERVICE_FAILED)


def serve(
    redis: Redis,
    file: File,
    path: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A graph to serve, with no Redis.")
    ] = None,
    host: Annotated[
        str, option(help="Default: 127.0.0.1. Beyond loopback, set QROUTE_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, option(help="Default: 8000.")] = 8000,
    processes: Annotated[int | None, option(help="Default: 1. More need a Redis.")] = None,
    log_json: LogJson = False,
) -> None:
    """Run the HTTP gateway and its web page."""
    overrides, graphs = redis.overrides | ({"log_json": True} if log_json else {}), {}
    overrides |= {} if processes is None else {"processes": processes}
    if path:
        if redis.redis_url:
            raise InvalidRequest(
                "a FILE is served embedded; to store it in a Redis, use `qroute graphs put`"
            )
        # In a Redis that the environment names, the file could replace a graph that is in use.
        overrides["redis_url"] = None
        graphs[path.name.lstrip(".").partition(".")[0]] = file.read(path)
    elif file != File():
        raise InvalidRequest("the options for reading a graph need a FILE")

    from qroute_service.http.server import run

    run(host, port, overrides, terminal.say, graphs)


def status(service: Service) -> None:
    """Show the workers, the queue by caller, recent failures, the cache and unsafe settings."""
    with service.client() as client:
        state = client.status()
    if service.as_json:
        terminal.print_json(status_document(state))
    else:
        terminal.print_table(_status_rows(state))


def _status_rows(state: Status) -> list[list[str]]:
    sections = {
        "Workers": [
            f"{worker.host}, pid {worker.pid}: {'busy' if worker.job else 'idle'}, "
            f"caching {_megabytes(worker.cache_bytes)}"
            for worker in state.workers
        ]
        or ["none; start one with `qroute worker`"],
        "Queue": [_load(state)] + (["suspended until `rq resume`"] if state.suspended else []),
        "Callers": [_caller_line(caller) for caller in state.callers],
        "Jobs": [
            f"{state.jobs['ok'] + state.jobs['error']:,} answered, {state.jobs['failed']:,} failed"
        ],
        "Cache": [f"{_megabytes(state.cache_bytes)} of {_megabytes(state.cache_budget)}"],
        "Graphs": [_megabytes(state.stored_bytes["held"])],
        "Failures": [f"{f.at} {f.code}: {f.message} (job {f.job})" for f in state.failures],
        "Warnings": state.warnings,
    }
    return [
        [title if at == 0 else "", line]
        for title, lines in sections.items()
        for at, line in enumerate(lines)
    ]


def _load(of: Status | CallerInfo) -> str:
    age = f", the oldest for {of.oldest_wait:.1f} s" if of.waiting else ""
    return f"{of.running:,} running, {of.waiting:,} waiting{age}"


def _caller_line(caller: CallerInfo) -> str:
    return (
        f"{caller.name or '-'}: {_load(caller)}; "
        f"{_megabytes(caller.reserved_bytes)} reserved, "
        f"{_megabytes(caller.uncollected_bytes)} uncollected"
    )


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
