"""Divides the trips of files into batches, and joins the answers again."""

import itertools
from collections.abc import Sequence
from typing import Any

from qroute import LearnReport
from qroute.queries.learn import Rejection
from qroute_service.trip_files import Entry, Skipped

BATCH_TRIPS, BATCH_STEPS, BATCH_FIXES = 10_000, 1_000_000, 50_000
"""Far below the limits, so that each takes seconds at most and an interruption loses little."""


def divided(entries: Sequence[Entry]) -> list[list[int]]:
    """The places of the good entries. The same entries always give the same batches."""
    batches: list[list[int]] = [[]]
    steps = fixes = 0
    for place, entry in enumerate(entries):
        if entry.fault:
            continue
        trip = entry.trip
        own_steps, own_fixes = len(trip.nodes or trip.edges or ()), len(trip.points or ())
        steps, fixes = steps + own_steps, fixes + own_fixes
        is_full = len(batches[-1]) == BATCH_TRIPS or steps > BATCH_STEPS or fixes > BATCH_FIXES
        if is_full and batches[-1]:
            batches.append([])
            steps, fixes = own_steps, own_fixes
        batches[-1].append(place)
    return batches


def joined(
    entries: Sequence[Entry], batches: Sequence[Sequence[int]], reports: Sequence[LearnReport]
) -> LearnReport:
    """One report, whose indices are places among the entries."""
    rejected = [Rejection(place, entry.fault) for place, entry in enumerate(entries) if entry.fault]
    for batch, report in zip(batches, reports, strict=True):
        rejected += [Rejection(batch[index], reason) for index, reason in report.rejected]
    stretches = list(itertools.chain.from_iterable(report.stretches for report in reports))
    used = sum(report.used for report in reports)
    before = sum(each.trips * each.error_before for each in stretches) / used if used else None
    after = sum(each.trips * each.error_after for each in stretches) / used if used else None
    return LearnReport(reports[-1].graph_hash, used, sorted(rejected), before, after, stretches)


def document(
    report: LearnReport, entries: Sequence[Entry], skipped: Sequence[Skipped]
) -> dict[str, Any]:
    """The report as JSON, with where each trip and fix that was left out is."""

    def place(entry: Entry) -> dict[str, Any]:
        return {"file": entry.file, "line": entry.line, "trip": entry.name}

    return vars(report) | {
        "rejected": [each._asdict() | place(entries[each.index]) for each in report.rejected],
        "stretches": [each._asdict() for each in report.stretches],
        "skipped_fixes": [each._asdict() for each in skipped],
    }
