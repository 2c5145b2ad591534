"""What people call a graph's nodes, and the streets that its edges belong to."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidGraph, quoted
from qroute.graph.labels import Indices, Values
from qroute.graph.parts import Part
from qroute.packing import Record


class Texts(NamedTuple):
    """A column of names, with each held once."""

    distinct: list[str]
    """Sorted, and each in use. The first is the empty one, which stands for no name."""
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, values: Values) -> Texts:
        """From a text or None for each item."""
        spelling = {value: _storable(value) for value in dict.fromkeys(values)}
        distinct = sorted({"", *spelling.values()})
        place = {text: code for code, text in enumerate(distinct)}
        code_of = {value: place[text] for value, text in spelling.items()}
        return cls(distinct, np.fromiter(map(code_of.__getitem__, values), np.int32, len(values)))

    def take(self, items: Indices) -> Texts:
        """The names of these items. One numbered -1 has none."""
        codes = np.where(items < 0, 0, self.codes.take(items))
        used, codes = np.unique(np.append(0, codes), return_inverse=True)
        return Texts([self.distinct[code] for code in used.tolist()], codes[1:].astype(np.int32))

    def listed(self) -> list[str | None]:
        return [self.distinct[code] or None for code in self.codes.tolist()]


def _storable(name: object) -> str:
    if not isinstance(name, str | None):
        raise InvalidGraph(f"a name is text or None, not {quoted(name)}")
    return (name or "").encode(errors="replace").decode()


@dataclass(frozen=True, eq=False)
class Names(Part):
    """A column of names: its `role` is `node_names` for nodes, or `streets` for edges."""

    role: str
    topology: str
    texts: Texts

    @classmethod
    def of(cls, role: str, topology: str, texts: Texts | None) -> Self | None:
        """None if nothing has a name."""
        return cls(role, topology, texts) if texts and len(texts.distinct) > 1 else None

    @property
    def nbytes(self) -> int:
        distinct, codes = self.texts
        return codes.nbytes + sum(map(len, distinct)) + 64 * len(distinct)

    def to_record(self) -> Record:
        return {"role": self.role, "topology": self.topology, **self.texts._asdict()}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record["role"], record["topology"], Texts(record["distinct"], record["codes"]))
