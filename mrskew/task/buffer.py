"""Groups a mapper's output by key, in bounded memory. This loop runs once for every record of a job."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from .encoding import Pairs

BUFFER_BYTES = 160_000_000
SMALL = 1 / 16  # the share of that for output that is grouped already
_KEY_BYTES = 300  # with the copies that routing makes
_VALUE_BYTES = 40
_POINTER_BYTES = 10
_FIXED_SIZE = frozenset({int, float, bool, type(None)})
_FEW_KEYS = 1 << 16
_RUN = 251  # records are counted in runs, to keep the arithmetic out of the loop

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
    records, ended = 0, object()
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
        records += _RUN
        # Python has one copy of each small int, so a count of 1 takes only its place in the list.
        room -= _RUN * (_POINTER_BYTES if type(value) is int and 0 <= value < 256 else _VALUE_BYTES)
        # Where keys hardly repeat, a larger buffer gains nothing and falls out of the CPU's cache.
        if room < 0 or (len(groups) > _FEW_KEYS and records < 1.1 * len(groups)):
            yield groups
            groups.clear()
            room, records = size, 0
    if groups:
        yield groups
