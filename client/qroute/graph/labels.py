"""Node labels, and the canonical numbering of a set of them.

Labels are numbered in sorted order: integers, then strings, then tuples by length. Integers and
tuples stay in arrays, so a large road network or grid has no Python object for each node.
"""

import bisect
import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qroute.errors import UnknownNode, quoted
from qroute.packing import Record

type Label = int | str | tuple[int, ...]
type Indices = NDArray[np.integer[Any]]
type Values = Sequence[Any] | NDArray[Any]
type Column = NDArray[np.int64] | list[Any]
"""Labels in bulk: an array of integers, an array with a row for each tuple, or a list."""


def as_label(value: object) -> Label:
    """Return `value` as a plain label. As in JSON, `[3, 4]` and `{"integer": "7"}` will do.

    Raises:
        ValueError: It is not a 64-bit integer, a string or a tuple of integers.
    """
    if type(value) is int and -(2**63) <= value < 2**63:
        return value
    if isinstance(value, str):
        value.encode()  # a lone surrogate could not be stored
        return str.__str__(value)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple | list) and value:
        return tuple([_as_integer(item, value) for item in value])
    return _as_integer(value, value)


def _as_integer(item: object, label: object) -> int:
    if type(item) is dict and item.keys() == {"integer"}:
        digits = item["integer"]
        if isinstance(digits, str) and re.fullmatch("-?[0-9]{1,30}", digits):
            item = int(digits)
    if hasattr(item, "on_globe") or (type(item) is dict and {"lat", "x"} & item.keys()):
        raise ValueError(f"{quoted(item)} is a point, and here only a node will do")
    if isinstance(item, bool) or not isinstance(item, int | np.integer):
        raise ValueError(f"{quoted(label)} is not an integer, a string or a tuple of integers")
    if not -(2**63) <= item < 2**63:
        raise ValueError(f"{quoted(label)} does not fit in 64 bits; give it as a string")
    return int(item)


def kind_name(label: Label) -> str:
    return {int: "integer", str: "string", tuple: "tuple"}[type(label)]


def spelled(label: Label) -> str:
    """The label as a person types it: `7`, `dock` or `3,4`."""
    return ",".join(map(str, label)) if isinstance(label, tuple) else str(label)


def lookalikes(text: str) -> list[Label]:
    """Every label that is spelled `text`."""
    try:
        numbers = as_label([int(part) for part in text.strip("()[] ").rstrip(",").split(",")])
    except ValueError:
        return [text]
    assert isinstance(numbers, tuple)
    return [text, numbers] if len(numbers) > 1 else [text, numbers[0], numbers]


def listed(column: Column) -> list[Any]:
    """Turn a column into plain labels."""
    if isinstance(column, list):
        return [tuple(label) if type(label) is list else label for label in column]
    return column.tolist() if column.ndim == 1 else list(zip(*column.T.tolist(), strict=True))


def chained(columns: Iterable[Values]) -> Values:
    """Chain columns of labels without letting NumPy turn integers into floats or strings."""
    filled = [column for column in columns if len(column)]
    arrays = [c for c in filled if isinstance(c, np.ndarray) and c.dtype.kind in "iu"]
    if len(arrays) == len(filled) and len({(a.dtype.kind, a.shape[1:]) for a in arrays}) == 1:
        return np.concatenate(arrays)
    labels: list[Any] = []
    for column in filled:
        labels += column.tolist() if isinstance(column, np.ndarray) else column
    return labels


def integer_column(labels: Sequence[Any]) -> NDArray[np.int64] | None:
    """The labels as an array, if every one is a plain 64-bit integer."""
    if set(map(type, labels)) != {int}:
        return None
    try:
        return np.fromiter(labels, np.int64, len(labels))
    except OverflowError:
        return None


MIN_VECTORIZED_COUNT = 32


