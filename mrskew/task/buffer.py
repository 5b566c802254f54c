"""Groups a mapper's output by key, in bounded memory. This loop runs once for every record of a job."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from .encoding import Pairs

BUFFER_BYTES = 120_000_000
SMALL = 1 / 16  # the share of that for output that is grouped already
_KEY_BYTES = 220
_VALUE_BYTES = 40
_FIXED_SIZE = frozenset({int, float, bool, type(None)})
_RUN = 256  # records are counted in runs, to keep the arithmetic out of the loop

# A key is a str or an int as it was yielded, or else the bytes of its snapshot; so 1, 1.0 and True stay
# apart. A value is an immutable scalar, or else the bytes of its snapshot; so later changes do not show.
Key = str | int | bytes
Groups = dict[Key, list[Any]]


def grouped(pairs: Pairs, snapshot: Callable[[Any], str], share: float = 1) -> Iterator[Groups]:
    """Yields one bufferful at a time, of `share` times the usual size. Each is emptied after its turn."""
    pairs = iter(pairs)
    groups: Groups = {}
    find = groups.get
    room = size = int(BUFFER_BYTES * share)
    ended = object()
    while True:
        value = ended
        for key, value in islice(pairs, _RUN):
            if type(key) is not str and type(key) is not int:
                key = snapshot(key).encode()
            values = find(key)
            if values is None:
                values = groups[key] = []
                room -= _KEY_BYTES if type(key) is int else _KEY_BYTES + len(key)
            elif type(value) is int:
                values.append(value)
                continue
            if type(value) is str:
                room -= _VALUE_BYTES + len(value)
            elif type(value) not in _FIXED_SIZE:
                value = snapshot(value).encode()
                room -= len(value)
            values.append(value)
            if room < 0:
                break
        if value is ended:
            break
        room -= _RUN * _VALUE_BYTES
        if room < 0:
            yield groups
            groups.clear()
            room = size
    if groups:
        yield groups
