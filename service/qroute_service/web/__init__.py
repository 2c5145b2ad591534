"""Serves the web page: its own files, and those of the two libraries that it depends on."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

PAGES = {"/": "index.html", "/docs": "docs.html"}
_FILES = "/web"
_OWN = Path(__file__).with_name("static")
_LIBRARIES = {"leaflet": ("xstatic.pkg.leaflet", "data"), "swagger": ("fastapi_offline", "static")}

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cache-Control": "no-cache",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
}


def serves(path: str) -> bool:
    """Whether the path is of the page itself, which holds no data and so needs no token."""
    return path in PAGES or path.startswith(f"{_FILES}/")


def add_to(app: Starlette, base_map: str | None) -> None:
    tiles = " data: {0.scheme}://{0.netloc}".format(urlsplit(base_map)) if base_map else ""
    policies = {
        "index.html": f"{_POLICY}; img-src 'self'{tiles}; require-trusted-types-for 'script'",
        "docs.html": f"{_POLICY}; img-src 'self' data:",
    }

    async def page(request: Request) -> Response:
        name = PAGES[request.scope["path"]]
        policy = {"Content-Security-Policy": policies[name]}
        return FileResponse(_OWN.with_name(name), headers=_HEADERS | policy)

    for path in PAGES:
        app.add_route(path, page, include_in_schema=False)
    for name, package in _LIBRARIES.items():
        app.mount(f"{_FILES}/lib/{name}", _Files(packages=[package]))
    app.mount(_FILES, _Files(directory=_OWN))


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS | {"Content-Security-Policy": _POLICY})
        return response
