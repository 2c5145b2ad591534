"""The operation that learns from an uploaded file of trips."""

import contextlib
import functools
from pathlib import Path
from typing import Annotated, TypedDict

import anyio
from fastapi import FastAPI, Request, Response
from pydantic import Field
from starlette.requests import ClientDisconnect

from qroute import AsyncClient, Conflict, Graph, UnknownJob, WaitTimeout
from qroute.graph.fields import Accuracy, Radius
from qroute.graph.points import DEFAULT_RADIUS
from qroute.message import Message
from qroute.queries.learn import RejectionDocument, StretchDocument
from qroute_service.http import parsing, queries, schemas
from qroute_service.http.replies import reply
from qroute_service.http.request_log import JOB
from qroute_service.http.waits import Wait, Waits
from qroute_service.learning import LearnOptions, LearnPlan
from qroute_service.trip_files import Options, read_trips


class TripFields(Message):
    """The form fields beside a file of trips, which mean what the CLI's options do."""

    request_id: str | None = Field(
        default=None,
        min_length=1,
        description="Trips count once for each id. Default: from the file and the other fields.",
    )
    weight: str | None = None
    accuracy: Accuracy = None
    radius: Radius = DEFAULT_RADIUS
    timezone: str | None = None
    day_first: bool | None = None
    trip_column: str | None = None
    nodes_column: str | None = None
    edges_column: str | None = None
    cost_column: str | None = None
    time_column: str | None = None
    end_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None


class RejectedRow(RejectionDocument):
    file: str
    line: int
    trip: str | None


class SkippedFix(TypedDict):
    file: str
    line: int
    reason: str


class FileReport(TypedDict):
    graph_hash: str
    used: int
    already_learned: Annotated[int, Field(description="Trips that were not counted again.")]
    rejected: list[RejectedRow]
    error_before: float | None
    error_after: float | None
    stretches: list[StretchDocument]
    skipped_fixes: list[SkippedFix]
    notes: list[str]


def add_to(
    app: FastAPI, client: AsyncClient, waits: Waits, description: schemas.Description
) -> None:
    form = description.form(TripFields) | schemas.CALLER_HEADERS

    @app.post("/v1/trips/{name:path}", response_model=FileReport, openapi_extra=form)
    async def learn_from_file(request: Request, name: str, wait: Wait = 600) -> Response:
        """Learn from a file of trips in any form that the CLI reads. `wait` is for each batch.

        Closing the connection cancels the batches that are not yet learned.
        """
        read = functools.partial(_read, await client.get_graph(name))
        plan, notes = await parsing.uploaded_file(request, read, TripFields, client.settings)
        trip_count_before = (await client.graph_info(name)).trips
        await send_batches(request, name, plan, wait)
        graph = await client.graph_info(name)

        def build_reply() -> Response:
            document = plan.build_document(*plan.join_reports(trip_count_before, graph))
            return reply(document | {"notes": notes})

        return await anyio.to_thread.run_sync(build_reply)

    async def send_batches(request: Request, name: str, plan: LearnPlan, wait: float) -> None:
        for sent_count, batch in enumerate(plan.iterate_pending()):
            if await request.is_disconnected():
                raise ClientDisconnect
            try:
                answer = await queries.awaited(client, waits, request, name, batch.query, wait)
                plan.record_report(batch, answer.value())
            except Conflict as conflict:
                plan.record_conflict(batch, conflict)
            except ClientDisconnect:
                with contextlib.suppress(UnknownJob):
                    await (await client.job(request.scope[JOB])).cancel()
                raise
            except WaitTimeout as pending:
                raise WaitTimeout(
                    f"{sent_count} of {len(plan.batches)} batches are learned, and one more may "
                    "yet be; to finish with no trip counted twice, send the same form again",
                    pending.job_id,
                ) from None


def _read(graph: Graph, path: Path, name: str, fields: TripFields) -> tuple[LearnPlan, list[str]]:
    """Return the plan for the uploaded file, and the reader's notes."""
    options = Options(**fields.model_dump(exclude={"request_id", *LearnOptions._fields}))
    file = read_trips(path, graph, options, name)
    learn_options = LearnOptions(fields.weight, fields.accuracy, fields.radius)
    return LearnPlan([file], learn_options, fields.request_id), [file.origin, *file.notes]
