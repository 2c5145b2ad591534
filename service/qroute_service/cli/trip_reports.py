"""What was learned, forecast and left out, as text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from qroute import LearnReport
from qroute.errors import counted
from qroute_service.cli import terminal
from qroute_service.trip_files import Entry, Skipped

MAX_REASONS, MAX_PLACES = 8, 4
_PARTICULARS = re.compile(r"""(?<!\w)('[^']*'|"[^"]*")|\([-\d, ]+\)|-?\d[\d.,]*(e[-+]?\d+)?""")


def place_of(item: Entry | Skipped) -> str:
    name = f" (trip {item.name})" if isinstance(item, Entry) and item.name else ""
    return f"{Path(item.file).name} line {item.line}{name}"


def print_learned(report: LearnReport, place: Callable[[int], str] = "index {}".format) -> None:
    total = counted(report.used + len(report.rejected), "trip")
    terminal.show(f"Learned from {report.used:,} of {total}.")
    if report.used:
        terminal.show(
            f"Mean error: {report.error_before:.1%} by the given weight, "
            f"{report.error_after:.1%} by the learned one (each trip before it was learned from)."
        )
    for line in left_out([(place(index), reason) for index, reason in report.rejected], "trip"):
        terminal.show(line)


def say_skipped(skipped: Sequence[Skipped]) -> None:
    for line in left_out([(place_of(fix), fix.reason) for fix in skipped], "fix", "fixes"):
        terminal.say(line)


def left_out(faults: Sequence[tuple[str, str]], noun: str, plural: str | None = None) -> list[str]:
    """Places and reasons in a few lines. Reasons that differ only in a value are one."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for place, reason in faults:
        groups.setdefault(_PARTICULARS.sub("_", reason), []).append((place, reason))
    lines = [f"Left out {counted(len(faults), noun, plural)}:"] if faults else []
    ranked = sorted(groups.values(), key=len, reverse=True)
    for (place, reason), *alike in ranked[:MAX_REASONS]:
        lines.append(f"  {place}: {reason}")
        if alike:
            places = ", ".join(place for place, _ in alike[: MAX_PLACES - 1])
            more = ", ..." * (len(alike) >= MAX_PLACES)
            lines.append(f"    and {len(alike):,} more like it: {places}{more}")
    if rest := sum(map(len, ranked[MAX_REASONS:])):
        lines.append(f"  and {rest:,} for other reasons")
    return lines


def print_forecasts(names: Iterable[str | int], forecasts: Iterable[Mapping[str, Any]]) -> None:
    terminal.print_csv([["trip", "cost", "low", "high", "error"]])
    terminal.print_csv(
        [name, *map(forecast.get, ("cost", "low", "high", "detail"))]
        for name, forecast in zip(names, forecasts, strict=False)
    )
