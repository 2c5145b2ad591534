"""Runs the engine on one request, and stores whatever comes of it."""

import hashlib

from qroute.errors import JobFailed, QRouteError
from qroute.graph.overlay.overlay import Overlay
from qroute.packing import pack, unpack
from qroute.queries import KINDS, Answer, Command, ErrorAnswer
from qroute.queries.answer import CACHEABLE_ERRORS, read_answer
from qroute.store import graphs, leases, names
from qroute.store.jobs import Request
from qroute.store.session import Flow, Session
from qroute_worker.engine import Commit, Engine, Split
from qroute_worker.runtime.attempt import Attempt


def answer(engine: Engine, attempt: Attempt, request: Request) -> tuple[str, QRouteError | None]:
    """End the job. Returns how it ended, and the error if that is its answer.

    Raises:
        QRouteError: The job gave no answer, and asking again may.
    """
    query, store = request.query, attempt.store
    query.check_request(store.settings)
    if isinstance(query, Command):
        # Its errors do not last, as they follow from wherever the name stands.
        limit = store.settings.job_time_limit
        committed = store.run(_commit, engine, attempt, query, request, timeout=limit)
        return attempt.finish("ok", committed), None

    graph = store.run(graphs.load, engine.cache, request.graph_hash)
    try:
        outcome = engine.execute_query(graph, query, attempt)
    except CACHEABLE_ERRORS as error:
        return attempt.finish("error", ErrorAnswer.from_error(error)), error
    if isinstance(outcome, Commit):
        raise JobFailed(f"{query.kind} is no command, so it has no name to move")
    if isinstance(outcome, Split):
        joint = outcome.metadata | {"kind": KINDS[query.kind].answer.tag}
        slices = [part.to_json() for part in outcome.subtasks]
        parts = graph.hash, joint, slices
        return store.run(leases.split, attempt.claim, *parts, attempt.seconds), None
    return attempt.finish("ok", outcome), None


class _Unchanged(QRouteError):
    """The command changed nothing, so it commits nothing and its request id stays unused."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer


def _commit(
    session: Session, engine: Engine, attempt: Attempt, command: Command, request: Request
) -> Flow[Answer]:
    """Move the name to what the engine makes of its graph.

    A summary of the answer goes into the receipt, in the step that moves the name. If this worker
    then dies, the next answers with that and changes nothing.
    """
    if command.runs_in_background:
        # Updates wait for the turn, so the long part is done before it, and kept by the engine.
        current = yield from names.read(session, engine.cache, command.name)
        engine.execute_query(current.graph, command, attempt)
    answers: dict[bytes, Answer] = {}

    def revise(at: names.Version) -> Flow[names.Revision]:
        graph, overlay, *_ = yield from names.load(session, engine.cache, command.name, at)
        outcome = engine.execute_query(graph, command, attempt)
        if not isinstance(outcome, Commit):
            raise JobFailed(f"the handler of {command.kind} gave no graph to commit")
        if outcome.graph.topology.digest != graph.topology.digest:
            raise JobFailed(f"the handler of {command.kind} changed the edges; only an update may")
        if outcome.graph is graph:
            raise _Unchanged(outcome.answer)
        note = pack(outcome.answer.to_summary().to_record())
        answers[note] = outcome.answer
        overlay = Overlay(overlay.entries.align_closures(outcome.graph), overlay.fragments)
        return names.Revision(outcome.graph, overlay, at.goal, note)

    terms = names.Terms(
        request_id=command.request_id,
        fingerprint=hashlib.sha256(request.text.encode()).hexdigest()[:16],
        job=(attempt.claim.rq_id, attempt.claim.lease, session.keys.result(request.id)),
    )
    try:
        receipt = yield from names.advance(session, engine.cache, command.name, revise, terms)
    except _Unchanged as unchanged:
        return unchanged.answer
    return answers.get(receipt.note) or read_answer(unpack(receipt.note))
