"""The `.qroute` file: one version of a graph with its whole overlay.

    signature | a packed record (see `packing.py`) | SHA-256 of all before it

The record has the format version, the name and its default goal, and the records of the graph's
parts and of the overlay's.
"""

import contextlib
import hashlib
import os
import re
import uuid
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qroute.errors import InvalidGraph, InvalidRequest, quoted
from qroute.graph import Graph, validation
from qroute.graph.labels import as_label
from qroute.graph.overlay.entries import NODE_CLOSURES, Entries
from qroute.graph.overlay.overlay import Overlay
from qroute.graph.stored import graph_from_records
from qroute.graph.turns import MAX_RULE_NODES
from qroute.packing import Record, nest_records, pieces, unnest_records, unpack
from qroute.store.graphs import check_name
from qroute.store.names import Revision

SUFFIX = ".qroute"
SIGNATURE = b"\x89qroute\n"
FORMAT_VERSION = 1
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Backup(NamedTuple):
    name: str | None
    revision: Revision


def get_file_name(ref: str) -> str:
    """Return a file name for a graph's name or hash, safe and distinct on any file system."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", ref):
        return ref + SUFFIX
    slug = re.sub(r"[^a-z0-9]+", "-", ref.lower()).strip("-")[:60] or "graph"
    return f"{slug}.{hashlib.sha256(ref.encode()).hexdigest()[:16]}{SUFFIX}"


def write_backup(path: Path, backup: Backup) -> None:
    """Write `path` atomically, so that a failure leaves any earlier file as it was."""
    graph, overlay, goal, _ = backup.revision
    record = {
        "format_version": FORMAT_VERSION,
        "name": backup.name,
        "goal": goal,
        "graph_part_count": len(graph.parts),
        **nest_records([part.to_record() for part in (*graph.parts, *overlay.parts)]),
    }
    checksum, temporary_path = hashlib.sha256(), path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        with temporary_path.open("xb") as file:
            for piece in (SIGNATURE, *pieces(record)):
                checksum.update(piece)
                file.write(piece)
            file.write(checksum.digest())
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            temporary_path.unlink()
        raise InvalidRequest(f"cannot write {quoted(str(path))}: {error.strerror}") from None


def read_backup(path: Path) -> Backup:
    """Read and verify the file at `path`.

    Raises:
        InvalidGraph: It is unreadable, damaged, or not a backup of this or an earlier release.
    """
    title = quoted(path.name)
    try:
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) != SIGNATURE:
                raise InvalidGraph(f"{title} is not a file that export_graph or backup wrote")
            data = file.read()
    except OSError as error:
        raise InvalidGraph(f"cannot read {quoted(str(path))}: {error.strerror}") from None
    checksum = hashlib.sha256(SIGNATURE)
    checksum.update(memoryview(data)[:-_CHECKSUM_BYTES])
    if checksum.digest() != data[-_CHECKSUM_BYTES:]:
        raise InvalidGraph(f"{title} is damaged or truncated: its checksum does not match")
    try:
        return _parse_backup(unpack(data))
    except (InvalidGraph, InvalidRequest) as error:
        raise InvalidGraph(f"{title} cannot be imported: {error}") from None
    except ValueError, TypeError, LookupError, AttributeError, OverflowError:
        raise InvalidGraph(f"{title} cannot be imported: its records are malformed") from None


def _parse_backup(record: Record) -> Backup:
    if record["format_version"] != FORMAT_VERSION:
        raise InvalidGraph("a newer qroute wrote it; upgrade this one")
    records, part_count = unnest_records(record), record["graph_part_count"]
    graph, overlay = (
        graph_from_records(records[:part_count]),
        Overlay.from_records(records[part_count:]),
    )
    for own_graph, entries in (
        (graph, overlay.entries),
        *((each.graph, each.entries) for each in overlay.fragments),
    ):
        validation.check_graph(own_graph)
        _check_entries(entries, own_graph)
    for fragment in overlay.fragments:
        if fragment.estimates:
            validation.check_estimates(fragment.estimates, 0)
    validation.require_consistent("closure reasons", overlay.entries.apply_closures(graph) is graph)
    name, goal = record["name"], record["goal"]
    revision = Revision(graph, overlay, None if goal is None else as_label(goal))
    return Backup(None if name is None else check_name(name), revision)


def _check_entries(entries: Entries, graph: Graph) -> None:
    rows, measurements = entries.rows, entries.measurements
    counts = np.where(rows.mark_kinds(NODE_CLOSURES), graph.node_count, graph.edge_count)
    validation.check_array("closure reasons", rows.items, np.int32, counts.shape, 0, np.inf)
    validation.require_consistent("closure reasons", (rows.items < counts).all())
    validation.require_consistent(
        "closure reasons", all(type(tag.text) is str is type(tag.origin) for tag in rows.tags)
    )
    for rule in entries.turn_rules:
        validation.require_consistent("turn rules", 3 <= len(rule) <= MAX_RULE_NODES)
        validation.require_consistent(
            "turn rules", all(node in range(graph.node_count) for node in rule)
        )
    for costs in (*(entry.costs for entry in entries.turn_rules.values()), entries.u_turn or {}):
        validation.require_consistent("turn costs", all(cost >= 0 for cost in costs.values()))
    shape = (len(measurements.edges),)
    validation.check_array(
        "measurements", measurements.edges, np.int64, shape, 0, graph.edge_count - 1
    )
    for column, dtype in zip(measurements[1:], (np.float64, np.float64, np.float32), strict=True):
        validation.check_array("measurements", np.asarray(column), dtype, shape, 0, np.inf)
