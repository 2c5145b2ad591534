"""Jobs as a client sees them: submit one, look at it, collect its result."""

from enum import StrEnum
from typing import Any, Literal, NamedTuple

from qroute.callers import BACKGROUND
from qroute.errors import LimitExceeded, Overloaded, QRouteError, quoted
from qroute.packing import unpack
from qroute.queries import Query
from qroute.queries.answer import Answer, read_answer
from qroute.settings import Settings
from qroute.store import rq_layout, texts, values
from qroute.store.graphs import unknown_graph
from qroute.store.migrations.results import migrate_result
from qroute.store.session import FULL, Flow, Session, compute

Intent = Literal["collect", "by id", "keep", "peek", "unasked"]
"""What to do with a result that is ready: read it as its submitter, read it for whoever that was,
keep it for an hour, or leave it be; as also for a job that nobody has asked for."""


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    """The request has its answer, which may be an error such as `NoRoute`."""
    FAILED = "failed"
    """The job gave no answer, or was cancelled. Submitting it again starts it afresh."""


class Progress(NamedTuple):
    """Work done and work in all, in slices, tables or steps. A total of 0 is not yet known."""

    done: int
    total: int


class Request(NamedTuple):
    """A query about one version of a graph, as a job carries it."""

    id: str
    graph_hash: str
    query: Query
    text: str

    @classmethod
    def of(cls, graph_hash: str, query: Query, settings: Settings) -> Request:
        """Raises `LimitExceeded` for a query past the limits in the settings."""
        query.check_request(settings)
        text = query.to_json()
        settings.check("max_request_bytes", len(text), "bytes in one request")
        return cls(query.compute_job_id(graph_hash, text), graph_hash, query, text)


class JobState(NamedTuple):
    """One look at a job."""

    status: JobStatus
    since: int
    """The server's time of the first look. Later looks that pass it hear of any cancellation."""
    details: list[Any]
    is_cancelled: bool = False

    @property
    def ended(self) -> bool:
        return self.status in (JobStatus.DONE, JobStatus.FAILED)

    @property
    def progress(self) -> Progress:
        return Progress(1, 1) if self.ended else Progress(*map(int, self.details))


def _state(reply: list[Any]) -> JobState | None:
    match reply:
        case [b"cancelled", since]:
            return JobState(JobStatus.FAILED, since, [], is_cancelled=True)
        case [status, since, *details]:
            return JobState(JobStatus(status.decode()), since, details)
    return None


def _look(
    session: Session, job_id: str, intent: Intent, mailbox: str, since: int | None
) -> tuple[Any, ...]:
    keys = session.rq.rq_id(job_id), session.keys.result(job_id)
    return *keys, intent, mailbox, session.caller.name, since or ""


def look(
    session: Session, job_id: str, intent: Intent, mailbox: str = "", since: int | None = None
) -> Flow[JobState | None]:
    """Look at a job, and have its end posted to `mailbox`. None if there is no trace of it."""
    return _state((yield from session.run("look", *_look(session, job_id, intent, mailbox, since))))


def cancel(session: Session, job_id: str, since: int | None = None) -> Flow[JobState | None]:
    """Cancel a job that has not ended, and look at it."""
    keys = session.rq.rq_id(job_id), session.keys.result(job_id)
    return _state((yield from session.run("cancel", *keys, since or "")))


def submit(
    session: Session,
    request: Request,
    intent: Intent,
    mailbox: str = "",
    since: int | None = None,
    *,
    create: bool = True,
) -> Flow[JobState | None]:
    """As `look`, but create the job if it is new or has failed.

    Raises:
        UnknownGraph, Overloaded, LimitExceeded
    """
    size = request.query.estimate_result_size()
    priority = BACKGROUND if request.query.runs_in_background else session.caller.priority

    def send(data: str, head: bytes = b"", upload: str = "") -> Flow[Any]:
        return session.run(
            *("submit", *_look(session, request.id, intent, mailbox, since)),
            *(priority, request.graph_hash, request.query.kind if create else ""),
            *(data, head, upload, rq_layout.timestamp(), session.settings.max_waiting_jobs),
            *size._replace(fixed_bytes=size.fixed_bytes + len(request.text)),
        )

    def attempt() -> Flow[Any]:
        if create and len(request.text) <= values.INLINE:
            return (yield from send(rq_layout.job_data(request.graph_hash, request.text)))
        reply = yield from send("")
        while create and reply == [b"unknown"]:
            head, _, upload = yield from values.stage(session, texts.joined([request.text]))
            reply = yield from send(rq_layout.job_data(request.graph_hash, 0), head, upload)
        return reply

    reply = yield from attempt()
    # RQ's tools may have removed the jobs that took the room.
    if reply[0] in (b"queue full", b"no room", b"share taken") and (yield from tidy(session)):
        reply = yield from attempt()
    if refusal := _refusal(session, request, reply):
        raise refusal
    return _state(reply)


def _refusal(session: Session, request: Request, reply: list[Any]) -> QRouteError | None:
    match reply:
        case [b"no graph"]:
            return unknown_graph(request.graph_hash)
        case [b"queue full"]:
            return Overloaded(
                f"{session.settings.max_waiting_jobs:,} jobs are waiting "
                "(QROUTE_MAX_WAITING_JOBS); try later, or add workers"
            )
        case [b"results full", _]:
            return Overloaded(
                f"the uncollected results of the caller {quoted(session.caller.name)} fill its "
                "share of the budget; collect them, or raise the workers' QROUTE_REDIS_CACHE_BYTES"
            )
        case [b"share taken", _]:
            return Overloaded(
                f"the jobs and results of the caller {quoted(session.caller.name)} take its share "
                "of Redis; collect some before submitting more, or raise maxmemory"
            )
        case [b"no room", size]:
            return Overloaded(f"the answer may need {size:,} bytes, and {FULL}")
        case [b"too large", size]:
            return LimitExceeded(
                f"the answer may need {size:,} bytes, which is more than Redis can hold; "
                "divide the query, or raise maxmemory"
            )
    return None


def tidy(session: Session) -> Flow[bool]:
    """Take in what RQ's tools have done to the queue. Returns whether there was anything."""
    at = first = yield from session.run("tidy", 0)
    while at is not None and session.remaining:
        at = yield from session.run("tidy", at)
    return first is not None


def collect(
    session: Session, job_id: str, state: JobState, query: Query | None, intent: Intent = "collect"
) -> Flow[Answer | None]:
    """Read the result that a look began. None if it is damaged, evicted or replaced."""
    key = session.keys.result(job_id)
    head, first, slices = state.details
    data = yield from values.read_chunks(session, key, head, first)
    if data is None:
        yield from values.read(session, key)  # deletes it if it is damaged, and not just replaced
        return None
    parts: list[bytes] = []

    def read() -> Answer:
        result, *subtask_results = (migrate_result(unpack(each), query) for each in (data, *parts))
        return read_answer(result, subtask_results)

    if len(data) <= values.CHUNK and not int(slices):
        return read()
    for index in range(int(slices)):
        slice_key = session.keys.slice_result(job_id, index)
        part = yield from values.read(session, slice_key)
        if part is None:
            yield from session.run("discard_incomplete", key, slice_key)
            return None
        parts.append(part)
    yield from session.run("collected", key, intent, session.caller.name)
    return (yield from compute(read))
