"""What both clients share: their settings, their operations and a blocking Redis driver."""

from typing import Any, ClassVar

from qroute.client.executor import Executor
from qroute.client.local_engine import Engine, LocalEngine
from qroute.client.operations.trips import Operations
from qroute.errors import InvalidRequest, quoted
from qroute.forks import ForkSafe
from qroute.settings import Settings
from qroute.store.links import BlockingLink
from qroute.store.namespace import Namespace
from qroute.store.server import Server

DEFAULT_URL = "redis://localhost:6379"


class BaseClient(ForkSafe):
    _can_block: ClassVar[bool]

    def __init__(
        self,
        url: str | Server | None = None,
        *,
        engine: Engine | None = None,
        revalidate_hashes: bool = False,
        **settings: Any,
    ) -> None:
        if engine is not None and (isinstance(engine, type) or not hasattr(engine, "try_answer")):
            raise InvalidRequest(f"engine takes a qroute_worker.Engine(), not {quoted(engine)}")
        self.settings = Settings(**settings)
        if url is None:
            configured = self.settings.redis_url
            url = configured.get_secret_value() if configured else DEFAULT_URL
        self._server = url if isinstance(url, Server) else Server.at(url)
        self._engine, self._revalidate_hashes = engine, revalidate_hashes
        super().__init__()

    def _start(self) -> None:
        namespace = Namespace(self.settings)
        self._blocking_link = link = BlockingLink(self._server, namespace)
        local = (
            LocalEngine(self._engine, namespace, link, self._server.is_empty)
            if self._engine
            else None
        )
        executor = Executor(
            self.settings.client_cache_bytes, local, self._can_block, self._revalidate_hashes
        )
        self._operations = Operations(namespace, executor)
