"""Long runs of lines that all hold the same numbers, as in DIMACS and Matrix Market."""

import re
from typing import Any

from numpy.typing import NDArray

from qroute.errors import quoted
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.splitting import split

_REAL = r"[-+]?(?i:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)"
_REALS = {"WEIGHT", "VALUE", "X", "Y"}


def read_records(document: Document, skip: int, form: str, mark: str) -> list[NDArray[Any]]:
    """The lines of the records, then an array for each word in capitals of their `form`.

    A word in lower case is written as it is, and `mark` begins a comment.
    """
    words = form.split()
    sheet = split(document, skip, " ", len(words), mark)
    columns = [
        sheet.floats(i) if word in _REALS else sheet.integers(i, plain=False)
        for i, word in enumerate(words)
        if word.isupper()
    ]
    arrays = [column for column in columns if column is not None]
    is_tagged = words[0].isupper() or set(sheet.coded(0)[0]) <= {words[0]}
    if len(arrays) == len(columns) and sheet.width <= len(words) and is_tagged:
        return [sheet.lines, *arrays]
    parts = (_REAL if w in _REALS else r"-?\d{1,18}" if w.isupper() else w for w in words)
    pattern = re.compile(" ".join(parts), re.ASCII)
    for row in sheet:
        if not pattern.fullmatch(found := " ".join(row.cells)):
            raise sheet.error(f"expected '{form}', but found {quoted(found)}", row)
    raise sheet.error("a number is too large for a float")
