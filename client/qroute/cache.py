"""The in-memory cache of clients and engines."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

ENTRY_OVERHEAD = 600
"""Roughly what a small key, its slot and a small object cost, in bytes."""


class Key[Held](Protocol):
    """Each thing that is cached has a key type of its own, usually a `NamedTuple`.

    Keys of two types never meet, and the signature of `size` gives the type of the value.
    """

    def size(self, value: Held, /) -> int:
        """The bytes that an entry keeps alive, counting those of the key if it can be long."""


type _Slot = tuple[type, object]


@dataclass(slots=True)
class _Entry:
    value: Any
    nbytes: int
    holds: list[_Slot]
    used_at: int = -1


class Cache:
    """Keeps the most recently used values that fit a budget in bytes. Safe between threads."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._entries: OrderedDict[_Slot, _Entry] = OrderedDict()
        self._puts = 0
        self._lock = threading.Lock()

    def get[V](self, key: Key[V]) -> V | None:
        slot = (type(key), key)
        entry = self._entries.get(slot)
        if entry is None:
            return None
        # Only a put evicts, so a value counts as used once between two of them.
        if entry.used_at != self._puts:
            with self._lock:
                if self._entries.get(slot) is entry:
                    entry.used_at = self._puts
                    for each in (slot, *entry.holds):
                        self._entries.move_to_end(each)
        value: V = entry.value
        return value

    def take[V](self, key: Key[V]) -> V | None:
        """Remove a value that no other holds and return it, so that no other thread has it."""
        with self._lock:
            entry = self._entries.pop((type(key), key), _NOTHING)
            self.used -= entry.nbytes
        value: V | None = entry.value
        return value

    def put[V](
        self, key: Key[V], value: V, holds: Iterable[Key[Any]] = (), nbytes: int | None = None
    ) -> None:
        """Keep the value, unless it alone is larger than the budget.

        If it `holds` the values of other keys, they are not counted twice. They are always used
        after it, and so outlast it; if one is not here, it is not kept either. With `nbytes`,
        the key needs no `size`.
        """
        slot = (type(key), key)
        nbytes = (key.size(value) if nbytes is None else nbytes) + ENTRY_OVERHEAD
        held: list[_Slot] = [(type(other), other) for other in holds] if holds else []
        entries = self._entries
        with self._lock:
            if nbytes > self.budget or (held and not all(other in entries for other in held)):
                return
            self.used += nbytes - entries.pop(slot, _NOTHING).nbytes
            entries[slot] = _Entry(value, nbytes, held)
            self._puts += 1
            for other in held:
                entries.move_to_end(other)
            while self.used > self.budget:
                self.used -= entries.popitem(last=False)[1].nbytes

    def forget(self, is_unwanted: Callable[[object], bool]) -> None:
        """Drop the entries of these keys, whose values no other holds."""
        with self._lock:
            for slot in [slot for slot in self._entries if is_unwanted(slot[1])]:
                self.used -= self._entries.pop(slot).nbytes


_NOTHING = _Entry(None, 0, [])
