"""Knows what a task is working on, and whether it is moving, at no cost for each record."""

from collections.abc import Iterator
from operator import length_hint
from typing import Any

_ticks = 0
_latest: Iterator[Any] = iter(())


class Cursor:
    """Goes through one list after another."""

    def __init__(self) -> None:
        self._items: list[Any] = []
        self.unread: Iterator[Any] = iter(())

    def over(self, items: list[Any]) -> Iterator[Any]:
        global _latest
        tick()
        self._items = items
        self.unread = _latest = iter(items)
        return self.unread

    def current(self) -> list[Any]:
        """The item that was taken last, if any."""
        taken = len(self._items) - length_hint(self.unread)
        return self._items[taken - 1 : taken]


def tick() -> None:
    global _ticks
    _ticks += 1


def position() -> object:
    """Changes whenever the task moves on."""
    return _ticks, length_hint(_latest)
