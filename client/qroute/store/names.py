"""Names: the only things in Redis that move."""

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from qroute.cache import Cache
from qroute.errors import (
    Conflict,
    JobFailed,
    Overloaded,
    QRouteError,
    Unavailable,
    UnknownGraph,
    quoted,
)
from qroute.graph import Graph, Label
from qroute.graph.overlay.overlay import Overlay
from qroute.store import graphs, overlays
from qroute.store.graph_cache import remember
from qroute.store.session import Flow, Session, compute, expect, wait

REQUEST_ID_SECONDS = 86_400
FIRST_TURN_SECONDS = 2.0
"""How long the others wait for a change. One that loses its turn gets twice what it took."""
RECHECK_SECONDS = 0.5


class Version(NamedTuple):
    """Where a name stands."""

    text: bytes
    """As the script compares it: "revision overlay|hash goal"."""

    @property
    def graph_hash(self) -> str | None:
        """None if there is no such name."""
        return self.text.partition(b"|")[2][:64].decode() or None

    @property
    def goal(self) -> Label | None:
        return graphs.read_goal(self.text.partition(b"|")[2][65:])

    @property
    def overlay_digests(self) -> list[str]:
        return self.text.partition(b"|")[0].decode().split()[1:]


class Revision(NamedTuple):
    """All that a name holds at one version."""

    graph: Graph
    overlay: Overlay
    goal: Label | None
    note: bytes = b""
    """It is kept in the receipt."""


class Terms(NamedTuple):
    """The conditions of a move."""

    expected: Collection[str] | None = None
    """The hashes that the name may be at."""
    request_id: str | None = None
    fingerprint: str = ""
    """Of what the request id asks for."""
    job: tuple[str, str, str] = ("", "", "")
    """Of the job that makes the move: RQ's id, the lease that it must hold, and the result key."""
    reset: Literal["", "learning", "all"] = ""
    """The request ids that the move frees: those of `learn`; or all, if it changes the name."""


class Receipt(NamedTuple):
    """What a request did to a name. It is kept so that a repeat changes nothing."""

    graph_hash: str
    note: bytes


def look_up(session: Session, name: str) -> Flow[tuple[str, Label | None]]:
    """The hash that a name points at, and its default goal."""
    command = "HGET", session.keys.names, graphs.check_name(name)
    entry = yield from session.send(*command)
    if entry is None:
        raise graphs.unknown_graph(name)
    return entry[:64].decode(), graphs.read_goal(entry[65:])


def version_of(session: Session, name: str) -> Flow[Version]:
    return Version((yield from session.run("version", graphs.check_name(name))))


def load(session: Session, cache: Cache, name: str, at: Version) -> Flow[Revision]:
    """Return the graph, the overlay and the default goal of the version `at`.

    Raises:
        UnknownGraph: There is no such name, or its graph or overlay is damaged.
    """
    if at.graph_hash is None:
        raise graphs.unknown_graph(name)
    graph = yield from graphs.load(session, cache, at.graph_hash)
    graph, overlay = yield from overlays.load_overlay(
        session, cache, name, graph, at.overlay_digests
    )
    return Revision(graph, overlay, at.goal)


def read(session: Session, cache: Cache, name: str) -> Flow[Revision]:
    """`load` the current version, again if that is superseded and so may be evicted."""
    while True:
        at = yield from version_of(session, name)
        try:
            return (yield from load(session, cache, name, at))
        except UnknownGraph:
            if at == (yield from version_of(session, name)):
                raise


def advance(
    session: Session,
    cache: Cache,
    name: str,
    revise: Callable[[Version], Flow[Revision]],
    terms: Terms,
) -> Flow[Receipt]:
    """Move a name to what `revise` makes of its version: in turn, and exactly once.

    Raises:
        Conflict: The name is not at an expected hash, or the request id was used otherwise.
    """
    move, seconds = _Move(session, cache, name, terms), FIRST_TURN_SECONDS
    while not (stored := (yield from move.attempt(revise, seconds))):
        if not session.remaining and terms.expected is None:
            raise Overloaded(f"other updates of {quoted(name)} kept winning; nothing changed")
        seconds = min(2 * max(seconds, time.monotonic() - move.turn_began), 600)
    fingerprint, _, rest = stored.partition(b"|")
    if fingerprint.decode() not in ("", terms.fingerprint):
        raise Conflict(
            f"the request id {quoted(terms.request_id)} has been used for other changes of "
            f"{quoted(name)}; give each update its own"
        )
    return Receipt(rest[:64].decode(), rest[64:])


class _Move:
    def __init__(self, session: Session, cache: Cache, name: str, terms: Terms) -> None:
        self._session, self._cache, self._name, self._terms = session, cache, name, terms
        self._id, self._ticket = uuid.uuid4().hex, ""
        self.turn_began = 0.0
        request = ascii((name, terms.request_id or self._id))
        self._request = hashlib.sha256(request.encode()).hexdigest()[:32]

    def attempt(
        self, revise: Callable[[Version], Flow[Revision]], seconds: float
    ) -> Flow[bytes | None]:
        """The receipt; or None if the name moved meanwhile."""
        session, expected = self._session, self._terms.expected
        status, text = yield from self._take_turn(seconds)
        if status == b"done":
            return text
        at, self.turn_began = Version(text), time.monotonic()
        try:
            if expected is not None and at.graph_hash and at.graph_hash not in expected:
                raise graphs.stale(self._name, at.graph_hash)
            return (yield from self._commit(at, (yield from revise(at))))
        except Unavailable:
            raise  # the turn will lapse
        except QRouteError as error:
            yield from session.run("leave", self._name, self._ticket)
            # A version that has been superseded may also have been evicted.
            if (
                isinstance(error, UnknownGraph)
                and (yield from version_of(session, self._name)) != at
            ):
                return None
            raise

    def _take_turn(self, seconds: float) -> Flow[tuple[bytes, bytes]]:
        """The line only spares work, so a change that is out of time goes ahead regardless."""
        session = self._session
        while True:
            mailbox, woken = yield from expect(self._id)
            self._ticket = f"{self._id} {mailbox}"
            turn = self._name, self._ticket, self._request, round(1000 * seconds)
            status, text = yield from session.run("turn", *turn)
            if status != b"wait" or not session.remaining:
                return status, text
            yield from wait(woken, min(RECHECK_SECONDS, session.remaining))

    def _commit(self, at: Version, new: Revision) -> Flow[bytes | None]:
        session, terms = self._session, self._terms
        parts = new.overlay.parts
        graph_hash, *digests = yield from compute(
            lambda: [new.graph.hash, *(part.digest for part in parts)]
        )
        # Without a request id, only this call can repeat the move, after a lost reply.
        seconds = REQUEST_ID_SECONDS if terms.request_id else min(session.remaining + 60, 3600)
        receipt = f"{terms.fingerprint}|{graph_hash}".encode() + new.note
        operation = (
            *("move", self._name, self._ticket, self._request, receipt, round(1000 * seconds)),
            *(at.text, json.dumps(new.goal), " ".join(digests), terms.reset, *terms.job),
        )
        status, *rest = yield from graphs.run_with_parts(session, operation, new.graph, parts)
        if status == b"ousted":
            raise JobFailed("the job was cancelled, or taken over by another worker")
        if status == b"moved":
            return None
        remember(self._cache, new.graph)
        overlays.cache_overlay(self._cache, new.overlay)
        return rest[0]
