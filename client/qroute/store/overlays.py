"""A name's overlay in Redis: a part for its entries, and one for each fragment."""

from collections.abc import Sequence

from qroute.cache import Cache
from qroute.errors import InvalidGraph, UnknownGraph, quoted
from qroute.graph import Graph
from qroute.graph.overlay.entries import Entries
from qroute.graph.overlay.overlay import Fragment, Overlay
from qroute.packing import Record
from qroute.store import graphs
from qroute.store.graph_cache import PartKey
from qroute.store.migrations.overlay import REASONS_ROLE, convert_name
from qroute.store.session import Flow, Session, compute


def is_overlay_empty(digests: Sequence[str]) -> bool:
    """Return whether the overlay whose parts have `digests` holds nothing."""
    return list(digests) == [Entries().digest]


def load_overlay(
    session: Session, cache: Cache, name: str, graph: Graph, digests: Sequence[str]
) -> Flow[tuple[Graph, Overlay]]:
    """Return the `graph` of `name` with the overlay whose parts have `digests`.

    Raises:
        UnknownGraph: A part is missing or damaged.
    """

    def download_part(digest: str) -> Flow[Record]:
        if (record := (yield from graphs.download_record(session, digest))) is None:
            raise UnknownGraph(
                f"the stored closure reasons and turn rules of {quoted(name)} are damaged; "
                "import a backup, or put the graph with keep_closures=False"
            )
        return record

    entries = cache.get(PartKey(digests[0])) if digests else None
    if not isinstance(entries, Entries):
        record = (yield from download_part(digests[0])) if digests else None
        if record is None or record["role"] == REASONS_ROLE:
            return (yield from compute(lambda: convert_name(graph, record)))
        if record["role"] != Entries.role or record.keys() != Entries().to_record().keys():
            raise InvalidGraph(f"a newer qroute has changed {quoted(name)}; upgrade this one")
        entries = Entries.from_record(record)
    fragments = []
    for digest in digests[1:]:
        fragment = cache.get(PartKey(digest))
        if not isinstance(fragment, Fragment):
            fragment = Fragment.from_record((yield from download_part(digest)))
        fragments.append(fragment)
    overlay = Overlay(entries, fragments)
    for part, digest in zip(overlay.parts, digests, strict=True):
        vars(part)["digest"] = digest
    cache_overlay(cache, overlay)
    return graph, overlay


def cache_overlay(cache: Cache, overlay: Overlay) -> None:
    for part in overlay.parts:
        cache.put(PartKey(part.digest), part)
