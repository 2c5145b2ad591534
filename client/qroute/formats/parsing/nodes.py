"""What the text of a cell means as a node. One node is never silently two, or another."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

from qroute.errors import quoted

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_WHOLE_FLOAT = re.compile(r"-?(0|[1-9]\d{0,14})\.0+|-?\d(\.\d+)?e\+(0\d|1[0-4])", re.ASCII)
_DECIMAL = re.compile(r"[-+]?(\d+|\d{1,3}(,\d{3})+)(\.\d*)?(e\+\d\d)?", re.ASCII)
# What programs write for no value; a spreadsheet's errors, and long numbers that it has rounded.
_SPOILT = re.compile(
    r"NA|na|NaN|nan|NAN|NaT|(?i:n/a|<na>|null|none|nil|undefined|\(blank\))|\\N|\?|\.|--?|"
    r"#(N/A|REF!|VALUE!|NAME\?|NUM!|NULL!|DIV/0!)|\d([.,]\d{1,5})?E\+\d\d|"
)
# These two search many labels at once, each between line feeds.
_ANY_SPOILT = re.compile(f"\n(?:{_SPOILT.pattern})\n")
_ANY_DECIMAL = re.compile(f"\n(?:{_DECIMAL.pattern})\n", re.ASCII)
_ALIKE = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")
_EXACT = "--exact-labels (exact_labels=True)"


def typed(texts: Sequence[Any]) -> Sequence[Any]:
    """The labels as integers if every one is written as a plain integer, else as they are.

    None stands for a missing label, and stays.
    """
    if len(texts) and texts[0] is not None and not _INTEGER.fullmatch(texts[0]):
        return texts
    distinct = set(texts) - {None}
    if not all(_INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 for text in distinct):
        return texts
    return list(map({text: int(text) for text in distinct}.get, texts))


def composed(labels: Iterable[Any]) -> list[Any]:
    """With each accent in one code point, as keyboards type it and some programs do not save it."""
    return [unicodedata.normalize("NFC", x) if isinstance(x, str) else x for x in labels]


def as_meant(labels: Sequence[Any], fault: Callable[[int, str], Exception]) -> Sequence[Any]:
    """Each of these labels, respelled where it can only mean another.

    That is so of a difference that cannot be seen, and of `2.0` among whole numbers. Where a
    difference that can be seen may be a slip, `fault` makes the error for that label.
    """
    if _are_plainly_distinct(labels):
        return labels
    meant, first_alike = list(labels), dict[object, int]()
    texts = [_as_seen(str(label)) for label in labels]
    if all(map(_is_whole, texts)) and set(map(type, labels)) == {str}:
        return [str(int(Decimal(text))) for text in texts]
    for i, text in enumerate(texts):
        if _SPOILT.fullmatch(text):
            cause = "looks like a missing or spoilt value"
            raise fault(i, f"the end {quoted(labels[i])} {cause}; if it is a node, pass {_EXACT}")
        if (other := first_alike.setdefault(_folded(text), i)) == i:
            continue
        if texts[other] != text or type(labels[other]) is not type(labels[i]):
            raise fault(
                i,
                f"{quoted(labels[i])} and {quoted(labels[other])} could be one node; "
                f"spell them alike, or keep them apart with {_EXACT}",
            )
        meant[i] = meant[other] = text
    return meant


def _are_plainly_distinct(labels: Sequence[Any]) -> bool:
    """Whether `as_meant` has nothing to do, where that can be seen of all the labels at once."""
    if set(map(type, labels)) != {str} or not "".join(labels).isprintable():
        return False
    text = "\n".join(["", *labels, ""])
    if not text.isascii() and (
        not unicodedata.is_normalized("NFKC", text) or text != text.translate(_ALIKE)
    ):
        return False
    folded = text.casefold()
    if any(odd in text for odd in ("  ", "\n ", " \n", ".\n", ",\n", ";\n", ":\n")):
        return False
    if _ANY_SPOILT.search(text) or _ANY_DECIMAL.search(folded):
        return False
    return len(set(folded[1:-1].split("\n"))) == len(labels)


def _as_seen(text: str) -> str:
    if not text.isascii():
        seen = (letter for letter in text if unicodedata.category(letter) != "Cf")
        text = unicodedata.normalize("NFC", text if text.isprintable() else "".join(seen))
    return " ".join(text.split())


def _is_whole(text: str) -> bool:
    return bool(
        _INTEGER.fullmatch(text) or (_WHOLE_FLOAT.fullmatch(text) and not Decimal(text) % 1)
    )


def _folded(text: str) -> object:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_ALIKE)
    text = text.casefold().rstrip(".,;:")
    return Decimal(text.replace(",", "")) if _DECIMAL.fullmatch(text) else text
