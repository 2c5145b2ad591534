"""The operations that list, collect and cancel jobs."""

from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from pydantic import BaseModel

from qroute import AsyncClient, AsyncJob, JobStatus, QRouteError, WaitTimeout
from qroute.client.job_tracking import OnJob, build_cancelled_error
from qroute.queries import Answer
from qroute_service.documents import job_document, jobs_document
from qroute_service.http import schemas
from qroute_service.http.accept import VARY, accept_of
from qroute_service.http.answers import answer_reply
from qroute_service.http.replies import problem_document, reply
from qroute_service.http.request_log import JOB, asker_of
from qroute_service.http.waits import Wait, Waits


async def describe(job: AsyncJob) -> dict[str, Any]:
    state = await job.state()
    return job_document(job.id, state.status, state.progress)


def add_to(app: FastAPI, client: AsyncClient, waits: Waits, model: type[BaseModel]) -> None:
    async def find(request: Request, job_id: str) -> AsyncJob:
        job = await client.job(job_id, caller=asker_of(request.scope).caller)
        request.scope[JOB] = job.id
        return job

    @app.get("/v1/jobs", response_model=schemas.Jobs)
    async def list_jobs(
        status: JobStatus | None = None,
        caller: str | None = None,
        limit: Annotated[int, Query(ge=0, le=10_000)] = 1000,
    ) -> Response:
        """The running jobs and then the queued; or, by `status`, those that ended lately."""
        return reply(jobs_document(await client.jobs(status, caller=caller, limit=limit)))

    @app.delete("/v1/jobs", response_model=schemas.Cancelled)
    async def cancel_jobs(caller: str) -> Response:
        """Cancel every job of one caller."""
        return reply({"cancelled": await client.cancel_jobs(caller=caller)})

    @app.get("/v1/jobs/{id}", response_model=model, responses=schemas.OR_GEOJSON)
    async def get_job(request: Request, id: str, wait: Wait = 0) -> Response:
        """The status and progress of a job and, once it has ended, its result or error.

        As GeoJSON, a result comes alone.
        """
        job = await find(request, id)
        document = await describe(job)
        has_ended = document["status"] in (JobStatus.DONE, JobStatus.FAILED)
        if not (wait or has_ended):
            return reply(document, headers=VARY)

        async def collect(on_job: OnJob) -> Answer:
            on_job(job.id)
            return await job.answer(timeout=wait)

        try:
            answer = await (job.answer() if has_ended else waits.run(request, collect))
        except WaitTimeout:
            return reply(await describe(job), headers=VARY)
        document = await describe(job)
        try:
            return await answer_reply(
                answer, accept_of(request), lambda result: document | {"result": result}
            )
        except QRouteError as error:
            return reply(document | {"error": problem_document(error)}, headers=VARY)

    @app.delete("/v1/jobs/{id}", response_model=model)
    async def cancel_job(request: Request, id: str) -> Response:
        """Cancel a job, for every caller that waits on it. One that has ended stays as it is."""
        job = await find(request, id)
        is_cancelled, document = await job.cancel(), await describe(job)
        if is_cancelled:
            document["error"] = problem_document(build_cancelled_error(job.id))
        return reply(document)
