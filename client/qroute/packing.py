"""The byte format of everything stored: a JSON header, then raw little-endian arrays.

    header length (8 bytes) | [fields, [[name, dtype, shape], ...]] | array | array | ...

Each section is padded to 8 bytes. Equal records give equal bytes on every machine, so the bytes
can be hashed. Reading never runs code.
"""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic_core import from_json

Record = dict[str, Any]
"""Named values, each either JSON or a numeric array."""


def pack(record: Record) -> bytes:
    return b"".join(pieces(record))


def pieces(record: Record) -> list[bytes | memoryview]:
    """The bytes of a record, with no array copied."""
    fields, layout, sections = {}, [], []
    for name, value in sorted(record.items()):
        if isinstance(value, np.ndarray):
            array = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
            layout.append([name, array.dtype.str, array.shape])
            sections += [array.ravel().data, memoryview(bytes(-array.nbytes % 8))]
        else:
            fields[name] = value
    header = json.dumps([fields, layout], separators=(",", ":"), allow_nan=False).encode()
    header += b" " * (-len(header) % 8)
    return [len(header).to_bytes(8, "little"), header, *sections]


def unpack(data: bytes) -> Record:
    """Read a record. Its arrays are read-only views of `data`."""
    offset = 8 + int.from_bytes(data[:8], "little")
    fields, layout = from_json(data[8:offset])
    record: Record = fields
    for name, dtype, shape in layout:
        array = np.frombuffer(data, dtype, math.prod(shape), offset)
        record[name] = array.reshape(shape)
        offset += array.nbytes + -array.nbytes % 8
    return record


def nest_records(records: Sequence[Record]) -> Record:
    """Return one record that holds all of `records`, with no array copied."""
    return {
        f"{index}/{name}": value
        for index, record in enumerate(records)
        for name, value in record.items()
    }


def unnest_records(record: Record) -> list[Record]:
    """Return the records that `nest_records` put into `record`."""
    records: dict[int, Record] = {}
    for key, value in record.items():
        index, separator, name = key.partition("/")
        if separator:
            records.setdefault(int(index), {})[name] = value
    return [records[index] for index in range(len(records))]


def size_of(value: object) -> int:
    """Roughly the memory that a record or a part of one keeps alive, in bytes."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, str):
        return 64 + len(value)
    if isinstance(value, (list, tuple)):
        if len(value) > 8 and set(map(type, value)) <= {int, float}:
            return 40 * len(value)
        if len(value) > 8 and set(map(type, value)) == {str}:
            return 56 + 64 * len(value) + sum(map(len, value))
        return 56 + sum(map(size_of, value))
    if isinstance(value, dict):
        return sum(map(size_of, value.values()))
    return 40
