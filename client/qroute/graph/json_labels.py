"""Labels in JSON. A reader that has only doubles, as JavaScript does, rounds integers past 2^53."""

from typing import Annotated, Any, TypedDict

from pydantic import Field

from qroute.graph.labels import Column

LARGEST_EXACT = 2**53


class WideInteger(TypedDict):
    """An integer past 2^53."""

    integer: Annotated[str, Field(pattern=r"^-?[0-9]{1,19}$")]


type JsonId = int | WideInteger | str
type JsonLabel = JsonId | tuple[int | WideInteger, ...]


def json_label(label: Any) -> Any:
    """The label, or id or None, with each wide integer spelled out. `as_label` reads it back."""
    if type(label) is int and abs(label) > LARGEST_EXACT:
        return WideInteger(integer=str(label))
    return tuple(map(json_label, label)) if isinstance(label, tuple | list) else label


def has_wide(column: Column | None) -> bool:
    """Whether `json_label` may change any of these. It is much quicker than finding out."""
    if column is None or not len(column):
        return False
    if not isinstance(column, list):
        return bool(column.max() > LARGEST_EXACT or column.min() < -LARGEST_EXACT)
    if (kinds := set(map(type, column))) == {int}:
        return bool(max(map(abs, column)) > LARGEST_EXACT)
    return not kinds <= {str, type(None)}
