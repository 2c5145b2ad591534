"""The worker's way to Redis."""

from collections.abc import Callable
from typing import Any

from qroute.settings import Settings
from qroute.store.links import BlockingLink
from qroute.store.namespace import Namespace
from qroute.store.server import Server
from qroute.store.session import Flow, Session


class Store:
    def __init__(self, server: Server, settings: Settings) -> None:
        self.settings = settings
        self.namespace = Namespace(settings)
        self._link = BlockingLink(server, self.namespace)
        self.close = self._link.close

    def run[T](
        self, flow: Callable[..., Flow[T]], *arguments: Any, timeout: float | None = None
    ) -> T:
        """Run a flow in a session of its own."""
        return self._link.run(flow(Session(self.namespace, timeout), *arguments))
