"""Reads a column of times: as instants, for order and duration, and by the local clock."""

import contextlib
import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qroute.errors import quoted
from qroute.formats.parsing.document import Document
from qroute_service.trip_files.dates import days_of
from qroute_service.trip_files.options import Options

type Floats = NDArray[np.float64]
type Kind = Literal["local", "zoned", "dateless", "hourless", "elapsed"]

DAY = 86_400
_EPOCH, _LAST_SECOND = datetime(1970, 1, 1, tzinfo=UTC), 2**33
_EXCEL_EPOCH, _EXCEL_DAYS = 25_569, (32_874, 73_051)  # 1970; and 1990 to 2100
_NUMBER = r"^-?\d{1,20}([.,]\d+)?([eE][-+]?\d\d?)?$"
_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+][\d:]+)?$"
_COMPACT = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)T?([0-2]\d)([0-5]\d)([0-5]\d)(Z|[-+]\d+)?$"
_TEXT = re.compile(
    r"(?:(.*?)(?:T|,? +|_))??([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?"
    r"(?:\s?([ap])\.?m\.?)? ?(Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?",
    re.I,
)
_NO_HOUR = {
    "zoned": "are in UTC or have a zone, so the hour is left out; for the local hour, give "
    "--timezone, such as Europe/Lisbon",
    "dateless": "have no date, so the hour is left out",
    "hourless": "are dates alone, so the hour is left out",
    "elapsed": "are taken as seconds from any origin, so the hour is left out",
}


@dataclass(frozen=True)
class Times:
    cells: pa.ChunkedArray
    seconds: Floats
    """NaN where a cell is not a time."""
    kind: Kind
    zone: tzinfo | None = None
    """That in which `seconds` since 1970 show the local clock, if they can."""

    def local(self, row: int) -> datetime | None:
        if self.zone is None or math.isnan(seconds := self.seconds.item(row)):
            return None
        return (_EPOCH + timedelta(seconds=seconds)).astimezone(self.zone).replace(tzinfo=None)

    def fault(self, row: int) -> str:
        if not (cell := self.cells[row].as_py()):
            return "its time is empty"
        return f"its time is {quoted(cell)}, not one such as 2027-03-01T08:15:00"

    def notes(self, options: Options) -> list[str]:
        if self.zone or not options.needs_hours or np.isnan(self.seconds).all():
            return []
        return [f"its times {_NO_HOUR[self.kind]}"]


def read_times(cells: pa.ChunkedArray, heading: str, document: Document, options: Options) -> Times:
    """`heading` may say that they are in UTC, or count seconds."""
    times = _iso(cells)
    if times is None:
        plain = pc.replace_substring_regex(cells, _COMPACT, r"\1-\2-\3T\4:\5:\6\7")
        times = replace(_numbers(plain, heading) or _texts(plain, document, options), cells=cells)
    if times.kind in ("local", "zoned"):
        is_sound = (times.seconds > DAY) & (times.seconds < _LAST_SECOND)  # 0 stands for unknown
        times = replace(times, seconds=np.where(is_sound, times.seconds, np.nan))
    if times.kind == "zoned" or (times.kind == "local" and re.search("utc|gmt", heading)):
        return replace(times, kind="zoned", zone=options.zone)
    if times.kind != "local":
        return times
    return replace(times, seconds=_instants(times.seconds, options), zone=options.zone or UTC)


def _instants(local: Floats, options: Options) -> Floats:
    """So that a trip across a change of the clocks has its true duration."""
    if options.timezone is None:
        return local
    whole = np.nan_to_num(local).clip(0, _LAST_SECOND).astype(np.int64)
    stamps = pa.array(whole, pa.timestamp("s"))
    zoned = pc.assume_timezone(stamps, options.timezone, ambiguous="earliest", nonexistent="latest")
    instants: Floats = local + (zoned.cast(pa.int64()).to_numpy() - whole)
    return instants


