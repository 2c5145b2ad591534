"""JSON replies, and errors as `application/problem+json`."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from pydantic_core import to_json
from starlette.responses import Response

from qroute import errors
from qroute_service.documents import error_document

PROBLEM_TYPE = "application/problem+json"
RETRY_AFTER = {"Retry-After": "1"}

_STATUSES: dict[type[errors.QRouteError], int] = {
    errors.UnknownGraph: 404,
    errors.UnknownJob: 404,
    errors.Conflict: 409,
    errors.JobCancelled: 409,
    errors.LimitExceeded: 413,
    errors.Overloaded: 429,
    errors.JobFailed: 503,
    errors.Unavailable: 503,
    errors.WaitTimeout: 503,
}
"""Any other error follows from the request itself, and is 422."""


def reply(document: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    media_type = PROBLEM_TYPE if status >= 400 else "application/json"
    return Response(to_json(document, inf_nan_mode="null"), status, headers, media_type)


def problem_document(error: errors.QRouteError, status: int | None = None) -> dict[str, Any]:
    return error_document(error) | {"status": status or _STATUSES.get(type(error), 422)}


def problem(error: errors.QRouteError, status: int | None = None) -> Response:
    document = problem_document(error, status)
    status = document["status"]
    return reply(document, status, RETRY_AFTER if status in (429, 503) else None)


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """A problem of HTTP itself, which the library has no error for."""
    known = HTTPStatus(status)
    document = {"code": known.name.lower(), "title": known.phrase, "detail": detail}
    return reply(document | {"status": status}, status, headers)


def crashed() -> Response:
    return refusal(500, "the gateway failed; its log has the cause")
