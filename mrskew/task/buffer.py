"""Groups a mapper's output by key in bounded memory, so that one line can carry many values."""

from collections.abc import Callable, Iterator
from typing import Any

from .feed import Pairs

BUFFER_BYTES = 64_000_000
_KEY_BYTES = 250
_VALUE_BYTES = 40

# A key is a str or an int as it was yielded, or else the bytes of its snapshot; so 1, 1.0 and True stay
# apart. A value is an immutable scalar, or else the bytes of its snapshot; so later changes do not show.
Key = str | int | bytes
Groups = dict[Key, list[Any]]


def grouped(pairs: Pairs, snapshot: Callable[[Any], bytes]) -> Iterator[Groups]:
    """Yields one bufferful at a time. Each is emptied when the next is asked for."""
    groups: Groups = {}
    find = groups.get
    room = BUFFER_BYTES
    for key, value in pairs:
        kind = type(value)
        if kind is int or kind is float or value is None or kind is bool:
            room -= _VALUE_BYTES
        else:
            if kind is not str:
                value = snapshot(value)
            room -= 2 * _VALUE_BYTES + len(value)
        if type(key) is not str and type(key) is not int:
            key = snapshot(key)
        values = find(key)
        if values is None:
            groups[key] = [value]
            room -= _KEY_BYTES if type(key) is int else _KEY_BYTES + len(key)
        else:
            values.append(value)
        if room < 0:
            yield groups
            groups.clear()
            room = BUFFER_BYTES
    if groups:
        yield groups
