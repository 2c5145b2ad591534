"""A fresh start in the child of a fork, where a lock may stay held and a socket is shared."""

import os
import weakref
from abc import ABC, abstractmethod

_living: weakref.WeakSet[ForkSafe] = weakref.WeakSet()


class ForkSafe(ABC):
    def __init__(self) -> None:
        self._start()
        _living.add(self)

    @abstractmethod
    def _start(self) -> None:
        """Make everything that holds a lock or a connection."""


def _restart_all() -> None:
    for each in list(_living):
        each._start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_all)
