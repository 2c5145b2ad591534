"""Finds the delimiter and the comments of a table, as spreadsheets save it and people type it."""

import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from qroute.errors import quoted
from qroute.formats.parsing.cells import Row, is_quantity
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.sheet import Sheet
from qroute.formats.parsing.splitting import split
from qroute.graph.weight_fields import SAMPLE_SIZE

_MARKS = ("#", "%")
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]++|"")*+("|\Z)')
_SPACED_EDGE = re.compile(r"[^\s,;]+\s+[^\s,;]+\s+[\d.,]+")


def read_delimited(document: Document) -> Sheet:
    """Text divided by tabs, semicolons, commas, bars or spaces."""

    def lines() -> Iterable[str]:
        return (line.decode(errors="replace").strip() for line in io.BytesIO(document.utf8))

    unmarked = (line for line in lines() if re.match(r"[^#%]|.\w+[,;\t|][#%]\w", line))
    sample = _QUOTED.sub("_", "\n".join(itertools.islice(unmarked, SAMPLE_SIZE))).split("\n")
    delimiter = _delimiter(sample)
    width = max(_usual_width(sample, delimiter), 1)
    are_integers = all(re.match(rf"\d+ *[\t{delimiter}]", line) for line in sample[1:] or sample)
    judge = _Comments(document, delimiter, width, are_integers)

    comments, skip = [], 0
    for line, text in enumerate(lines(), 1):
        if text.startswith(_MARKS) and judge.is_comment(text, line, is_first=True):
            comments.append(Row(line, [text.lstrip("#% \t")]))
        elif text and (width == 1 or re.search(f'["\t{delimiter}]', text)):  # not a title
            break
        skip = line
    sheet = split(document, skip, delimiter, width, "".join(_MARKS), judge.is_comment)
    return replace(sheet, comments=comments)


def whole_lines(document: Document) -> Sheet:
    """Text as one column, without its comments."""
    return split(document, 0, "\x1f", 1, "".join(_MARKS))


@dataclass
class _Comments:
    """Tells a comment from a row whose first node begins with a comment's mark."""

    document: Document
    delimiter: str
    width: int
    has_integer_nodes: bool

    def is_comment(self, text: str, line: int, is_first: bool = False) -> bool:
        cells = [cell.strip(' "') for cell in _split(text, self.delimiter)]
        first, name = cells[0], cells[0].lstrip("#% ")
        if not name or not 2 <= len(cells) <= self.width or first[1] in _MARKS:
            return True
        is_spaced = first[1] == " "
        is_short, has_number = len(cells) < self.width, any(map(is_quantity, cells[1:]))
        if is_first and not has_number and self._opening_cells.isdisjoint(cells):
            return is_spaced or is_short  # or else it is the header
        if first in self._marked_cells:
            return False
        if not is_spaced and (is_short or self._marked_cells):
            return is_short
        if is_spaced:
            if self.has_integer_nodes or name in self._cells:
                return True  # such as a row that is commented out
            has_weight = any(map(is_quantity, cells[2:])) and f"{self.delimiter} " not in text
            signs_of_a_row = cells[1] in self._cells, has_weight, not is_short
            if sum(signs_of_a_row) < 2:
                return True
        raise self.document.error(
            f"{quoted(text)} could be a comment or a row; begin a comment with "
            f"{text[0] * 2}, or put quotes around the first cell of a row",
            line,
        )

    @cached_property
    def _marked_cells(self) -> set[str]:
        """Those that begin with a mark, and not at the start of a line."""
        pattern = rf'\S *[{self.delimiter}] *"?([#%] *\w[^{self.delimiter}"\n]*)'
        return set(map(str.strip, re.findall(pattern, self.document.text)))

    @cached_property
    def _cells(self) -> set[str]:
        return self._unmarked_cells(self.document.text)

    @cached_property
    def _opening_cells(self) -> set[str]:
        return self._unmarked_cells(self.document.opening)

    def _unmarked_cells(self, text: str) -> set[str]:
        rows = re.sub(r"(?m)^[ \t]*[#%].*", "", text)
        return set(map(str.strip, re.split(rf'[{self.delimiter}"\n]', rows))) - {""}


def _split(line: str, delimiter: str) -> list[str]:
    return line.split(None if delimiter == " " else delimiter)


def _usual_width(lines: Iterable[str], delimiter: str) -> int:
    widths = Counter(len(_split(line, delimiter)) for line in lines)
    return max(widths, key=lambda width: (width > 1, widths[width], width))


def _delimiter(lines: Sequence[str]) -> str:
    # A tab after a comma only lines the columns up.
    lines = [re.sub(r"(?<=[,;])\t+", " ", line) for line in lines]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;,|"}
    best = max(counts, key=counts.__getitem__)
    last_two_agree = all(best in line for line in lines[-2:])
    if 2 * counts[best] < len(lines) and not last_two_agree:
        return " "
    # In `a b 1,5` the comma is a decimal mark, and `a b<tab>1` has three cells.
    split_lines = [line for line in lines if best in line]
    if _usual_width(lines, best) == 2 and all(map(_SPACED_EDGE.fullmatch, split_lines)):
        return " "
    return best
