"""What every request passes first: who may call, and how much they may send."""

import hmac
import ipaddress
import re

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qroute import LimitExceeded, Overloaded
from qroute.settings import Settings
from qroute_service import web
from qroute_service.http.replies import problem, refusal

OPEN_PATHS = ("/healthz", "/readyz")
BODIES = 8
"""The bodies of all requests under way may take this many times the limit of one."""
_HOST = re.compile(r"(?:\[(.*)\]|([^:]*))(?::\d*)?")


def is_loopback(host: str) -> bool:
    if host.lower() in ("localhost", "127.0.0.1"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guards:
    """A `local` gateway may have no token, so it must keep out the pages in a user's browser."""

    def __init__(self, app: ASGIApp, settings: Settings, *, local: bool) -> None:
        self._app, self._settings, self._local = app, settings, local
        self._bodies = 0
        self._token = settings.token.get_secret_value().encode() if settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif reply := self._refusal(scope["method"], scope["path"], dict(scope["headers"])):
            await reply(scope, receive, send)
        else:
            await self._serve(scope, receive, send)

    def _refusal(self, method: str, path: str, headers: dict[bytes, bytes]) -> Response | None:
        if self._local:
            host = headers.get(b"host", b"")
            name = _HOST.fullmatch(host.decode("latin-1"))
            if not (name and is_loopback(name[1] or name[2] or "")):
                return refusal(403, "on loopback, the Host must be localhost or a loopback address")
            own = b"http://" + host
            site = headers.get(b"sec-fetch-site", b"none")
            # A link from elsewhere may open the page, which changes nothing until it is used.
            is_link = method == "GET" and path in web.PAGES
            is_link &= headers.get(b"sec-fetch-dest") == b"document"
            is_own = is_link or site in (b"none", b"same-origin")
            if headers.get(b"origin", own) != own or not is_own:
                return refusal(403, "cross-origin requests are refused")
        if self._token and path not in OPEN_PATHS and not web.serves(path):
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(token.strip(), self._token):
                detail = "send the header `Authorization: Bearer <QROUTE_TOKEN>`"
                return refusal(401, detail, {"WWW-Authenticate": "Bearer"})
        try:
            self._check_size(int(headers.get(b"content-length", 0)))
        except LimitExceeded as error:
            return problem(error)
        return None

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += (arrived := len(message.get("body", b"")))
            self._bodies += arrived
            self._check_size(size)
            if message.get("more_body") and self._bodies > BODIES * self._settings.max_body_bytes:
                raise Overloaded("the gateway holds too many large bodies; try again")
            return message

        try:
            await self._app(scope, counted, send)
        finally:
            self._bodies -= size

    def _check_size(self, size: int) -> None:
        self._settings.check("max_body_bytes", size, "bytes in one body")
