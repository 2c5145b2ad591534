"""Every error that qroute raises, each with a `code` that the CLI and HTTP repeat."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple, Self

from pydantic import ValidationError


class Question(NamedTuple):
    """The option that would settle a doubt about a file, and the values that could be meant."""

    option: str
    choices: Sequence[str | bool]


class QRouteError(Exception):
    """The root of qroute's errors."""

    code: ClassVar[str] = "error"
    question: Question | None = None

    def asking(self, option: str, choices: Sequence[str | bool] = (True, False)) -> Self:
        self.question = Question(option, choices)
        return self


class NoRoute(QRouteError):
    """The goal cannot be reached from the start."""

    code = "no_route"


class UnknownNode(QRouteError):
    """The graph has no such node."""

    code = "unknown_node"


class UnknownGraph(QRouteError):
    """No graph is stored under this hash or name."""

    code = "unknown_graph"


class UnknownJob(QRouteError):
    """No job has this id, or its result has left the cache."""

    code = "unknown_job"


class InvalidGraph(QRouteError):
    """The edges or the file do not make a graph."""

    code = "invalid_graph"


class InvalidRequest(QRouteError):
    """An argument or a setting is wrong."""

    code = "invalid_request"


class NotConverged(QRouteError):
    """Sampling ended with a table that fails the proof."""

    code = "not_converged"


class LimitExceeded(QRouteError):
    """The input is past a stated limit."""

    code = "limit_exceeded"


class Conflict(QRouteError):
    """The name is not at the expected version, or a request id was used for other changes."""

    code = "conflict"

    def __init__(self, message: str, *, is_stale: bool = False) -> None:
        super().__init__(message)
        self.is_stale = is_stale
        """Whether the cause is the version."""


class JobFailed(QRouteError):
    """The job crashed, killed its workers or ran out of time. Asking again starts it afresh."""

    code = "job_failed"


class JobCancelled(JobFailed):
    """Somebody cancelled the job. Only a new call starts it afresh."""

    code = "job_cancelled"


class WaitTimeout(QRouteError):
    """No answer yet. The job keeps running, and `client.job(error.job_id)` finds it."""

    code = "wait_timeout"

    def __init__(self, message: str, job_id: str = "") -> None:
        super().__init__(message)
        self.job_id = job_id


class Overloaded(QRouteError):
    """The queue or Redis is full, or this caller's share of them is. Try again later."""

    code = "overloaded"


class Unavailable(QRouteError):
    """Redis cannot be reached, or refuses this client."""

    code = "unavailable"


BY_CODE = {
    error.code: error for base in (QRouteError, JobFailed) for error in base.__subclasses__()
}

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


def quoted(value: object) -> str:
    """Show a user's value in a message: short, and with control characters escaped."""
    return _brief.repr(value)


def listing(values: Iterable[object]) -> str:
    """Values for a message, of which a long list shows only the first."""
    shown = [quoted(value) for value in values]
    return ", ".join(shown[:12]) + (", ..." if len(shown) > 12 else "")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def explain(error: ValidationError) -> str:
    """Name the first few faults that pydantic found, without echoing the input."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or error.title}: "
        + fault["msg"].removeprefix("Value error, ")
        for fault in error.errors()[:3]
    )


def no_route(start: object, goals: Sequence[object]) -> NoRoute:
    goal = quoted(goals[0]) if len(goals) == 1 else f"any of the {len(goals)} goals"
    return NoRoute(f"there is no route from {quoted(start)} to {goal}")
