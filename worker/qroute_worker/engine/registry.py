"""The handler of each kind of query, and what a handler may return."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from qroute.graph import Graph
from qroute.packing import Record
from qroute.queries import Answer, Query
from qroute_worker.engine.context import Context


class Split(NamedTuple):
    """The job runs as `subtasks`. `Answer.merge_subtasks` gets `metadata` and their results."""

    metadata: Record
    subtasks: Sequence[Query]


class Commit(NamedTuple):
    """A command's name is to move to `graph`. The caller gets `answer` once it has."""

    graph: Graph
    answer: Answer


type Outcome = Answer | Split | Commit

HANDLERS: dict[str, Callable[[Any, Context], Outcome]] = {}


def handles[F: Callable[[Any, Context], Outcome]](query_type: type[Query]) -> Callable[[F], F]:
    """Register the decorated function as the handler of `query_type`."""

    def register_handler(handler: F) -> F:
        HANDLERS[query_type.model_fields["kind"].default] = handler
        return handler

    return register_handler
