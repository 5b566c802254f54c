"""What crosses the shuffle: blocks of rows, each row a key's text and a list of its values.

Hadoop pays for every line that it sorts, so a whole block travels as one line, a parcel. Mappers send runs
of blocks whose rows are in order, and the reducer merges the runs itself.
"""

import marshal
from binascii import a2b_base64, b2a_base64
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

# A reducer holds a block or two of each run that it merges.
BLOCK_VALUES = 4096
_BLOCK_ROWS = 512
_BLOCK_BYTES = 1 << 17
# Version 2 is the same in every Python 3, so nodes may differ; and it shares no objects, so size is size.
_MARSHAL_VERSION = 2

# The first byte of a parcel's content.
STARTS_RUN, CONTINUES_RUN, ARROW_TABLE = b"S", b"C", b"A"

# Two columns. Values are scalars or bytes, which marshal carries exactly.
Rows = tuple[list[Any], list[list[Any]]]


def picked(rows: Rows, indexes: list[int]) -> Rows:
    """Those rows, in the order of their keys. It sorts `indexes`."""
    keys, lists = rows
    indexes.sort(key=keys.__getitem__)
    return list(map(keys.__getitem__, indexes)), list(map(lists.__getitem__, indexes))


def ordered(rows: Rows) -> Rows:
    return picked(rows, list(range(len(rows[0]))))


def cut(rows: Rows, most_values: int | None = None) -> Iterator[Rows]:
    """The same rows in blocks of bounded length. A long row goes on in the next block, under the same key."""
    keys, lists = rows
    limit = most_values or BLOCK_VALUES
    totals = [0, *accumulate(map(len, lists))]
    start = 0
    while start < len(keys):
        end = min(start + _BLOCK_ROWS, bisect_right(totals, totals[start] + limit) - 1)
        if end > start:
            yield keys[start:end], lists[start:end]
        else:
            end = start + 1
            for at in range(0, len(lists[start]), limit):
                yield [keys[start]], [lists[start][at : at + limit]]
        start = end


def _encoded(rows: Rows, most_values: int | None = None) -> Iterator[bytes]:
    """The rows in blocks that are bounded in bytes too."""
    for block in cut(rows, most_values):
        data = marshal.dumps(block, _MARSHAL_VERSION)
        if len(data) > _BLOCK_BYTES and (values := sum(map(len, block[1]))) > 1:
            fewer = max(1, values * _BLOCK_BYTES // (2 * len(data)))
            del data
            yield from _encoded(block, fewer)
        else:
            yield data


def as_run(rows: Rows, continues: bool = False) -> Iterator[bytes]:
    """Parcel contents for rows that are in order."""
    for data in _encoded(rows):
        yield (CONTINUES_RUN if continues else STARTS_RUN) + data
        continues = True


def decoded(content: bytes) -> Rows:
    return marshal.loads(memoryview(content)[1:])


def parcel(address: str, data: bytes) -> bytes:
    """A line that Hadoop routes and orders by `address`."""
    return address.encode() + b"\t" + b2a_base64(data)


def unwrapped(parcels: Iterable[bytes]) -> Iterator[bytes]:
    for line in parcels:
        yield a2b_base64(memoryview(line)[line.index(b"\t") + 1 :])
