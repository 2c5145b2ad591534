"""The engine that workers, the gateway and clients all answer with."""

from typing import Any

from qroute.artifacts import Shared
from qroute.errors import InvalidRequest, JobFailed, LimitExceeded
from qroute.forks import ForkSafe
from qroute.graph import Graph
from qroute.queries import Answer, ErrorAnswer, Query
from qroute.queries.answer import CACHEABLE_ERRORS
from qroute.settings import Settings
from qroute_worker.engine.context import Context, EngineState
from qroute_worker.engine.registry import HANDLERS, Outcome
from qroute_worker.engine.runtime import BudgetExceeded, ClientRuntime, Runtime
from qroute_worker.kernels.jit import load_kernels


class Engine(ForkSafe):
    """Answers queries in this process. It is safe to share between threads, clients and forks.

    It caches what it derives from graphs up to `cache_bytes`, by default the setting
    `worker_cache_bytes`. Without `preload`, each query loads the kernels that it uses, which suits
    a process that answers only one.
    """

    def __init__(self, *, cache_bytes: int | str | None = None, preload: bool = True) -> None:
        settings: dict[str, Any] = (
            {} if cache_bytes is None else {"worker_cache_bytes": cache_bytes}
        )
        self._budget = Settings(**settings).worker_cache_bytes
        if preload:
            load_kernels()
        super().__init__()

    def _start(self) -> None:
        self.state = EngineState(self._budget)
        self.cache, self.background_tasks = self.state.cache, self.state.background_tasks

    def answer(self, graph: Graph, query: Query) -> Answer:
        """Answer `query` with no time limit, and raise what a client's method would."""
        outcome = self.execute_query(graph, query, Runtime())
        if not isinstance(outcome, Answer):
            raise InvalidRequest(f"{query.kind} changes a name, so send it through a client")
        return outcome

    def try_answer(
        self, graph: Graph, query: Query, timeout: float, shared: Shared, is_inline: bool = False
    ) -> Answer | None:
        """For a client: return the answer, which may be an error, or None if it is too much work.

        With `is_inline`, the limit is what an event loop can spare.
        """
        if query.kind not in HANDLERS:
            return None
        runtime = ClientRuntime(timeout, shared, is_inline, query.is_preparation)
        try:
            outcome: Any = self.execute_query(graph, query, runtime)
        except BudgetExceeded, LimitExceeded:
            return None
        except CACHEABLE_ERRORS as error:
            return ErrorAnswer.from_error(error)
        answer: Answer = outcome  # A client sends every command to a worker, and splits nothing.
        return answer

    def execute_query(self, graph: Graph, query: Query, runtime: Runtime) -> Outcome:
        if (handler := HANDLERS.get(query.kind)) is None:
            raise JobFailed(f"this engine has no handler for {type(query).__name__}")
        return handler(query, Context(graph, query.radius, runtime, self.state))