class Labels:
    """Distinct labels in canonical order, held as one sorted block for each kind."""

    def __init__(self, blocks: Sequence[Column]) -> None:
        self._blocks = [block for block in blocks if len(block)]
        self._starts = [0, *itertools.accumulate(map(len, self._blocks))]
        self._block_of_kind = {_kind(listed(b[:1])[0]): i for i, b in enumerate(self._blocks)}
        self._consecutive = range(0)
        """The integer labels, if they have no gaps, as those of most large graphs do not."""
        if _INTEGER in self._block_of_kind:
            integers = range(int(self._blocks[0][0]), int(self._blocks[0][-1]) + 1)
            if integers.stop - integers.start == len(self._blocks[0]):
                self._consecutive = integers
        self.nbytes = sum(
            sum(map(len, block)) + 64 * len(block) if isinstance(block, list) else block.nbytes
            for block in self._blocks
        )

    @classmethod
    def number(cls, values: Values) -> tuple[Self, Indices]:
        """Return the distinct labels among `values`, and the index of each value.

        Raises:
            ValueError: A value is not a label.
        """
        if not isinstance(values, np.ndarray):
            column = integer_column(values)
        elif values.dtype.kind in "iu" and values.size and values.max() < 2**63:
            column = values.astype(np.int64, copy=False)
        else:
            return cls.number(values.tolist())
        if column is not None:
            block, indices = _number_integers(column) if column.ndim == 1 else _number_rows(column)
            return cls([block]), indices

        blocks: list[Column]
        if set(map(type, values)) == {str}:
            is_ordered = all(
                map(operator.lt, values, itertools.islice(values, 1, None), strict=False)
            )
            plain, ordered = values, list(values) if is_ordered else sorted(dict.fromkeys(values))
            blocks = [ordered]
            as_label("".join(ordered))  # checks them all at once
            if is_ordered:
                return cls(blocks), np.arange(len(ordered), dtype=np.int32)
        else:
            plain = [as_label(value) for value in values]
            ordered = sorted(set(plain), key=lambda label: (_kind(label), label))
            blocks = [
                list(group) if kind == _TEXT else np.array(list(group), np.int64)
                for kind, group in itertools.groupby(ordered, _kind)
            ]
        index = {label: i for i, label in enumerate(ordered)}
        return cls(blocks), np.fromiter(map(index.__getitem__, plain), np.int32, len(plain))

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def kinds(self) -> list[str]:
        """Which of `integer`, `string` and `tuple` occur."""
        return sorted({kind_name(self[start]) for start in self._starts[:-1]})

    def __iter__(self) -> Iterator[Label]:
        return itertools.chain.from_iterable(
            block if isinstance(block, list) else listed(block) for block in self._blocks
        )

    def __getitem__(self, index: int) -> Label:
        i = bisect.bisect_right(self._starts, index) - 1
        at = index - self._starts[i]
        label: Label = listed(self._blocks[i][at : at + 1])[0]
        return label

    def __contains__(self, label: Label) -> bool:
        return self.find(label) >= 0

    def get_pairs(self) -> tuple[int, NDArray[np.int64]]:
        """Return the index of the first label that is two integers, and a row for each such."""
        if (block_index := self._block_of_kind.get(_PAIR)) is None:
            return 0, np.empty((0, 2), np.int64)
        return self._starts[block_index], np.asarray(self._blocks[block_index])

    def take(self, indices: Indices) -> Column:
        """The labels at these indices."""
        if len(self._blocks) != 1:
            return [self[index] for index in indices.tolist()]
        block = self._blocks[0]
        if isinstance(block, list):
            return [block[index] for index in indices.tolist()]
        if self._consecutive:
            return np.add(indices, self._consecutive.start, dtype=np.int64)
        return block.take(indices, axis=0)

    def find(self, label: Label) -> int:
        """The label's index, or -1."""
        if type(label) is int and label in self._consecutive:
            return label - self._consecutive.start
        i = self._block_of_kind.get(_kind(label))
        if i is None:
            return -1
        block: Any = self._blocks[i]
        if isinstance(label, tuple):
            at = bisect.bisect_left(block, list(label), key=np.ndarray.tolist)
            found = at < len(block) and block[at].tolist() == list(label)
        else:
            at = bisect.bisect_left(block if isinstance(label, str) else block.data, label)
            found = at < len(block) and block[at] == label
        return self._starts[i] + at if found else -1

    def find_all(self, labels: Sequence[Label] | Indices) -> Indices:
        """Each label's index, or -1."""
        if isinstance(labels, np.ndarray):
            column = labels
        elif len(labels) >= MIN_VECTORIZED_COUNT and (found := integer_column(labels)) is not None:
            column = found
        else:
            return np.fromiter(map(self.find, labels), np.int64, len(labels))
        if _INTEGER not in self._block_of_kind:
            return np.full(len(labels), -1)
        block = np.asarray(self._blocks[0])
        if span := self._consecutive:
            at = np.subtract(column, span.start, dtype=np.int64)
            at[(column < block[0]) | (column > block[-1])] = -1
            return at
        at = block.searchsorted(column)
        return np.where(block.take(at, mode="clip") == column, at, -1)

    def index(self, label: Label) -> int:
        """The label's index.

        Raises:
            UnknownNode: There is no such label.
        """
        index = self.find(label)
        if index < 0:
            raise self.unknown(label)
        return index

    def indices(self, labels: Sequence[Label]) -> Indices:
        """Each label's index, or `UnknownNode` for the first that is missing."""
        found = self.find_all(labels)
        if len(found) and found[first := int(found.argmin())] < 0:
            raise self.unknown(labels[first])
        return found

    def unknown(self, label: Label) -> UnknownNode:
        """The error for a missing label, which points out one that only looks the same."""
        message = f"the graph has no node {quoted(label)}"
        for other in lookalikes(spelled(label)):
            if other in self:
                return UnknownNode(f"{message}; it has the {kind_name(other)} {quoted(other)}")
        return UnknownNode(message)

    @cached_property
    def mean_size(self) -> int:
        """About the bytes that one label takes in a record, from a sample."""
        sample = listed(self.take(np.arange(0, len(self), len(self) // 32 + 1)))
        sizes = [len(ascii(x)) + 1 if isinstance(x, str) else 8 * np.size(x) for x in sample]
        return sum(sizes) // max(1, len(sizes))

    def longest(self) -> int:
        """The size in bytes of the largest label."""
        sizes = (
            max(map(len, map(str.encode, block))) if isinstance(block, list) else block[:1].nbytes
            for block in self._blocks
        )
        return max(sizes, default=0)

    def to_record(self, name: str) -> Record:
        return {name: len(self._blocks)} | {f"{name}.{i}": b for i, b in enumerate(self._blocks)}

    @classmethod
    def from_record(cls, record: Record, name: str) -> Self:
        return cls([record[f"{name}.{i}"] for i in range(record[name])])


_INTEGER, _TEXT, _PAIR = -1, 0, 2


def _kind(label: Label) -> int:
    """Rank the kinds of label in canonical order. A tuple's kind is its length."""
    if isinstance(label, tuple):
        return len(label)
    return _TEXT if isinstance(label, str) else _INTEGER


def _number_integers(values: NDArray[np.int64]) -> tuple[NDArray[np.int64], Indices]:
    low, high = int(values.min()), int(values.max())
    if high - low > 4 * len(values):
        return np.unique(values, return_inverse=True)
    # Ids are usually dense, and then marking them is many times faster than sorting them.
    offsets = values - low
    present = np.zeros(high - low + 1, bool)
    present[offsets] = True
    return np.flatnonzero(present) + low, (present.cumsum(dtype=np.int32) - 1).take(offsets)


def _number_rows(rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], Indices]:
    if rows.ndim != 2:
        raise ValueError(f"an array of labels has one or two dimensions, not {rows.ndim}")
    order = np.lexsort(rows.T[::-1])
    rows = rows[order]
    is_first = np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)]
    indices = np.empty(len(rows), np.int32)
    indices[order] = is_first.cumsum() - 1
    return rows[is_first], indices
