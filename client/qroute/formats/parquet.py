"""Parquet files, as a sheet whose first row is the names of the columns."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qroute.errors import quoted
from qroute.formats.parsing import archives
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.sheet import Sheet
from qroute.graph.weight_fields import is_weight_name

_INDEX = "__index_level_"
_UNITS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def is_parquet(data: bytes) -> bool:
    return bool(re.match(rb"PAR1[\0-\x08\x0e-\x1f]", data))


def read(document: Document) -> Sheet:
    try:
        table = _table(document)
    except pa.ArrowException, OSError, UnicodeError:
        raise document.error("this is not a Parquet file, or it is damaged or cut short") from None
    return Sheet(document, table, np.arange(len(table)) + 1).without_blanks()


def _table(document: Document) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    def check(size: int) -> None:
        archives.check_expansion(size, len(document.data), "Parquet file", "save it as CSV")

    file = ParquetFile(pa.py_buffer(document.data))
    metadata = file.metadata
    document.limits.check_size(edges=metadata.num_rows)
    check(sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)))
    # Lists and blobs, such as shapes, hold no node and no weight.
    names = [field.name for field in file.schema_arrow if _is_plain(field.type)]
    for field in file.schema_arrow:
        if is_weight_name(field.name) and not _is_plain(field.type):
            raise document.error(f"the column {quoted(field.name)} holds neither numbers nor text")
    # pandas puts its index last, where a CSV has it first.
    names.sort(key=lambda name: not name.startswith(_INDEX))
    check(size := 4 * metadata.num_rows * len(names))

    # Text stays in its dictionary until its full size is known.
    file = ParquetFile(pa.py_buffer(document.data), read_dictionary=names)
    batches = [pa.record_batch([[name] for name in _headings(names)], _numbers(names))]
    for batch in file.iter_batches(columns=names):
        check(size := size + sum(map(_text_bytes, batch.columns)))
        batches.append(pa.record_batch([_texts(cells) for cells in batch.columns], _numbers(names)))
    return pa.Table.from_batches(batches)


def _is_plain(kind: pa.DataType) -> bool:
    is_blob = "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType)
    return not (pa.types.is_nested(kind) or is_blob)


def _headings(names: list[str]) -> list[str]:
    return ["" if name.startswith(_INDEX) else name for name in names]


def _numbers(names: list[str]) -> list[str]:
    return [str(column) for column in range(len(names))]


def _text_bytes(cells: pa.Array) -> int:
    if not pa.types.is_dictionary(cells.type):
        return 0
    lengths = pc.binary_length(cells.dictionary.cast(pa.string()))
    return pc.sum(lengths.take(cells.indices)).as_py() or 0


def _texts(cells: pa.Array) -> pa.Array:
    if pa.types.is_duration(cells.type):
        ticks = cells.cast(pa.int64()).cast(pa.float64(), safe=False)
        cells = pc.divide(ticks, _UNITS_A_SECOND[cells.type.unit])
    return cells.cast(pa.string()).fill_null("")
