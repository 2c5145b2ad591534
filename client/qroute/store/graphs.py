"""Graphs in Redis. Each is a *manifest* that lists the digests of its parts, and those parts."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from qroute.cache import Cache
from qroute.errors import Conflict, InvalidRequest, Overloaded, UnknownGraph, quoted
from qroute.graph import Graph, Label
from qroute.graph.labels import as_label
from qroute.graph.parts import Part, digest_of, graph_hash, hashes_with_one_weight
from qroute.graph.stored import part_from_record
from qroute.graph.weights import UNNAMED
from qroute.naming import is_name
from qroute.packing import Record, unpack
from qroute.store import values
from qroute.store.graph_cache import PartKey, recall, remember
from qroute.store.keys import GRAPH_HASH
from qroute.store.session import FULL, Flow, Session, compute

MAX_NAME_LENGTH = 200
SMALL_PART = 8192
"""Bytes. Sending such a part unasked is quicker than asking whether Redis has it."""
_DEFAULT_FACTS = {"weight_names": [UNNAMED], "has_positions": False, "has_turns": False, "trips": 0}
"""For a manifest that an earlier release wrote."""


@dataclass(frozen=True)
class GraphInfo:
    """A stored graph."""

    hash: str
    name: str | None
    goal: Label | None
    """The name's default goal."""
    node_count: int
    edge_count: int
    directed: bool
    label_kinds: list[str]
    """Which of `integer`, `string` and `tuple` its nodes are."""
    closed_edges: int
    closed_nodes: int
    nbytes: int
    """The memory that it takes in a client or worker."""
    weight_names: list[str]
    """The default first."""
    prepared: bool
    """Whether the order of its hierarchy is stored."""
    has_positions: bool
    has_turns: bool
    """Whether it has turn rules, or a cost for U-turns."""
    trips: int
    """How many it has learned from."""


def unknown_graph(ref: str) -> UnknownGraph:
    if GRAPH_HASH.fullmatch(ref):
        return UnknownGraph(f"no graph with the hash {ref} is stored; put it again")
    return UnknownGraph(f"no graph is named {quoted(ref)}")


def check_name(name: object) -> str:
    if not isinstance(name, str):
        raise InvalidRequest(f"a graph is a Graph, a hash or a name, not {quoted(name)}")
    if not is_name(name, MAX_NAME_LENGTH) or GRAPH_HASH.fullmatch(name):
        raise InvalidRequest(
            f"{quoted(name)} cannot name a graph: a name is 1 to {MAX_NAME_LENGTH} printable "
            "characters, and does not look like a hash"
        )
    return name


def read_goal(text: bytes) -> Label | None:
    return None if text in (b"null", b"") else as_label(json.loads(text))


def publish(
    session: Session,
    graph: Graph,
    *,
    keep: bool = False,
    on_progress: values.OnProgress | None = None,
) -> Flow[None]:
    """Store a graph. Without `keep`, it is only cached."""
    yield from run_with_parts(session, ("publish", int(keep)), graph, on_progress=on_progress)


def run_with_parts(
    session: Session,
    operation: tuple[Any, ...],
    graph: Graph,
    others: Sequence[Part] = (),
    on_progress: values.OnProgress | None = None,
) -> Flow[list[bytes]]:
    """Run an operation that publishes a graph, uploading only the parts that Redis lacks."""
    session.settings.check_size(nodes=graph.node_count, edges=graph.edge_count)
    hash_, facts = yield from compute(lambda: (graph.hash, _facts(graph)))
    parts = {session.keys.part(part.digest): part for part in (*graph.parts, *others)}
    arguments: list[str | bytes] = [hash_, " ".join(part.digest for part in graph.parts), *facts]
    for key, part in parts.items():
        if part.nbytes <= SMALL_PART:
            arguments += (key, *values.inline(part.to_bytes())[:2])
    for _ in range(10):
        reply: list[bytes] = yield from session.run(*operation, *arguments)
        if reply == [b"no room"]:
            raise Overloaded(FULL)
        if reply[0] != b"missing":
            return reply
        for key in map(bytes.decode, reply[1:]):
            data = yield from compute(parts[key].to_bytes)
            yield from values.write(session, key, "incoming", data, on_progress)
    raise Overloaded("Redis keeps losing the graph's parts; is its policy `noeviction`?")


def _facts(graph: Graph) -> tuple[str, str]:
    """The manifest's `info`, whose fields format v1 fixes, and its `extra`."""
    info = {
        "node_count": graph.node_count,
        "edge_count": graph.edge_count,
        "directed": graph.directed,
        "label_kinds": graph.labels.kinds,
        "closed_edges": len(graph.closed_edges.values),
        "closed_nodes": len(graph.closed_nodes.values),
        "nbytes": graph.nbytes,
    }
    extra = {
        # What a node and an edge add to an answer.
        "label_bytes": graph.labels.mean_size,
        "edge_bytes": 8 * len(graph.weights) + graph.topology.ids.mean_size + _drawn_bytes(graph),
        "weight_names": graph.weight_names,
        "has_positions": graph.geometry is not None,
        "has_turns": graph.turns is not None,
        "trips": graph.estimates.trips if graph.estimates else 0,
    }
    return json.dumps(info), json.dumps(extra)