def _iso(cells: pa.ChunkedArray) -> Times | None:
    """The usual case, all at once: every cell is in ISO 8601, or else is no time at all."""
    is_iso = pc.match_substring_regex(cells, _ISO)
    if not pc.any(is_iso).as_py():
        return None
    if any(map(_TEXT.fullmatch, cells.filter(pc.invert(is_iso)).unique().to_pylist())):
        return None
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            kind = pa.timestamp("ns", zone)
            cells[pc.index(is_iso, True).as_py()].cast(kind)  # Arrow is slow to fail on every cell
            ticks = pc.if_else(is_iso, cells, None).cast(kind).cast(pa.int64()).fill_null(0)
            return Times(cells, ticks.to_numpy() // 1000 / 1e6, "zoned" if zone else "local")
    return None


def _numbers(cells: pa.ChunkedArray, heading: str) -> Times | None:
    """Their size tells their unit."""
    is_number = pc.match_substring_regex(cells, _NUMBER)
    if 2 * (pc.sum(is_number).as_py() or 0) <= (pc.sum(pc.not_equal(cells, "")).as_py() or 0):
        return None
    values = pc.replace_substring(pc.if_else(is_number, cells, "nan"), ",", ".").cast("f8")
    values = values.to_numpy()
    usual = np.nanmedian(values)
    for ticks in (1e9, 1e6, 1e3, 1):
        if usual > 3e8 * ticks:
            return Times(cells, values / ticks, "zoned")
    if heading.endswith(("ms", "millis", "milliseconds")):
        return Times(cells, values / 1000, "elapsed")
    # Seconds since midnight are as large as Excel's days, but have three decimals at most.
    is_fine = (np.abs(values - values.round(3)) > 1e-7).any() or "date" in heading
    if _EXCEL_DAYS[0] < usual < _EXCEL_DAYS[1] and is_fine and "sec" not in heading:
        has_hours = (values % 1 > 0).any()
        seconds = ((values - _EXCEL_EPOCH) * DAY).round(2)
        return Times(cells, seconds, "local" if has_hours else "hourless")
    return Times(cells, values, "elapsed")


def _texts(cells: pa.ChunkedArray, document: Document, options: Options) -> Times:
    coded = cells.combine_chunks().dictionary_encode()
    texts, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    dates, clocks, offsets = zip(*map(_parts, texts), strict=True) if texts else ((), (), ())
    days = days_of(set(dates), document, options)
    midnights = DAY * np.array([days.get(date, math.nan) for date in dates])
    clock, offset = np.array(clocks), np.array(offsets)
    if np.isnan(midnights).all():
        return Times(
            cells, np.where([not date for date in dates], clock, np.nan)[codes], "dateless"
        )
    if np.isnan(clock).all():
        return Times(cells, midnights[codes], "hourless")
    seconds = midnights + clock
    is_zoned = ~np.isnan(offset + seconds)
    if not is_zoned.any():
        return Times(cells, seconds[codes], "local")
    if (is_local := ~is_zoned & ~np.isnan(seconds)).any() and options.timezone is None:
        one, other = (quoted(texts[each.argmax()]) for each in (is_zoned, is_local))
        raise document.error(f"the time {one} has a zone, but {other} has none; give --timezone")
    instants = np.where(is_zoned, seconds - offset, _instants(seconds, options))
    return Times(cells, instants[codes], "zoned")


def _parts(text: str) -> tuple[str, float, float]:
    """The date as written, the seconds since midnight, and those ahead of UTC; or NaN."""
    if not (match := _TEXT.fullmatch(text)):
        return text, math.nan, math.nan
    date, hour, minute, second, half, utc, sign, zone_hours, zone_minutes = match.groups("")
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    clock = 3600 * hours + 60 * int(minute) + float(second.replace(",", ".") or 0)
    if not sign:
        return date, clock, 0 if utc else math.nan
    return date, clock, int(f"{sign}60") * (60 * int(zone_hours) + int(zone_minutes or 0))
