"""Closes and reopens edges and nodes, under a reason."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from qroute.errors import InvalidRequest, UnknownNode, listing, quoted
from qroute.graph.labels import Indices
from qroute.graph.overlay.entries import (
    EDGE_CLOSURES,
    NODE_CLOSURES,
    Kind,
    Mask,
    Rows,
    Tag,
    encode_reference,
    list_references,
)
from qroute.graph.overlay.overlay import Fragment, Overlay, limit_fragments
from qroute.graph.pointing import Finder
from qroute.graph.points import Point
from qroute.graph.references import matches


class ClosureEditor(NamedTuple):
    """Edits the closures of edges, or those of nodes, on the graph of `finder`."""

    finder: Finder
    reason: str
    of_nodes: bool

    def apply_changes(
        self, overlay: Overlay, close: Sequence[Any], reopen: Sequence[Any]
    ) -> Overlay:
        """Return `overlay` with the reason added to `close` and lifted from `reopen`.

        Raises:
            InvalidRequest: A reference in `reopen` is closed only for other reasons, or also
                occurs in `close`.
            UnknownNode, InvalidRequest: A reference names nothing.
        """
        items, indices = self._find_items(close)
        if reopen:
            overlay = self._reopen(overlay, reopen, items)
        if close:
            added = Rows(items, indices, [self._create_tag(reference) for reference in close])
            overlay = overlay.replace_entries(rows=overlay.entries.rows | added)
        return overlay

    def _create_tag(self, reference: Any) -> Tag:
        is_point = isinstance(reference, Point)
        if self.of_nodes:
            return Tag(
                Kind.CLOSED_NODE, self.reason, encode_reference(reference) if is_point else ""
            )
        if isinstance(reference, tuple):
            return Tag(Kind.CLOSED_BY_ENDPOINTS, self.reason)
        kind = Kind.CLOSED_BY_POINT if is_point else Kind.CLOSED_BY_ID
        return Tag(kind, self.reason, encode_reference(reference))

    def _find_items(self, references: Sequence[Any]) -> tuple[Indices, Indices]:
        """Return the edges or nodes of `references`, and for each an index into those."""
        if not self.of_nodes:
            return self.finder.edges(references)
        # `Finder.nodes` returns the nodes of labels first, and then those of points.
        order = np.argsort([isinstance(each, Point) for each in references], kind="stable")
        return self.finder.nodes(references), order

    def _reopen(self, overlay: Overlay, references: Sequence[Any], closing: Indices) -> Overlay:
        """Lift the reason from what `references` name now, and from what they once closed.

        An upload may have split, renumbered or removed what a reference closed. Its rows then
        have that reference as their origin.
        """
        items, item_references = self._find_reopened_items(references, overlay)
        if np.isin(items, closing).any():
            subject = "a node" if self.of_nodes else "an edge"
            raise InvalidRequest(f"one update both closes and reopens {subject}")

        # The rows that the references name now, each with the index of its reference.
        rows = overlay.entries.rows
        candidates = np.flatnonzero(rows.mark_kinds(self._kinds))
        candidates = candidates[rows.items[candidates].argsort()]
        positions, item_indices, _ = matches(rows.items[candidates], items)
        named_rows, indices = candidates[positions], item_references[item_indices]
        has_reason = rows.mark_rows(self._has_reason)[named_rows]

        origins = self._list_origins(
            references, rows.take_rows(named_rows[has_reason]), indices[has_reason]
        )
        is_lifted = self._mark_origins(rows, origins)
        lifted_origins = {tag.origin for tag in rows.take_rows(is_lifted).list_tags()}
        for index in np.setdiff1d(indices, indices[has_reason]).tolist():
            if lifted_origins.isdisjoint(self._list_spellings(references[index])):
                raise self._describe_mismatch(
                    references[index], rows.take_rows(named_rows[indices == index])
                )
        is_lifted[named_rows[has_reason]] = True

        lifted = rows.take_rows(is_lifted)
        entries = dataclasses.replace(overlay.entries, rows=rows.take_rows(~is_lifted))
        spellings = (
            self._list_fragment_spellings(references, items, item_references)
            if overlay.fragments
            else set()
        )
        fragments = [
            self._reopen_in_fragment(each, spellings, origins) for each in overlay.fragments
        ]
        overlay = Overlay(entries, limit_fragments(fragments))
        if id_tags := set(lifted.select_kinds({Kind.CLOSED_BY_ID}).list_tags()):
            return overlay.map_entries(
                lambda each: dataclasses.replace(each, rows=each.rows.detach_ids(id_tags))
            )
        return overlay

    def _list_fragment_spellings(
        self, references: Sequence[Any], items: Indices, indices: Indices
    ) -> set[str]:
        """Return `references` as origins, and both directions of each edge that a point names."""
        graph, named = self.finder.graph, list(references)
        for edge, index in zip(items.tolist(), indices.tolist(), strict=True):
            if isinstance(references[index], Point) and not self.of_nodes:
                ends = tuple(
                    graph.labels[each[edge]]
                    for each in (graph.topology.sources, graph.topology.targets)
                )
                named += ends, ends[::-1]
        return {text for each in named for text in self._list_spellings(each)}

    def _reopen_in_fragment(
        self, fragment: Fragment, spellings: set[str], origins: set[str]
    ) -> Fragment:
        """Lift the unmatched rows with these `origins`, or whose own labels are in `spellings`."""
        rows = fragment.entries.rows
        is_named = np.array(
            [text in spellings for text in list_references(rows, fragment.graph)], bool
        )
        is_named &= rows.mark_rows(self._has_reason)
        if not (is_lifted := is_named | self._mark_origins(rows, origins)).any():
            return fragment
        return fragment.replace_entries(rows=rows.take_rows(~is_lifted))

    def _mark_origins(self, rows: Rows, origins: set[str]) -> Mask:
        return rows.mark_rows(lambda tag: self._has_reason(tag) and tag.origin in origins)

    def _describe_mismatch(self, reference: Any, rows: Rows) -> InvalidRequest:
        reasons = sorted({tag.text for tag in rows.list_tags()})
        return InvalidRequest(
            f"{quoted(reference)} is not closed for the reason {quoted(self.reason)}; "
            f"the reasons that hold are {listing(reasons)}"
        )

    def _find_reopened_items(
        self, references: Sequence[Any], overlay: Overlay
    ) -> tuple[Indices, Indices]:
        """As `_find_items`, but a reference that once closed something may name nothing now."""
        with contextlib.suppress(UnknownNode, InvalidRequest):
            return self._find_items(references)
        origins = {tag.origin for tag in overlay.entries.rows.tags}
        for fragment in overlay.fragments:
            rows = fragment.entries.rows
            origins.update((tag.origin for tag in rows.tags), list_references(rows, fragment.graph))
        is_origin = np.array(
            [not origins.isdisjoint(self._list_spellings(each)) for each in references]
        )
        others = np.flatnonzero(~is_origin)
        items, indices = self._find_items([references[index] for index in others.tolist()])
        found = {None: (items, others[indices])}
        for index in np.flatnonzero(is_origin).tolist():
            with contextlib.suppress(UnknownNode, InvalidRequest):
                items = self._find_items([references[index]])[0]
                found[references[index]] = items, np.full(len(items), index)
        all_items, all_indices = map(np.concatenate, zip(*found.values(), strict=True))
        return all_items, all_indices

    def _list_origins(self, references: Sequence[Any], rows: Rows, indices: Indices) -> set[str]:
        """Return the origins to lift whole, given that `references[indices]` name `rows`."""
        # A point on one piece of a split edge names the others too, but not the rest of an id.
        origins = {
            tag.origin
            for tag, index in zip(rows.list_tags(), indices.tolist(), strict=True)
            if isinstance(references[index], Point) and tag.origin.startswith(("[", "{"))
        }
        # Labels that name a closure now may have been another street's before a renumbering.
        current = {references[index] for index in indices.tolist()}
        for reference in references:
            if not (self._is_by_labels(reference) and reference in current):
                origins.update(self._list_spellings(reference))
        return origins - {""}

    def _is_by_labels(self, reference: Any) -> bool:
        return not isinstance(reference, Point) if self.of_nodes else isinstance(reference, tuple)

    def _list_spellings(self, reference: Any) -> list[str]:
        """Return `reference` as an origin, and also reversed if it is an undirected edge."""
        if self.of_nodes or self.finder.graph.directed or not isinstance(reference, tuple):
            return [encode_reference(reference)]
        return [encode_reference(reference), encode_reference(reference[::-1])]

    @property
    def _kinds(self) -> frozenset[Kind]:
        return NODE_CLOSURES if self.of_nodes else EDGE_CLOSURES

    def _has_reason(self, tag: Tag) -> bool:
        return tag.kind in self._kinds and tag.text == self.reason
