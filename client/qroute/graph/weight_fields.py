"""Which field of the edges is the weight, where the caller names none.

A field is a column of a table, or an attribute. Hops are counted only if none could be a weight.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from qroute.errors import InvalidGraph, listing, quoted

SAMPLE_SIZE = 100
"""A field is judged by this many of its filled cells."""
INFINITE = {"inf", "+inf", "infinity", "+infinity", "∞"}

_FOR_FILES = (
    "name the weight with --weight (weight=), or count hops with --unweighted (weight=False)"
)
_USUAL = {
    *("weight", "weights", "w", "cost", "costs", "price"),
    *("length", "len", "distance", "dist", "km", "kilometers", "kilometres"),
    *("meters", "metres", "miles", "time", "traveltime", "duration", "latency", "delay"),
    *("seconds", "minutes", "hours"),
}
_QUALIFIERS = {"edge", "travel", "total", "in", "m", "mi", "ms", "s", "sec", "min", "h"}
_BOOKKEEPING = re.compile(r"|(edge_)?id|key|index|osmid|(.*_)?(name|street|address|ref)")
# A number, perhaps after a sign or a currency or under a key. "5th Avenue" and dates do not count.
_AMOUNT = re.compile(
    r"(?:[A-Z]{0,2}[^\w\s#/-]|[A-Z]{3} |(?i:about|approx|ca|kr|rs|zł)\.?|PT?(?=\d+[DHMS])|\{.*: )?"
    r" ?[-+]?[.,]?\d++(?!st\b|nd\b|rd\b|th\b|[-/.]\d\d?[-/.]\d)|(?i:(datetime\.)?timedelta)"
)
# Unix times of 1989 to 2036 in any usual unit, dates, and times of day.
_MOMENT = re.compile(
    r"([6-9]|1\d|20)\d{8}((\d{3}){0,3}|\.\d+)|1\.\d{9,}e\+(09|12)"
    r"|(19|20)\d\d[01]\d[0-3]\d(\d{6})?|\d+[-/.]\d\d?[-/.]\d+([ T].*)?"
    r"|(?!00?:)\d\d?:\d\d:\d\d(\.\d+)?"
)


def heading(text: str) -> str:
    """Lower-case words joined by `_`: ` Reverse Cost` and `reverseCost` give `reverse_cost`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", text)
    return re.sub(r"[\s_\-.,:;#%/()\[\]?]+", "_", spaced.casefold()).strip("_")


def is_weight_name(name: str) -> bool:
    """True of `cost` and `Travel time (min)`, but not of `start_time` or `weight_limit`."""
    words = set(heading(name).split("_")) - _QUALIFIERS
    return bool(words) and words <= _USUAL


def sampled(attributes: Iterable[Mapping[Any, Any]]) -> dict[str, list[str]]:
    """The first values of each attribute that some edge has, as text."""
    samples: dict[str, list[str]] = {}
    for each in attributes:
        for name, value in each.items():
            if (
                len(samples.get(name, ())) < SAMPLE_SIZE
                and value is not None
                and (text := str(value))
            ):
                samples.setdefault(name, []).append(text)
    return {name: sample for name, sample in samples.items() if isinstance(name, str)}


def usual_weight(
    names: Sequence[str],
    samples: Sequence[Sequence[str]],
    *,
    unnamed: bool = False,
    remedy: str = _FOR_FILES,
) -> int | None:
    """The field with a usual name, or the only one if they are `unnamed`; None to count hops.

    Raises:
        InvalidGraph: Some field could be the weight, but that would be a guess.
    """
    usual = [i for i, name in enumerate(names) if is_weight_name(name)]
    if len(usual) == 1 or (unnamed and len(names) == 1):
        [field] = usual or [0]
        name, sample = names[field], samples[field]
        moments = [cell for cell in sample if _MOMENT.fullmatch(cell)]
        may_be_when = unnamed or ("time" in name.lower() and "travel" not in name.lower())
        if may_be_when and 2 * len(moments) > len(sample):
            raise InvalidGraph(
                f"{quoted(name)} holds values such as {quoted(moments[0])}, which could be "
                f"timestamps and not weights; {remedy}"
            ).asking("weight", [name])
        return field
    candidates = [names[i] for i in usual] or [
        name
        for name, sample in zip(names, samples, strict=True)
        if not _BOOKKEEPING.fullmatch(heading(name)) and 4 * _amounts(sample) >= len(sample) > 0
    ]
    if candidates:
        doubt = InvalidGraph(f"the weight could be {listing(candidates)}; {remedy}")
        raise doubt.asking("weight", candidates)
    return None


def _amounts(cells: Iterable[str]) -> int:
    return sum(bool(_AMOUNT.match(cell)) or cell.lower() in INFINITE for cell in cells)
