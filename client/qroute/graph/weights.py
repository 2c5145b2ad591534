"""The rules for weights: what may name one, and what its values may be."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidGraph, InvalidRequest, LimitExceeded, quoted
from qroute.graph.labels import Values
from qroute.naming import is_name

UNNAMED = "weight"
"""The name of a lone weight that was given none."""
SECONDS, METRES = "seconds", "metres"
"""What the weights of a map are called."""
BAR = "Infinity"
"""How JSON, which has no such number, spells the weight that bars an edge."""
MAX_WEIGHTS = 64
MAX_NAME_LENGTH = 200

type Columns = dict[str, NDArray[np.float64]]
"""Each weight's values by its name. The first is the default."""
type EdgeName = Callable[[int], str]
"""Names the edge at a position, for a message."""


def check_names(names: Collection[Any]) -> None:
    if not names:
        raise InvalidGraph("no weight is named; give at least one, or no weights to count hops")
    if len(names) > MAX_WEIGHTS:
        raise LimitExceeded(f"{len(names):,} weights is past the limit of {MAX_WEIGHTS}")
    for name in names:
        if not is_name(name, MAX_NAME_LENGTH):
            raise InvalidGraph(
                f"{quoted(name)} cannot name a weight: a name is 1 to {MAX_NAME_LENGTH} "
                "printable characters"
            )
    if len(set(names)) < len(names):
        raise InvalidGraph(f"a weight is named twice in {quoted(list(names))}")


def unknown_weight(name: object, names: Sequence[str]) -> InvalidRequest:
    known = ", ".join(map(quoted, names))
    return InvalidRequest(f"the graph has no weight {quoted(name)}; it has {known}")


def title(name: str) -> str:
    """A weight as messages name it, after "the"."""
    return "weight" if name == UNNAMED else f"weight {quoted(name)}"


def by_name(values: Values, names: Sequence[str] = ()) -> dict[str, Values]:
    """Split each edge's number or `{name: number}` into columns, with None for what is missing.

    A bare number is the default weight. Without `names`, they are taken as they first appear.
    """
    if not has_names(values):
        default, *others = names or [UNNAMED]
        return {default: values} | {name: [None] * len(values) for name in others}
    given = dict.fromkeys(itertools.chain(*(v for v in values if isinstance(v, Mapping))))
    if not names:
        names = list(given) or [UNNAMED]
        check_names(names)
    if unknown := [name for name in given if name not in names]:
        raise unknown_weight(unknown[0], names)
    rows = [value if isinstance(value, Mapping) else {names[0]: value} for value in values]
    return {name: [row.get(name) for row in rows] for name in names}


def has_names(values: Values) -> bool:
    """Whether any of these is a `{name: number}`."""
    if isinstance(values, np.ndarray) and values.dtype != object:
        return False
    return any(issubclass(kind, Mapping) for kind in set(map(type, values)))


def checked(name: str, values: Values, edge_name: EdgeName) -> NDArray[np.float64]:
    """A copy of one weight's values as floats, none of them missing or negative."""

    def fault(at: int, cause: str) -> InvalidGraph:
        return InvalidGraph(f"the {title(name)} of {edge_name(at)} is {cause}")

    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        floats = np.ma.filled(values.astype(np.float64), np.nan)
    else:
        if odd := {kind for kind in set(map(type, values)) if not issubclass(kind, Real | Decimal)}:
            for at, value in enumerate(values):
                if type(value) in odd and not (isinstance(value, str) and value == BAR):
                    cause = "missing" if value is None else f"{quoted(value)}, not a number"
                    raise fault(at, cause)
            values = [math.inf if type(value) in odd else value for value in values]
        try:
            floats = np.array(values, np.float64)
        except OverflowError:
            at = max(range(len(values)), key=lambda i: (values[i] != math.inf, abs(values[i])))
            raise fault(at, "too large for a float") from None
    if floats.ndim != 1:
        raise InvalidGraph("the weights must be a flat list, with one number for each edge")
    if not (valid := floats >= 0).all():
        at = int(valid.argmin())
        raise fault(at, fault_of(floats[at]))
    floats += 0.0  # -0.0 would hash apart from 0.0
    return floats


def fault_of(value: float) -> str:
    """Completes "the weight is ...", for NaN or a negative number."""
    if math.isnan(value):
        return "missing (NaN)"
    return f"{value:g}; weights are not negative, and infinity bars an edge"


def check_total(name: str, values: NDArray[np.float64]) -> None:
    """Refuse weights whose sum overflows, since an infinite cost would read as no route."""
    with np.errstate(over="ignore"):
        if values.sum() == math.inf and values.sum(where=values < math.inf) == math.inf:
            raise InvalidGraph(
                f"the values of the {title(name)} add up to more than a float can hold; "
                "scale them down"
            )
