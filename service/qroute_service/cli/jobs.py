"""The commands that list and cancel jobs."""

from typing import Annotated, Literal

import typer

from qroute import InvalidRequest, JobInfo
from qroute.errors import counted
from qroute_service.cli import terminal
from qroute_service.cli.options import Service, option
from qroute_service.documents import jobs_document

Caller = Annotated[str | None, option(help="The jobs of this caller.", metavar="NAME")]


def list_all(
    service: Service,
    status: Annotated[
        Literal["queued", "running", "done", "failed"] | None,
        option(help="Default: running, and then queued."),
    ] = None,
    caller: Caller = None,
    limit: Annotated[int, option(help="Default: 1,000.")] = 1000,
) -> None:
    """List the jobs that are under way, or that ended lately."""
    with service.client() as client:
        jobs = client.jobs(status, caller=caller, limit=limit)
    if service.as_json:
        terminal.print_json(jobs_document(jobs))
    else:
        columns = ["STATUS", "KIND", "CALLER", "PRIORITY", "WAITED", "RAN", "PROGRESS", "ID"]
        terminal.print_table([columns, *map(_row, jobs)])
    if len(jobs) == limit:
        terminal.say("There may be more; raise --limit.")


def _row(job: JobInfo) -> list[str]:
    done, total = job.progress
    times = f"{job.waited:.1f} s", f"{job.ran:.1f} s", f"{done / total:.0%}" if total else "-"
    return [job.status, job.kind, job.caller or "-", job.priority, *times, job.id]


def cancel(
    service: Service,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[JOB]...", help="Ids.")] = None,
    caller: Caller = None,
) -> None:
    """Cancel jobs, for every caller that waits on them."""
    if bool(ids) == bool(caller):
        raise InvalidRequest("give the ids of jobs, or --caller")
    with service.client() as client:
        count = client.cancel_jobs(caller=caller) if caller else 0
        for job in [client.job(job_id) for job_id in ids or ()]:
            if job.cancel():
                count += 1
            else:
                terminal.say(f"Already {job.status()}: {job.id}")
    if service.as_json:
        terminal.print_json({"cancelled": count})
    else:
        terminal.show(f"Cancelled {counted(count, 'job')}")
