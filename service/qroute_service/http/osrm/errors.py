"""Errors, by OSRM's codes."""

from qroute import InvalidRequest, LimitExceeded, NoRoute, QRouteError, UnknownGraph, UnknownNode
from qroute_service.http.replies import problem_document

_CODES: dict[type[QRouteError], str] = {
    InvalidRequest: "InvalidValue",
    LimitExceeded: "TooBig",
    NoRoute: "NoRoute",
    UnknownGraph: "InvalidValue",
    UnknownNode: "NoSegment",
}


class Refusal(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.code, self.status = code, status

    @classmethod
    def of(cls, error: QRouteError) -> Refusal:
        """One that OSRM has no code for, such as an outage, keeps its name and its status."""
        if code := _CODES.get(type(error)):
            return cls(code, str(error))
        return cls(type(error).__name__, str(error), problem_document(error)["status"])


def unsupported(what: str) -> Refusal:
    return Refusal("InvalidOptions", f"qroute does not support {what}")


def no_segment(index: int, cause: str) -> Refusal:
    """VROOM reads the index out of these very words."""
    return Refusal(
        "NoSegment", f"Could not find a matching segment for coordinate {index}: {cause}"
    )


def check_count(count: int, least: int, most: int, of: str) -> None:
    if count < least:
        raise Refusal("InvalidOptions", f"{of} takes at least {least} coordinates")
    if count > most:
        raise Refusal("TooBig", f"{count:,} coordinates is past the limit of {most:,} for {of}")
