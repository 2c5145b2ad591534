"""Plans the `learn` jobs for trip files, so that the CLI and HTTP count each file once."""

import hashlib
import itertools
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from qroute import Conflict, GraphInfo, LearnReport, Trip
from qroute.queries import LearnQuery
from qroute_service import batches
from qroute_service.trip_files import TripFile


class LearnOptions(NamedTuple):
    weight: str | None
    accuracy: float | None
    radius: float


class Batch(NamedTuple):
    entry_indices: list[int]
    query: LearnQuery
    id_prefix: str
    """The part of the query's `request_id` that the batches of one file share."""


class LearnPlan:
    """The batches of some trip files, and the reports of those that have been sent.

    Without `request_id`, each file has its own batches, whose request ids derive from its digest
    and `options`. With `single_batch`, all files are one batch.
    """

    def __init__(
        self,
        files: Sequence[TripFile],
        options: LearnOptions,
        request_id: str | None,
        *,
        single_batch: bool = False,
    ) -> None:
        self._has_derived_ids = request_id is None
        self._reports: list[tuple[Batch, LearnReport]] = []
        self._conflicting_prefixes: set[str] = set()
        self._conflicting_trip_count = 0
        self.batches: list[Batch] = []
        self.skipped = [point for file in files for point in file.skipped]
        entries = [entry for file in files for entry in file.entries]
        offset = 0
        for group in [files] if request_id or single_batch else [[file] for file in files]:
            entry_count = sum(len(file.entries) for file in group)
            parts = batches.divided(entries[offset : offset + entry_count])
            prefix = request_id or _derive_request_id(group, options)
            if not parts[0]:
                # Nothing will be learned, so the file must not count as learned.
                prefix = uuid.uuid4().hex
            for number, part in enumerate([[*itertools.chain(*parts)]] if single_batch else parts):
                indices = [offset + index for index in part]
                trips = [entries[index].trip for index in indices]
                query = LearnQuery(
                    trips=trips, request_id=f"{prefix}/{number}", **options._asdict()
                )
                self.batches.append(Batch(indices, query, prefix))
            offset += entry_count
        # The queries hold the trips as arrays, which are far faster to pickle.
        empty_trip = Trip()
        self.entries = [entry._replace(trip=empty_trip) for entry in entries]

    def iterate_pending(self) -> Iterator[Batch]:
        """Yield each batch to send. Record its outcome before taking the next."""
        for batch in self.batches:
            if batch.id_prefix in self._conflicting_prefixes:
                self._conflicting_trip_count += len(batch.entry_indices)
            else:
                yield batch

    def record_report(self, batch: Batch, report: LearnReport) -> None:
        self._reports.append((batch, report))

    def record_conflict(self, batch: Batch, conflict: Conflict) -> None:
        """Skip the rest of the file of `batch`, or raise `conflict` if the caller chose its id.

        A derived id conflicts if the file was learned under a version of the graph that parsed it
        differently, or as one batch. Batch boundaries may then differ, so none is safe to send.
        """
        if not self._has_derived_ids:
            raise conflict
        self._conflicting_prefixes.add(batch.id_prefix)
        self._conflicting_trip_count += len(batch.entry_indices)

    def join_reports(self, trip_count_before: int, graph: GraphInfo) -> tuple[LearnReport, int]:
        """Return one report, and the number of trips that had already been learned.

        A repeated request id returns its first report, so a repeat shows only in the growth of
        `graph.trips` from `trip_count_before`.
        """
        parts = [[], *(batch.entry_indices for batch, _ in self._reports)]
        reports = [LearnReport(graph.hash, 0, [], None, None, [])]
        report = batches.joined(self.entries, parts, reports + [each for _, each in self._reports])
        new_trip_count = graph.trips - trip_count_before
        repeated_count = max(report.used - new_trip_count, 0) if new_trip_count >= 0 else 0
        return report, repeated_count + self._conflicting_trip_count

    def build_document(self, report: LearnReport, already_learned: int) -> dict[str, Any]:
        document = batches.document(report, self.entries, self.skipped)
        return document | {"already_learned": already_learned}


def _derive_request_id(files: Sequence[TripFile], options: LearnOptions) -> str:
    weight, accuracy, radius = options
    key = [file.digest for file in files], weight, accuracy and float(accuracy), float(radius)
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
