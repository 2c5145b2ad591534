"""Reuses search workspaces, since initializing one takes time proportional to the graph."""

from collections import deque
from collections.abc import Callable
from functools import partial

from qroute_worker.engine.context import Context, HasSize

MAX_IDLE_WORKSPACES = 4


class WorkspacePool[W: HasSize]:
    def __init__(self, create: Callable[[], W]) -> None:
        self._create, self._idle = create, deque([create()], MAX_IDLE_WORKSPACES)
        self.nbytes = 2 * self._idle[0].nbytes

    def acquire_workspace(self) -> W:
        try:
            return self._idle.pop()
        except IndexError:
            return self._create()

    def release_workspace(self, workspace: W) -> None:
        """A workspace whose search raised is not released, as it may be inconsistent."""
        self._idle.append(workspace)


def get_workspace_pool[W: HasSize](
    context: Context, workspace_type: Callable[..., W], *sizes: int
) -> WorkspacePool[W]:
    key = "workspaces", workspace_type, *sizes
    return context.get_artifact(key, lambda: WorkspacePool(partial(workspace_type, *sizes)))
