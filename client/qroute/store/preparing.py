"""Graphs that are to be prepared although nobody has asked outright."""

from qroute.callers import Caller
from qroute.errors import Overloaded
from qroute.graph import Graph
from qroute.queries import PrepareQuery
from qroute.store import graphs, jobs
from qroute.store.session import Flow, Session

UNASKED = Caller("qroute", "low")
"""The caller of such jobs."""


def want(session: Session, graph: Graph) -> Flow[None]:
    """Have a worker prepare a graph when it is free, first caching that if Redis lacks it."""
    if (yield from session.run("want", graph.hash)) == b"no graph":
        yield from graphs.publish(session, graph)
        yield from session.run("want", graph.hash)


def submit(session: Session, graph_hash: str) -> Flow[None]:
    """Make a job of a graph that is wanted. Nobody waits for it, and its result is only cached."""
    session.caller = UNASKED
    request = jobs.Request.of(graph_hash, PrepareQuery(), session.settings)
    try:
        yield from jobs.submit(session, request, "unasked")
    except Overloaded:
        yield from session.run("want", graph_hash)
        raise
