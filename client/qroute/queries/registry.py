"""The registry of query kinds. Job decoding, HTTP routes and their schemas derive from it."""

from collections.abc import Callable
from typing import NamedTuple

from pydantic_core import from_json

from qroute.errors import InvalidRequest, JobFailed, quoted
from qroute.packing import Record
from qroute.queries.answer import Answer
from qroute.queries.query import Query


class QueryKind(NamedTuple):
    query: type[Query]
    answer: type[Answer]
    path: str
    """Under `/v1/` of the gateway."""


KINDS: dict[str, QueryKind] = {}


def query_kind[Q: type[Query]](
    answer: type[Answer], *, path: str | None = None
) -> Callable[[Q], Q]:
    """Register a query model under the default of its field `kind`, with its `answer` type."""

    def register(query: Q) -> Q:
        message: type[Query] = query
        name = message.model_fields["kind"].default
        KINDS[name] = QueryKind(query, answer, path or name)
        return query

    return register


def read_query(text: str, migrate: Callable[[Record], Record] = dict) -> Query:
    """Return the query in a job's `text`, which `Query.to_json` wrote.

    `migrate` converts the fields of a job that an earlier release queued.

    Raises:
        JobFailed: `text` is malformed, or from a newer qroute. Clients validate what they write,
            so this is never the caller's error, and must not be cached as the request's result.
    """
    try:
        fields = migrate(from_json(text))
        name = fields["kind"].partition("+")[0]
        if name in KINDS:
            return KINDS[name].query(**fields | {"kind": name})
        cause = f"it knows no kind {quoted(name)}"
    except InvalidRequest as error:
        cause = str(error)
    except ValueError, TypeError, KeyError, AttributeError:
        cause = "its query is malformed"
    raise JobFailed(
        f"the worker does not understand the job ({cause}); upgrade the workers, and ask again"
    )
