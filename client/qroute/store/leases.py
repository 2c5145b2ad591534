"""Jobs as a worker sees them: claim one, renew its lease, and end it."""

import dataclasses
import json
import uuid
from collections.abc import Sequence
from typing import Literal, NamedTuple

from qroute.artifacts import Address
from qroute.callers import BACKGROUND
from qroute.errors import Overloaded
from qroute.packing import Record, pack
from qroute.store import rq_layout, texts, values
from qroute.store.jobs import Progress
from qroute.store.session import Flow, Session
from qroute.store.status import Failure, WorkerInfo

IDLE_SECONDS = 0.5
"""How long an idle worker, or one without Redis, waits before it looks again."""
ALWAYS_FITS = 4096
"""Bytes. An error, or a short route, is stored even in a Redis that is full."""

Outcome = Literal["ok", "error", "failed"]
"""An `error` is the request's answer, such as `NoRoute`. Asking again retries what `failed`."""
Setback = Literal["lost", "postponed"]
"""The lease is no longer this worker's; or the job is back in the queue, to wait for room."""


class Claim(NamedTuple):
    rq_id: str
    job_id: str
    whole: str
    """RQ's id of the job that this is a slice of, or else its own."""
    lease: str
    attempt: int
    spent: float
    """Seconds that workers have already spent on the whole job."""
    reserved: int
    """The bytes that are set aside for its answer."""
    record: dict[bytes, bytes]
    """RQ's record of the job, which anyone with access to Redis may have written."""

    @property
    def is_slice(self) -> bool:
        return self.whole != self.rq_id


class Wanted(NamedTuple):
    """A graph that is to be prepared, of which there is no job yet."""

    graph_hash: str


def claim(
    session: Session, patience: float, priority: str = ""
) -> Flow[Claim | Wanted | Literal["idle", "suspended"]]:
    """Lease the next job. If there is none, wait up to `patience` for one to come, and say why.

    Jobs that prepare are leased only with the priority `BACKGROUND`, and then no others.
    """
    lease = uuid.uuid4().hex
    unasked = int(session.settings.prepare_unasked)
    arguments = lease, session.lease_ms, rq_layout.timestamp(), priority, unasked
    while (reply := (yield from session.run("claim", *arguments))) == [b"again"]:
        pass
    if reply[0] == b"wanted":
        return Wanted(reply[1].decode())
    if reply[0] != b"claimed":
        yield from session.send("BLPOP", _wakeups(session, priority), patience)
        return "idle" if reply[0] == b"idle" else "suspended"
    rq_id, whole, attempt, spent, reserved, flat = reply[1:]
    ids = rq_id.decode(), session.rq.job_id(rq_id.decode()), whole.decode()
    record = dict(zip(flat[::2], flat[1::2], strict=True))
    return Claim(*ids, lease, attempt, float(spent), int(reserved), record)


def _wakeups(session: Session, priority: str) -> str:
    return session.keys.background_wakeup if priority == BACKGROUND else session.keys.wakeup


def wake_one(session: Session, priority: str = "") -> Flow[None]:
    """End the wait of one idle worker."""
    yield from session.send("LPUSH", _wakeups(session, priority), 1)


def hand_back(session: Session, job: Claim) -> Flow[None]:
    yield from session.run("hand_back", job.rq_id, job.lease)


def finish(
    session: Session, job: Claim, outcome: Outcome, result: Record, seconds: float, trainings: int
) -> Flow[Outcome | Setback]:
    """Store the result and wake the waiters.

    Raises:
        Overloaded: Redis could not hold the result even if everything were collected.
    """
    failure = ""
    if outcome == "failed":
        cause = Failure(job.job_id[:200], rq_layout.timestamp(), result["code"], result["message"])
        failure = json.dumps(dataclasses.asdict(cause))
    value = yield from _stage(session, job, pack(result))
    if isinstance(value, str):
        return value
    tally = (outcome, seconds, trainings, failure)
    is_ended = yield from session.run("finish", job.rq_id, job.lease, *tally, *value)
    return outcome if is_ended else "lost"


def split(
    session: Session,
    job: Claim,
    graph_hash: str,
    joint: Record,
    queries: Sequence[str],
    seconds: float,
) -> Flow[Literal["split"] | Setback]:
    """Replace a job by one slice for each query. `joint` says how to join their results."""
    staged: list[bytes | str] = []
    for data in (texts.joined(queries), pack(joint)):
        value = yield from _stage(session, job, data)
        if isinstance(value, str):
            return value
        staged += value
    slices = (rq_layout.timestamp(), len(queries), rq_layout.job_template(graph_hash))
    is_split = yield from session.run("split", job.rq_id, job.lease, seconds, *slices, *staged)
    return "split" if is_split else "lost"


def _stage(session: Session, job: Claim, data: bytes) -> Flow[values.Staged | Setback]:
    if len(data) <= max(ALWAYS_FITS, min(job.reserved, values.INLINE)):
        return values.inline(data)
    was_refused = False
    while True:
        need = (len(data), int(was_refused))
        match (yield from session.run("make_room", job.rq_id, job.lease, *need)):
            case b"room":
                try:
                    return (yield from values.stage(session, data, is_reserved=True))
                except Overloaded:
                    was_refused = True
            case b"never":
                raise Overloaded(
                    f"the answer needs {len(data):,} bytes, which is more than Redis has room "
                    "for; divide the query, delete graphs or raise maxmemory"
                )
            case b"lost":
                return "lost"
            case b"postponed":
                return "postponed"


def beat(
    session: Session,
    worker: WorkerInfo,
    rq_record: dict[str, str],
    job: Claim | None,
    progress: Progress,
    lock: Address | None,
) -> Flow[bool]:
    """Report a live worker, and renew its lease and its lock. Returns whether its job goes on."""
    record = rq_record | {"qroute": json.dumps(dataclasses.asdict(worker))}
    leased = yield from session.run(
        *("beat", worker.name, session.lease_ms, int(session.settings.redis_cache_bytes)),
        *_held(session, job, progress, lock),
        *(item for pair in record.items() for item in pair),
    )
    return bool(leased)


def renew(session: Session, job: Claim, progress: Progress, lock: Address | None) -> Flow[bool]:
    """The same for a second job of the worker."""
    held = _held(session, job, progress, lock)
    return bool((yield from session.run("renew", session.lease_ms, *held)))


def _held(
    session: Session, job: Claim | None, progress: Progress, lock: Address | None
) -> tuple[str | int, ...]:
    ids = (job.rq_id, job.lease) if job else ("", "")
    return *ids, *progress, session.keys.lock(lock) if lock else ""


def sign_off(session: Session, name: str) -> Flow[None]:
    yield from session.run("sign_off", name)
