"""Takes an attempt at a job to its end, whatever happens, and logs how that went."""

import logging

from qroute.errors import JobFailed, QRouteError, Unavailable, quoted
from qroute.queries import ErrorAnswer
from qroute_worker.engine import Engine
from qroute_worker.runtime import logs
from qroute_worker.runtime.answering import answer
from qroute_worker.runtime.attempt import Attempt
from qroute_worker.runtime.job import read_request


def run(engine: Engine, attempt: Attempt) -> str:
    """Returns the outcome."""
    try:
        return _log(attempt, *_answer(engine, attempt))
    except Unavailable as error:
        return _log(attempt, "postponed", error)  # the lease lapses, which queues the job again
    except QRouteError as error:
        return _fail(attempt, error)
    except Exception as error:
        cause = f"the worker raised {type(error).__name__}: {quoted(str(error))}"
        return _fail(attempt, JobFailed(cause), crash=True)


def _answer(engine: Engine, attempt: Attempt) -> tuple[str, QRouteError | None]:
    claim, tries = attempt.claim, attempt.store.settings.max_attempts
    if claim.attempt > tries:
        raise JobFailed(
            f"{tries} workers in turn died or went silent on this job; "
            "it may need more memory than they have"
        )
    request = read_request(claim, attempt.store)
    attempt.kind = request.query.kind
    attempt.stores_for = claim.rq_id if request.query.is_preparation else ""
    if error := attempt.overrun():
        raise error
    return answer(engine, attempt, request)


def _fail(attempt: Attempt, error: QRouteError, *, crash: bool = False) -> str:
    try:
        outcome = attempt.finish("failed", ErrorAnswer.from_error(error))
    except QRouteError as trouble:
        return _log(attempt, "postponed", trouble)
    return _log(attempt, "failed" if attempt.has_overrun else outcome, error, crash=crash)


def _log(
    attempt: Attempt, outcome: str, error: QRouteError | None = None, *, crash: bool = False
) -> str:
    logs.event(
        attempt.kind,
        logging.INFO if outcome in ("ok", "error", "split") else logging.WARNING,
        crash=crash,
        outcome=outcome,
        ms=round(1000 * attempt.seconds, 1),
        trainings=attempt.training_count,
        attempt=attempt.claim.attempt,
        job=attempt.claim.job_id[:200],
        **({"code": error.code, "cause": str(error)} if error else {}),
    )
    return outcome
