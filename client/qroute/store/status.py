"""The state of the whole service, for `qroute status` and the metrics."""

import json
from dataclasses import dataclass
from typing import Any

from qroute.errors import Unavailable
from qroute.store import jobs
from qroute.store.namespace import BUCKET_SECONDS
from qroute.store.session import Flow, Session

_TIERS = ("held", "incoming", "uncollected", "cached", "tables")
_COUNTERS = (
    *("submitted", "joined", "hits", "cancelled"),
    *("requeued", "postponed", "trainings", "evictions"),
)
_OUTCOMES = ("ok", "error", "failed")


@dataclass(frozen=True)
class WorkerInfo:
    name: str
    host: str
    pid: int
    job: str | None
    cache_bytes: int


@dataclass(frozen=True)
class Failure:
    job: str
    at: str
    code: str
    message: str


@dataclass(frozen=True)
class CallerInfo:
    name: str
    waiting: int
    running: int
    oldest_wait: float
    reserved_bytes: int
    """Set aside for the answers of its jobs."""
    uncollected_bytes: int


@dataclass(frozen=True)
class Timing:
    """How long the jobs of one kind, priority and outcome waited, or ran."""

    kind: str
    priority: str
    outcome: str
    seconds: float
    counts: list[int]
    """How many fell in each of `BUCKET_SECONDS`, and how many beyond."""


@dataclass(frozen=True)
class Status:
    workers: list[WorkerInfo]
    waiting: int
    running: int
    oldest_wait: float
    """Seconds that the job at the head of the queue has waited."""
    suspended: bool
    """Whether `rq suspend` holds the workers back."""
    callers: list[CallerInfo]
    """Those with the most waiting first. Of very many, the ones with most work or room."""
    failures: list[Failure]
    """The last twenty jobs that gave no answer, newest first."""
    cache_budget: int
    stored_bytes: dict[str, int]
    """By tier. Only `uncollected`, `cached` and `tables` count against the budget."""
    counters: dict[str, int]
    jobs: dict[str, int]
    """Jobs ended, by outcome. Those that were cancelled count as failed."""
    waits: list[Timing]
    runs: list[Timing]
    warnings: list[str]
    """Settings of Redis under which a job can be lost."""

    @property
    def cache_bytes(self) -> int:
        return sum(self.stored_bytes[tier] for tier in ("uncollected", "cached", "tables"))


def read_status(session: Session) -> Flow[Status]:
    yield from jobs.tidy(session)
    reply = yield from session.run("status")
    workers, waiting, running, age_ms, suspended, budget, *hashes, failures, rows = reply
    stats, timings = map(_fields, hashes)
    callers = [
        CallerInfo(name.decode(), queued, leased, ms / 1000, *sizes)
        for name, queued, leased, ms, *sizes in rows
    ]

    def number(name: str) -> int:
        return int(stats.get(name, 0))

    return Status(
        workers=[WorkerInfo(**json.loads(worker)) for worker in workers],
        waiting=waiting,
        running=running,
        oldest_wait=age_ms / 1000,
        suspended=bool(suspended),
        callers=sorted(callers, key=lambda caller: (-caller.waiting, caller.name)),
        failures=[Failure(**json.loads(failure)) for failure in failures],
        cache_budget=budget,
        stored_bytes={tier: number(f"bytes {tier}") for tier in _TIERS},
        counters={name: number(name) for name in _COUNTERS},
        jobs={outcome: number(f"jobs {outcome}") for outcome in _OUTCOMES},
        waits=_timings(timings, "wait"),
        runs=_timings(timings, "run"),
        warnings=(yield from _warnings(session, budget)),
    )


def _fields(flat: list[bytes]) -> dict[str, Any]:
    return dict(zip(map(bytes.decode, flat[::2]), flat[1::2], strict=True))


def _timings(fields: dict[str, Any], measure: str) -> list[Timing]:
    """A field is the measure, the three labels, and a bucket's number or `sum`."""
    found = []
    for field in sorted(fields):
        name, kind, priority, outcome, part = field.split(" ")
        if (name, part) == (measure, "sum"):
            stem, buckets = field.removesuffix("sum"), range(len(BUCKET_SECONDS) + 1)
            counts = [int(fields.get(f"{stem}{bucket}", 0)) for bucket in buckets]
            found.append(Timing(kind, priority, outcome, float(fields[field]), counts))
    return found


def _warnings(session: Session, budget: int) -> Flow[list[str]]:
    # INFO has nearly all that matters, and hosted servers that refuse CONFIG still answer it.
    try:
        text = yield from session.send("INFO")
    except Unavailable:
        return ["Redis refuses INFO, so its persistence and eviction policy cannot be checked"]
    info = dict(line.split(":", 1) for line in text.decode().splitlines() if ":" in line)
    policy, maxmemory = info.get("maxmemory_policy", "noeviction"), int(info.get("maxmemory", 0))
    dangers = {
        "appendonly is off, so a crash of Redis loses jobs and graphs; set `appendonly yes`": (
            info.get("aof_enabled") == "0"
        ),
        "Redis cannot write its append-only file; check its disk": (
            info.get("aof_last_write_status", "ok") != "ok"
        ),
        f"maxmemory-policy is {policy}, so Redis may delete jobs and graphs; set `noeviction`": (
            policy != "noeviction"
        ),
        f"maxmemory ({maxmemory:,} bytes) is below the cache budget ({budget:,}); raise it, or "
        "lower QROUTE_REDIS_CACHE_BYTES": 0 < maxmemory < budget,
        "this Redis is a replica, and cannot take jobs": info.get("role") == "slave",
    }
    found = [warning for warning, applies in dangers.items() if applies]
    return found + ((yield from _fsync_warnings(session)) if info.get("aof_enabled") == "1" else [])


def _fsync_warnings(session: Session) -> Flow[list[str]]:
    try:
        reply = yield from session.send("CONFIG", "GET", "appendfsync", "no-appendfsync-on-rewrite")
    except Unavailable:
        reply = []
    if not (config := _fields(reply)):
        return ["Redis refuses CONFIG, so check by other means that `appendfsync` is `always`"]
    return [
        f"{name} is {config[name].decode()}, so a crash of Redis can lose jobs and updates that "
        f"it has acknowledged; set `{name} {safe}`"
        for name, safe in {"appendfsync": "always", "no-appendfsync-on-rewrite": "no"}.items()
        if config.get(name, safe.encode()) != safe.encode()
    ]
