"""One line for each request: who asked, what came of it, and which job it became."""

import asyncio
import sys
import time
import traceback
from collections.abc import Awaitable
from typing import NamedTuple, cast

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qroute import Unavailable
from qroute_service.http.replies import crashed, problem
from qroute_worker.runtime import logs

JOB = "qroute.job"
"""The key of a request's scope under which a handler leaves the id of its job."""

CUT = "qroute.cut"
"""And that under which its connection leaves the status with which it cut the request short."""
_ASKER = "qroute.asker"


class Asker(NamedTuple):
    caller: str
    priority: str | None


def asker_of(scope: Scope) -> Asker:
    """As the headers say. Requests that name no caller are one for each address."""
    if known := scope.get(_ASKER):
        return cast(Asker, known)
    headers = dict(scope["headers"])
    caller, priority = headers.get(b"qroute-caller"), headers.get(b"qroute-priority")
    asker = scope[_ASKER] = Asker(
        caller.decode(errors="replace") if caller else f"http:{(scope['client'] or ('',))[0]}",
        priority.decode(errors="replace").lower() if priority else None,
    )
    return asker


class RequestLog:
    """It bypasses `logging`, and writes in batches, since every cached route pays for its line."""

    def __init__(self, app: ASGIApp, *, as_json: bool) -> None:
        self._app, self._as_json = app, as_json
        self._lines: list[str] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status, crash = time.perf_counter(), 0, None

        def noting(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            await self._app(scope, receive, noting)
        except asyncio.CancelledError:
            if status:
                raise
            await problem(Unavailable("the gateway is stopping"))(scope, receive, noting)
        except Exception:
            crash = traceback.format_exc()
            if not status:
                await crashed()(scope, receive, noting)
        finally:
            caller, priority = asker_of(scope)
            fields = {
                "method": scope["method"],
                "path": scope["path"][:300],
                "status": status and scope.get(CUT, status),
                "ms": round(1000 * (time.perf_counter() - began), 1),
                "caller": caller[:100],
                "priority": priority and priority[:10],
                "job": scope.get(JOB),
                "traceback": crash,
            }
            self.write("error" if crash else "info", fields)

    def write(self, level: str, fields: dict[str, object]) -> None:
        """The lines of one turn of the loop go out together."""
        if not self._lines:
            asyncio.get_running_loop().call_soon(self._flush)
        given = {name: value for name, value in fields.items() if value is not None}
        self._lines.append(logs.line("request", level, given, as_json=self._as_json) + "\n")

    def _flush(self) -> None:
        lines, self._lines = self._lines, []
        sys.stderr.write("".join(lines))
