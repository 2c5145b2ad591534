"""The public methods of both clients that put, edit, list and delete graphs, as flows."""

import dataclasses
import time
import warnings
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from qroute.client.executor import Executor
from qroute.client.result_cache import Version
from qroute.errors import Conflict, InvalidRequest, LimitExceeded, UnknownGraph, quoted
from qroute.graph import Graph, Label
from qroute.graph.closures import Closure, list_closures
from qroute.graph.edits import Changes
from qroute.graph.labels import as_label
from qroute.graph.overlay.overlay import Overlay
from qroute.graph.overlay.report import UnmatchedEntries, describe_unmatched
from qroute.graph.overlay.upload import apply_overlay
from qroute.store import graphs, names, overlays
from qroute.store.graphs import GraphInfo
from qroute.store.keys import GRAPH_HASH
from qroute.store.names import Revision, Terms
from qroute.store.namespace import Namespace
from qroute.store.session import Flow, Session, compute
from qroute.store.values import OnProgress

type Expected = str | Collection[str] | None
"""The hash that a name must be at, or several of which any will do."""


class ClosuresDropped(UserWarning):
    """A new upload lacks edges or nodes that were closed under its name. They stay stored."""

    def __init__(self, closures: list[Closure]) -> None:
        super().__init__(closures)
        self.closures = closures

    def __str__(self) -> str:
        shown = ", ".join(map(str, self.closures[:10]))
        rest = f" and {len(self.closures) - 10:,} more" if len(self.closures) > 10 else ""
        return f"closures do not apply while the graph lacks {shown}{rest}"


class OverlayUnmatched(UserWarning):
    """A new upload has no match for turn rules, infinite weights or learned weights of its name."""

    def __init__(self, entries: UnmatchedEntries) -> None:
        super().__init__(entries)
        self.entries = entries

    def __str__(self) -> str:
        return f"these match nothing in the graph, and stay stored for a later one: {self.entries}"


