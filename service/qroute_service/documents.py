"""The JSON objects, other than answers, that the command line and HTTP both give."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from qroute import (
    Closure,
    GraphInfo,
    JobInfo,
    JobStatus,
    QRouteError,
    UnmatchedEntries,
    WaitTimeout,
)
from qroute.graph.json_labels import json_label
from qroute.store.status import Status


def error_document(error: QRouteError) -> dict[str, Any]:
    document: dict[str, Any] = {
        "code": error.code,
        "title": type(error).__name__,
        "detail": str(error),
    }
    if error.question:
        document["question"] = error.question._asdict()
    return document | {"job": error.job_id} if isinstance(error, WaitTimeout) else document


def job_document(job_id: str, status: JobStatus, progress: tuple[int, int]) -> dict[str, Any]:
    done, total = progress
    return {"id": job_id, "status": status.value, "progress": {"done": done, "total": total}}


def jobs_document(jobs: list[JobInfo]) -> dict[str, Any]:
    return {"jobs": [vars(job) | job_document(job.id, job.status, job.progress) for job in jobs]}


def status_document(status: Status) -> dict[str, Any]:
    return dataclasses.asdict(status) | {"cache_bytes": status.cache_bytes}


def graph_document(info: GraphInfo) -> dict[str, Any]:
    return dataclasses.asdict(info) | {"goal": json_label(info.goal)}


def closure_document(closure: Closure) -> dict[str, Any]:
    labels = {name: json_label(getattr(closure, name)) for name in ("edge", "edge_id", "node")}
    return labels | {"reasons": closure.reasons}


def version_document(
    graph_hash: str, dropped: Sequence[Closure] = (), unmatched: UnmatchedEntries | None = None
) -> dict[str, Any]:
    document: dict[str, Any] = {"hash": graph_hash}
    if dropped:
        document["dropped"] = list(map(closure_document, dropped))
    if unmatched:
        document["unmatched"] = vars(unmatched) | {
            name: [list(map(json_label, row)) for row in getattr(unmatched, name)]
            for name in ("turn_rules", "infinite_weights")
        }
    return document
