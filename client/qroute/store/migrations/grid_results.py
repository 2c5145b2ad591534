"""Evicts the cached results of releases up to 0.2.0 that may cross the corner of a closed cell."""

from qroute.errors import UnknownGraph
from qroute.store import graphs
from qroute.store.session import Flow, Session

_DONE_FIELD = "migrated grid results"


def evict_grid_results(session: Session) -> Flow[None]:
    """Run once for each namespace. It is safe to interrupt, and to run in several processes."""
    keys = session.keys
    if (yield from session.send("HEXISTS", keys.migrations, _DONE_FIELD)):
        return

    def evict_page(page: list[bytes]) -> Flow[None]:
        by_hash: dict[str, list[str]] = {}
        for key in map(bytes.decode, page[::2]):
            by_hash.setdefault(key.removeprefix(keys.prefix)[:64], []).append(key)
        for graph_hash, result_keys in by_hash.items():
            if (yield from _may_be_grid(session, graph_hash)):
                yield from session.run("evict", *result_keys)

    yield from graphs.scan_pages(
        session, evict_page, "HSCAN", keys.entries, "MATCH", keys.result("*-*")
    )
    yield from session.run("record_migration", _DONE_FIELD)


def _may_be_grid(session: Session, graph_hash: str) -> Flow[bool]:
    try:
        info = yield from graphs.describe(session, graph_hash)
    except UnknownGraph:
        return True  # a caller may send it again
    return "tuple" in info.label_kinds
