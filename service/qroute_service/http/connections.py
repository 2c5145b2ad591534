"""Bounds what connections may take before there is a request: their number, headers and time."""

import asyncio
from typing import ClassVar, cast

import httptools
from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from qroute import Unavailable
from qroute_service.http.joined_writes import JoinedWrites
from qroute_service.http.replies import problem, refusal
from qroute_service.http.request_log import CUT, RequestLog, asker_of

MAX_HEAD_BYTES = 65_536
STALL_SECONDS = 15.0
"""A caller that sends nothing of what is due for this long, or up to twice that, is cut."""
LINGER_SECONDS = 1.0
"""Closing on unread bytes resets the connection, and the caller might never see the refusal."""
_PIECE = MAX_HEAD_BYTES // 8


class Connection(HttpToolsProtocol):
    most: ClassVar[int]
    log: ClassVar[RequestLog]

    _is_refused = False
    _head_bytes = _steps = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(STALL_SECONDS, self._check_stall, (0, 0))
        if len(self.connections) > self.most:
            cause = f"{self.most:,} connections are open (QROUTE_MAX_HTTP_CONNECTIONS)"
            self._refuse(problem(Unavailable(cause)))

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        for at in range(0, len(data), _PIECE):
            if self._is_refused or self.transport.is_closing():
                return
            piece = data[at : at + _PIECE]
            self._head_bytes += len(piece)
            self._parse(piece)
            if self._head_bytes >= MAX_HEAD_BYTES:
                self._refuse(refusal(431, f"the URL and headers may have {MAX_HEAD_BYTES:,} bytes"))

    def _parse(self, data: bytes | memoryview) -> None:
        """Java's client, among others, offers an upgrade to HTTP/2. The parser would then skip
        the body, so such a request is parsed again without the offer."""
        self._unset_keepalive_if_required()
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self._refuse(refusal(400, "the request is not valid HTTP"))
        except httptools.HttpParserUpgrade as offer:
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                self._refuse(refusal(400, "the gateway is no proxy"))
                return
            lines = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
            head = [b"%b %b HTTP/%b" % (method, self.url, version), *lines, b"", b""]
            self.parser = httptools.HttpRequestParser(self)
            self._parse(b"\r\n".join(head) + data[offer.args[0] :])

    def on_headers_complete(self) -> None:
        self._head_bytes, self._steps = 0, self._steps + 1
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            self.cycle.transport = cast(asyncio.Transport, JoinedWrites(self.transport, self.loop))

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes, self._steps = 0, self._steps + 1
        super().on_body(body)

    def resume_writing(self) -> None:
        self._steps += 1
        super().resume_writing()

    def _check_stall(self, before: tuple[int, int] | None) -> None:
        unsent, cycle = self.transport.get_write_buffer_size(), self.cycle
        is_due = (
            not cycle or cycle.response_complete or (cycle.more_body and not self.flow.read_paused)
        )
        progress = (self._steps, unsent) if is_due or unsent else None
        if progress is None or progress != before:
            # Buffers hide the progress of a slow reader for a long while.
            seconds = STALL_SECONDS * (8 if unsent else 1)
            self._timer = self.loop.call_later(seconds, self._check_stall, progress)
        elif unsent:
            if cycle:
                cycle.scope[CUT] = 408  # type: ignore[literal-required]
            self.transport.abort()
        else:
            self._refuse(refusal(408, "the request did not arrive in time"))

    def _refuse(self, reply: Response) -> None:
        self._is_refused = True
        self.connections.discard(self)
        self.loop.call_later(LINGER_SECONDS, self.transport.abort)
        if self.cycle and not self.cycle.response_complete:
            self.cycle.scope[CUT] = reply.status_code  # type: ignore[literal-required]
            self.cycle.disconnected = True
            if self.cycle.response_started:
                return
        else:
            caller = asker_of({"headers": [], "client": self.client}).caller
            self.log.write("warning", {"status": reply.status_code, "caller": caller})
        headers = [b"%b: %b\r\n" % header for header in reply.raw_headers]
        ending = b"connection: close\r\n\r\n"
        self.transport.writelines([STATUS_LINE[reply.status_code], *headers, ending, reply.body])