def _drawn_bytes(graph: Graph) -> int:
    """What an edge's shape and street add to an answer."""
    parts = [part for part in (graph.geometry, graph.streets) if part]
    return sum(24 + part.nbytes // max(graph.edge_count, 1) for part in parts)


def _manifest(session: Session, hash_: str) -> Flow[tuple[list[str], GraphInfo]]:
    reply = yield from session.run("describe", hash_)
    if reply:
        digests, info = reply[0].decode(errors="replace").split(), _info(reply, hash_)
        if info and graph_hash(digests) == hash_:
            return digests, info
        seen = zip(("parts", "info", "extra"), reply, strict=False)
        conditions = [text for name, value in seen for text in (name, value or "")]
        yield from session.run("discard", session.keys.graph(hash_), *conditions)
    raise unknown_graph(hash_)


def _info(
    manifest: list[Any], hash_: str, name: str | None = None, goal: Label | None = None
) -> GraphInfo | None:
    """None if the manifest is damaged. What a newer qroute has added to it is passed over."""
    try:
        _, info, extra, is_prepared = manifest
        facts = _DEFAULT_FACTS | json.loads(info) | json.loads(extra or "{}")
        facts |= {"hash": hash_, "name": name, "goal": goal, "prepared": bool(is_prepared)}
        return GraphInfo(**{field.name: facts[field.name] for field in fields(GraphInfo)})
    except ValueError, TypeError, KeyError:
        return None


def describe(session: Session, hash_: str) -> Flow[GraphInfo]:
    return (yield from _manifest(session, hash_))[1]


def listing(session: Session) -> Flow[list[GraphInfo]]:
    found: dict[tuple[str, str], GraphInfo | None] = {}

    def add(entries: list[tuple[str, bytes]]) -> Flow[None]:
        hashes = [entry[:64].decode() for _, entry in entries]
        manifests = yield from session.run("manifests", *hashes)
        for (name, entry), hash_, manifest in zip(entries, hashes, manifests, strict=True):
            found[name, hash_] = _info(manifest, hash_, name or None, read_goal(entry[65:]))

    def add_names(page: list[bytes]) -> Flow[None]:
        return add(list(zip(map(bytes.decode, page[::2]), page[1::2], strict=True)))

    yield from scan_pages(session, add_names, "HSCAN", session.keys.names)
    yield from scan_pages(
        session, lambda page: add([("", h) for h in page]), "SSCAN", session.keys.unnamed
    )
    return [info for key in sorted(found) if (info := found[key])]


def list_refs(session: Session) -> Flow[list[str]]:
    """Return every name, and the hash of every graph that was put without one, damaged or not."""
    refs = set[bytes]()

    def add_refs(step: int, page: list[bytes]) -> Flow[None]:
        yield from ()
        refs.update(page[::step])

    yield from scan_pages(session, partial(add_refs, 2), "HSCAN", session.keys.names)
    yield from scan_pages(session, partial(add_refs, 1), "SSCAN", session.keys.unnamed)
    return sorted(map(bytes.decode, refs))


def scan_pages(
    session: Session, use: Callable[[list[bytes]], Flow[None]], command: str, key: str, *match: str
) -> Flow[None]:
    cursor: int | None = 0
    while cursor is not None:
        after, page = yield from session.send(command, key, cursor, *match, "COUNT", 500)
        if page:
            yield from use(page)
        cursor = int(after) or None


def stale(ref: str, current: str | None) -> Conflict:
    where = f"is at {current}" if current else "does not exist"
    return Conflict(f"{quoted(ref)} {where}; read it and try again", is_stale=True)


def delete(session: Session, ref: str, expected: Collection[str] | None) -> Flow[str]:
    """Delete a name, or a hash with its names. Returns the hash."""
    which = ("", ref) if GRAPH_HASH.fullmatch(ref) else (check_name(ref), "")
    allowed = "*" if expected is None else " ".join(filter(GRAPH_HASH.fullmatch, expected))
    status, *rest = yield from session.run("delete", *which, allowed)
    if status == b"unknown":
        raise unknown_graph(ref)
    hash_: str = rest[0].decode()
    if status == b"moved":
        raise stale(ref, hash_)
    if len(rest) > 1:
        for source in {hash_, *hashes_with_one_weight(rest[1].decode(errors="replace").split())}:
            yield from _evict_derived(session, source)
    return hash_


def _evict_derived(session: Session, source: str) -> Flow[None]:
    def evict(page: list[bytes]) -> Flow[None]:
        return session.run("evict", *page[::2])

    pattern = session.keys.derived_pattern(source)
    return scan_pages(session, evict, "HSCAN", session.keys.entries, "MATCH", pattern)


def load(session: Session, cache: Cache, hash_: str) -> Flow[Graph]:
    """The graph, after downloading the parts that are not cached.

    Raises:
        UnknownGraph: It is not stored, or was damaged and has now been discarded.
        InvalidGraph: A newer qroute stored it.
    """
    if graph := recall(cache, hash_):
        return graph
    digests, info = yield from _manifest(session, hash_)
    session.settings.check_size(nodes=info.node_count, edges=info.edge_count)
    parts = []
    for digest in digests:
        part = cache.get(PartKey(digest)) or (yield from _download_part(session, digest))
        if part is None:
            raise unknown_graph(hash_)
        parts.append(part)
    graph = Graph.from_parts(parts, hash_)
    remember(cache, graph)
    return graph


def download_record(session: Session, digest: str) -> Flow[Record | None]:
    """Return the record of a stored part, or None if it is missing or damaged."""
    key = session.keys.part(digest)
    data = yield from values.read(session, key, lambda data: digest_of(data) == digest)
    return None if data is None else (yield from compute(lambda: unpack(data)))


def _download_part(session: Session, digest: str) -> Flow[Part | None]:
    if (record := (yield from download_record(session, digest))) is None:
        return None
    part = yield from compute(lambda: part_from_record(record))
    vars(part)["digest"] = digest
    return part