class GraphOperations:
    def __init__(self, namespace: Namespace, executor: Executor) -> None:
        self.namespace = namespace
        self.executor = executor

    def put_graph(
        self,
        graph: Graph,
        name: str | None = None,
        *,
        goal: Label | None = None,
        expected: Expected = None,
        keep_closures: bool = True,
        keep_learned: bool = True,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
        on_dropped: Callable[[list[Closure]], None] | None = None,
        on_unmatched: Callable[[UnmatchedEntries], None] | None = None,
    ) -> Flow[str]:
        """Store a graph until it is deleted, and return its hash.

        A name that is in use moves to this graph, and may carry a default goal. Its overlay is
        applied to the graph, so the hash that the name then has is returned.

        Args:
            keep_closures: Whether to keep the closures, turn rules and infinite weights of updates.
            keep_learned: Whether to keep learned weights and the choice of the default weight.
            on_dropped: Takes the closures that match nothing in `graph`, in place of the warning
                `ClosuresDropped`.
            on_unmatched: Takes the other such entries, in place of the warning `OverlayUnmatched`.

        Raises:
            Conflict: The name is not at the `expected` hash.
        """
        if not isinstance(graph, Graph):
            raise InvalidRequest(f"put_graph takes a Graph, not {quoted(graph)}")
        if name is not None:
            graphs.check_name(name)
        elif goal is not None or expected is not None:
            what = "an expected hash" if goal is None else "a default goal"
            raise InvalidRequest(f"{what} belongs to a name, so give one")
        if goal is not None:
            try:
                goal = as_label(goal)
            except ValueError as error:
                raise InvalidRequest(f"goal: {error}") from None
            graph.labels.index(goal)
        session = Session(self.namespace, timeout)
        if name is None:
            yield from self._upload_graph(session, graph, True, on_progress)
            return graph.hash

        revisions: list[Revision] = []

        def revise(at: names.Version) -> Flow[Revision]:
            applied = yield from self._apply_overlay(
                session, name, at, graph, keep_closures, keep_learned
            )
            revisions[:] = [Revision(*applied, goal)]
            return revisions[0]

        terms = Terms(parse_expected(expected), reset="" if keep_learned else "learning")
        graph_hash = yield from self._replace_graph(
            session, name, graph, revise, terms, on_progress
        )
        for new_graph, overlay, *_ in revisions:
            closures, others = yield from compute(partial(describe_unmatched, new_graph, overlay))
            if closures and on_dropped:
                on_dropped(closures)
            elif closures:
                warnings.warn(ClosuresDropped(closures), stacklevel=4)
            if others and on_unmatched:
                on_unmatched(others)
            elif others:
                warnings.warn(OverlayUnmatched(others), stacklevel=4)
        return graph_hash

    def _upload_graph(
        self, session: Session, graph: Graph, keep: bool, on_progress: OnProgress | None
    ) -> Flow[None]:
        yield from graphs.publish(session, graph, keep=keep, on_progress=on_progress)
        self.executor.cache.put_sent_graph(graph)

    def _replace_graph(
        self,
        session: Session,
        name: str,
        graph: Graph,
        revise: Callable[[names.Version], Flow[Revision]],
        terms: Terms,
        on_progress: OnProgress | None,
    ) -> Flow[str]:
        """Upload `graph`, and only then move `name`, so that its updates do not wait for that."""

        def revise_expected(at: names.Version) -> Flow[Revision]:
            if at.graph_hash is None and terms.expected is not None:
                raise graphs.stale(name, None)
            return revise(at)

        yield from self._upload_graph(session, graph, False, on_progress)
        try:
            receipt = yield from names.advance(
                session, self.executor.cache, name, revise_expected, terms
            )
        except Conflict:
            yield from session.run("abandon", graph.hash)
            raise
        return receipt.graph_hash

    def _apply_overlay(
        self,
        session: Session,
        name: str,
        at: names.Version,
        new: Graph,
        keep_closures: bool,
        keep_learned: bool,
    ) -> Flow[tuple[Graph, Overlay]]:
        """Return `new` with the overlay of the version `at`, which is downloaded only if needed."""
        if at.graph_hash is None or not (keep_closures or keep_learned):
            return new, Overlay.from_graph(new)
        cache = self.executor.cache
        try:
            info = yield from graphs.describe(session, at.graph_hash)
            if not info.trips and overlays.is_overlay_empty(at.overlay_digests):
                return new, Overlay.from_graph(new)
            old = yield from graphs.load(session, cache, at.graph_hash)
        except UnknownGraph:
            if not keep_closures:
                return new, Overlay.from_graph(new)
            raise UnknownGraph(
                f"the stored graph of {quoted(name)} is damaged, and with it any closures and "
                "whatever it learned; import a backup, or put the graph with keep_closures=False"
            ) from None
        try:
            old, overlay = yield from overlays.load_overlay(
                session, cache, name, old, at.overlay_digests
            )
        except UnknownGraph:
            if keep_closures:
                raise
            overlay = Overlay()
        apply = partial(apply_overlay, keep_closures=keep_closures, keep_learned=keep_learned)
        return (yield from compute(lambda: apply(old, overlay, new)))

    def closures(self, graph: str, *, timeout: float | None = None) -> Flow[list[Closure]]:
        """What is closed under a name, and why. Under a hash, every reason is the empty one."""
        loaded, overlay, *_ = yield from self._read_revision(
            Session(self.namespace, timeout), graph
        )
        return (yield from compute(lambda: list_closures(loaded, overlay.entries.rows)))

    def _read_revision(self, session: Session, ref: str) -> Flow[Revision]:
        """Return one consistent version of a name; or the graph of a hash, which has no updates."""
        if not (isinstance(ref, str) and GRAPH_HASH.fullmatch(ref)):
            return (yield from names.read(session, self.executor.cache, ref))
        graph = yield from self.executor.run_on_version(session, ref, self.executor.load_graph)
        return Revision(graph, Overlay.from_graph(graph), None)

    def get_graph(self, graph: str, *, timeout: float | None = None) -> Flow[Graph]:
        """Download a graph by its hash or name."""
        session = Session(self.namespace, timeout)
        return self.executor.run_on_version(session, graph, self.executor.load_graph)

    def graph_info(self, graph: Graph | str, *, timeout: float | None = None) -> Flow[GraphInfo]:
        """Describe a stored graph."""
        session = Session(self.namespace, timeout)

        def describe(session: Session, version: Version) -> Flow[GraphInfo]:
            yield from self._send_if_unsent(session, version.hash)
            info = yield from graphs.describe(session, version.hash)
            return dataclasses.replace(info, name=version.name, goal=version.default_goal)

        return self.executor.run_on_version(session, graph, describe)

    def graphs(self, *, timeout: float | None = None) -> Flow[list[GraphInfo]]:
        """List every name, and every graph that was put without one."""
        return graphs.listing(Session(self.namespace, timeout))

    def delete_graph(
        self, graph: Graph | str, *, expected: Expected = None, timeout: float | None = None
    ) -> Flow[None]:
        """Delete a name; or, given a hash, that graph and every name that points at it.

        The graph and its tables go too, unless another name or a job still needs them.

        Raises:
            Conflict: The name is not at the `expected` hash.
        """
        ref = graph.hash if isinstance(graph, Graph) else str(graph)
        session = Session(self.namespace, timeout)
        yield from self._send_if_unsent(session, ref)
        deleted = yield from graphs.delete(session, ref, parse_expected(expected))
        self.executor.cache.evict_graph(deleted)

    def _send_if_unsent(self, session: Session, graph_hash: str) -> Flow[None]:
        """Leave in Redis what a query would have, had it not been answered in process."""
        if graph := self.executor.cache.get_unsent_graph(graph_hash):
            yield from graphs.publish(session, graph)

    def update(
        self,
        /,
        name: str,
        *,
        expected: Expected = None,
        request_id: str | None = None,
        timeout: float | None = None,
        **changes: Any,
    ) -> Flow[str]:
        """Make a new version of a named graph, move the name to it, and return its hash.

        The changes are the fields of `Changes`, such as `close=[(u, v)]` or `weights={(u, v): 9}`.
        They apply whole or not at all, on top of any concurrent update. Repeating a `request_id`
        within a day returns the first outcome and changes nothing.

        Raises:
            Conflict: The name is not at the `expected` hash, or the `request_id` has been used
                for other changes.
            UnknownNode, InvalidRequest, InvalidGraph: A change does not fit the graph, or a
                `reopen` matches no closure.
        """
        session = Session(self.namespace, timeout)
        checked, name, cache = Changes(**changes), graphs.check_name(name), self.executor.cache
        if request_id == "":
            raise InvalidRequest("request_id is empty; give each update its own, or leave it out")
        fingerprint = (yield from compute(checked.fingerprint)) if request_id else ""

        def check_deadline(start_time: float) -> None:
            if 0 < session.timeout < time.monotonic() - start_time:
                raise LimitExceeded(
                    f"the points of this update take more than timeout={session.timeout:g} s to "
                    "snap; nothing changed, so divide the update or raise the timeout"
                )

        def revise(at: names.Version) -> Flow[Revision]:
            graph, overlay, *_ = yield from names.load(session, cache, name, at)
            check = partial(check_deadline, time.monotonic())
            revised = yield from compute(lambda: checked.revised(graph, overlay, cache, check))
            return Revision(*revised, at.goal)

        terms = Terms(
            parse_expected(expected),
            request_id,
            fingerprint,
            reset="learning" if checked.forget else "",
        )
        return (yield from names.advance(session, cache, name, revise, terms)).graph_hash


def parse_expected(expected: Expected) -> Collection[str] | None:
    if expected is None:
        return None
    hashes = [expected] if isinstance(expected, str) else expected
    if not isinstance(hashes, Collection) or not all(isinstance(each, str) for each in hashes):
        raise InvalidRequest(f"expected is a graph's hash, not {quoted(expected)}")
    return hashes
