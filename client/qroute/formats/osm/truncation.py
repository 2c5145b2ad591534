"""Detects a PBF file that is truncated at a block boundary.

XML and archives have end markers, which their parsers check. PBF has none, so the evidence is in
its contents: writers emit nodes, then ways, then relations, in blocks of a fixed element count.
"""

import re
from pathlib import Path

import numpy as np

from qroute.formats.osm import opl, pbf
from qroute.formats.parsing.binary import is_pbf
from qroute.formats.parsing.document import Document

_FULL_BLOCK_ELEMENTS = 8000
_MAX_ORPHAN_FRACTION = 0.01
"""Complete extracts have a few untagged nodes outside every way: under 0.1% in those tested."""
_NODE_REFERENCE = re.compile(rb"n-?\d+")


def check_truncation(
    document: Document, opl_path: Path, *, way_count: int, relation_count: int
) -> tuple[str, ...]:
    """Return a note on what `document` may have lost, if it could be truncated.

    Raises:
        InvalidGraph: Its nodes belong to ways that it does not contain.
    """
    if not is_pbf(document.data):
        return ()
    if not way_count:
        raise document.error(
            "it has no roads: the file has no ways, so it may be truncated; fetch it again"
        )
    element_count = pbf.count_last_block_elements(document.data)
    ends_with_full_block = element_count > 0 and element_count % _FULL_BLOCK_ELEMENTS == 0
    if ends_with_full_block and not relation_count:
        orphan_count, node_count = _count_orphan_nodes(opl_path)
        if orphan_count > _MAX_ORPHAN_FRACTION * node_count:
            raise document.error(
                f"the file is truncated: it ends with a full block, has no relations, and "
                f"{orphan_count:,} of its {node_count:,} nodes are untagged and in no way; "
                "fetch it again"
            )
    if not relation_count:
        return (
            "any turn restrictions: the PBF file has no relations, so it may be truncated; "
            "compare its size or checksum with the source",
        )
    if ends_with_full_block:
        return (
            "any further turn restrictions: the PBF file ends with a full block of "
            f"{element_count:,} elements, so it may be truncated; "
            "compare its size or checksum with the source",
        )
    return ()


def _count_orphan_nodes(opl_path: Path) -> tuple[int, int]:
    """Return the number of untagged nodes that no way refers to, and the number of all nodes."""
    untagged_ids, node_count = [np.empty(0, np.int64)], 0
    for block in opl.blocks(opl_path, b"n"):
        is_untagged = np.array([tags == b"T" for tags in block.tags])
        untagged_ids.append(block.ids[is_untagged & ~block.is_deleted])
        node_count += len(block.ids)
    node_ids = np.unique(np.concatenate(untagged_ids))
    is_orphan = np.ones(len(node_ids), bool)
    for block in opl.blocks(opl_path, b"w"):
        references = opl.integers(_NODE_REFERENCE.findall(b" ".join(block.rest[0])))
        indices = node_ids.searchsorted(references)
        is_in_range = indices < len(node_ids)
        indices = indices[is_in_range]
        is_orphan[indices[node_ids[indices] == references[is_in_range]]] = False
    return int(is_orphan.sum()), node_count
