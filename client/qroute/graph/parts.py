"""The parts of a graph. Each is hashed and stored apart, so versions share what an edit left.

Edges are sorted by target, source, id and weights, and an edge is known by its place in that order.
An undirected edge has its lower-numbered node as its source.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qroute.graph.labels import Indices, Labels, listed
from qroute.graph.weights import UNNAMED
from qroute.packing import Record, pack, pieces

NO_ID = -1


def digest_of(*data: bytes | memoryview) -> str:
    digest = hashlib.sha256()
    for piece in data:
        digest.update(piece)
    return digest.hexdigest()


def graph_hash(digests: Iterable[str]) -> str:
    """The hash of the graph whose parts have these digests, in the order of `Graph.parts`."""
    return digest_of(" ".join(digests).encode())


def hashes_with_one_weight(digests: Sequence[str]) -> list[str]:
    """Hashes among which is that of `Graph.with_only` for each weight.

    The digests do not tell which parts are weights, or whether the last is the turn rules.
    """
    return [
        graph_hash([digests[0], weight, *digests[2:4], *turns])
        for weight in (*digests[1:2], *digests[4:])
        for turns in ((), digests[4:][-1:])
    ]


class Part(ABC):
    @abstractmethod
    def to_record(self) -> Record: ...

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    def to_bytes(self) -> bytes:
        return pack(self.to_record())

    @cached_property
    def digest(self) -> str:
        return digest_of(*pieces(self.to_record()))


@dataclass(frozen=True, eq=False)
class Topology(Part):
    """The nodes and edges, without weights."""

    labels: Labels
    directed: bool
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    ids: Labels
    id_indices: NDArray[np.int32]
    """Each edge's place in `ids`, or `NO_ID`. Empty if no edge has an id."""

    def __post_init__(self) -> None:
        for array in (self.sources, self.targets, self.id_indices):
            array.flags.writeable = False

    @property
    def nbytes(self) -> int:
        held = (self.labels, self.sources, self.targets, self.ids, self.id_indices)
        return sum(item.nbytes for item in held)

    def edge_ids(self, edges: Indices) -> list[Any] | None:
        """The id of each edge, None for one without; or None if the graph has no ids."""
        if not len(self.id_indices):
            return None
        indices = self.id_indices.take(edges)
        if indices.min(initial=0) != NO_ID:
            return listed(self.ids.take(indices))
        ids = listed(self.ids.take(indices.clip(0)))
        return [None if i == NO_ID else id_ for i, id_ in zip(indices.tolist(), ids, strict=True)]

    def to_record(self) -> Record:
        return {
            "directed": self.directed,
            "sources": self.sources,
            "targets": self.targets,
            "id_indices": self.id_indices,
            **self.labels.to_record("labels"),
            **self.ids.to_record("ids"),
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(
            Labels.from_record(record, "labels"),
            record["directed"],
            record["sources"],
            record["targets"],
            Labels.from_record(record, "ids"),
            record["id_indices"],
        )


@dataclass(frozen=True, eq=False)
class Layer(Part):
    """An array that only means something on one topology: a weight, or what is closed."""

    role: str
    topology: str
    """That topology's digest, so that unrelated graphs never share a part."""
    values: NDArray[Any]
    name: str = UNNAMED
    """Of a weight."""

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def to_record(self) -> Record:
        record = {"role": self.role, "topology": self.topology, "values": self.values}
        return record if self.name == UNNAMED else record | {"name": self.name}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(
            record["role"], record["topology"], record["values"], record.get("name", UNNAMED)
        )
