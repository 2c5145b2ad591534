"""Reads the speeds, sizes and durations in tags. Each is None if it cannot be understood."""

import math
import re

WALKING_SPEED = 5.0

_MILE = 1.609344
_NUMBER = r"([0-9]{1,9}(?:[.,][0-9]{1,9})?)"
_SPEED_UNITS = {"": 1, "km/h": 1, "kmh": 1, "kph": 1, "mph": _MILE, "knots": 1.852}
_SIZE_UNITS = {"": 1, "m": 1, "cm": 0.01, "ft": 0.3048}
_SIZE_UNITS |= {"t": 1, "kg": 0.001, "st": 0.90718474, "lbs": 0.00045359237}

_ZONES = {
    "urban": 50,
    "rural": 90,
    "trunk": 110,
    "motorway": 130,
    "living_street": 20,
    "bicycle_road": 30,
    "nsl_restricted": 30 * _MILE,
    "nsl_single": 60 * _MILE,
    "nsl_dual": 70 * _MILE,
}
_NATIONAL_ZONES = {
    **dict.fromkeys(("ru:urban", "by:urban", "za:urban"), 60),
    **dict.fromkeys(("ch:rural", "dk:rural", "fr:rural", "nl:rural", "no:rural"), 80),
    **dict.fromkeys(("at:rural", "de:rural", "at:trunk", "ch:trunk", "nl:trunk"), 100),
    **dict.fromkeys(("ru:motorway", "by:motorway", "no:motorway"), 110),
    **dict.fromkeys(("be:motorway", "ch:motorway", "es:motorway"), 120),
    **dict.fromkeys(("gb:motorway", "uk:motorway"), 70 * _MILE),
    **dict.fromkeys(("at:living_street", "de:living_street"), WALKING_SPEED),
    "de:motorway": math.inf,
}


def speed_limit(text: str) -> float | None:
    """In km/h, and infinite where there is none. Of several, the lowest."""
    limits = [_one_limit(part.strip()) for part in text.lower().split(";")]
    return min(filter(None, limits), default=None)


def size(text: str) -> float | None:
    """In metres or tonnes."""
    if found := re.fullmatch(rf"{_NUMBER} ?'(?: ?{_NUMBER} ?\")?", text):
        return 0.3048 * _number(found[1]) + 0.0254 * _number(found[2])
    return _in_units(text, _SIZE_UNITS) or None


def duration(text: str) -> float | None:
    """In seconds, from minutes, `h:mm`, `h:mm:ss` or ISO 8601."""
    for pattern, units in (
        (_NUMBER, (60,)),
        (rf"{_NUMBER}:{_NUMBER}(?::{_NUMBER})?", (3600, 60, 1)),
        (
            rf"P(?:{_NUMBER}D)?(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?",
            (86400, 3600, 60, 1),
        ),
    ):
        if found := re.fullmatch(pattern, text):
            parts = zip(found.groups(), units, strict=True)
            return sum(_number(part) * unit for part, unit in parts) or None
    return None


def _one_limit(text: str) -> float | None:
    country, _, zone = text.rpartition(":zone" if ":zone" in text else ":")
    if zone in ("none", "walk"):
        return math.inf if zone == "none" else WALKING_SPEED
    if not country:
        return _in_units(text, _SPEED_UNITS)
    if posted := _in_units(zone.lstrip(":"), _SPEED_UNITS):
        return posted * (_MILE if country in ("gb", "uk") and zone[-1].isdigit() else 1)
    return _NATIONAL_ZONES.get(text) or _ZONES.get(zone)


def _in_units(text: str, units: dict[str, float]) -> float | None:
    found = re.fullmatch(rf"{_NUMBER} *(\D*)", text)
    return _number(found[1]) * units[found[2]] if found and found[2] in units else None


def _number(text: str | None) -> float:
    return float(text.replace(",", ".")) if text else 0.0
