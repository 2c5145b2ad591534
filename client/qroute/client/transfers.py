"""Keeps concurrent threads or tasks from transferring the same graph twice."""

from qroute.store.session import Flow, Session, sleep


class Transfers:
    """One client's active uploads and downloads, by graph hash."""

    def __init__(self) -> None:
        self._active_flows: dict[str, object] = {}

    def __contains__(self, ref: str) -> bool:
        return ref in self._active_flows

    def run_exclusively[T](self, session: Session, ref: str, flow: Flow[T]) -> Flow[T]:
        """Run `flow` once no other is active for `ref`.

        The lock only saves work, so at the session's deadline `flow` runs without it.
        """
        pause = 0.001
        while self._active_flows.setdefault(ref, flow) is not flow:
            if not session.remaining:
                return (yield from flow)
            yield from sleep(pause)
            pause = min(2 * pause, 0.05)
        try:
            return (yield from flow)
        finally:
            del self._active_flows[ref]
