"""What crosses the shuffle: blocks of rows, each row a key's text and a list of its values.

Hadoop pays for every line that it sorts, so a whole block travels as one line, a parcel, and the reducer
sorts the rows itself.
"""

import marshal
from binascii import a2b_base64, b2a_base64
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

BLOCK_VALUES = 16_384
_BLOCK_ROWS = 4096
_BLOCK_BYTES = 1 << 20
# Version 2 is the same in every Python 3, so nodes may differ; and it shares no objects, so size is size.
_MARSHAL_VERSION = 2

# Two columns. Values are scalars or bytes, which marshal carries exactly.
Rows = tuple[list[Any], list[list[Any]]]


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


def encoded(rows: Rows, most_values: int | None = None) -> Iterator[bytes]:
    """The rows in blocks that are bounded in bytes too."""
    for block in cut(rows, most_values):
        data = marshal.dumps(block, _MARSHAL_VERSION)
        if len(data) > _BLOCK_BYTES and (values := sum(map(len, block[1]))) > 1:
            fewer = max(1, values * _BLOCK_BYTES // (2 * len(data)))
            del data
            yield from encoded(block, fewer)
        else:
            yield data


def decoded(data: bytes) -> Rows:
    return marshal.loads(data)


def parcel(address: str, data: bytes) -> bytes:
    """A line that Hadoop routes and orders by `address`."""
    return address.encode() + b"\t" + b2a_base64(data)


def unwrapped(parcels: Iterable[bytes]) -> Iterator[bytes]:
    for line in parcels:
        yield a2b_base64(memoryview(line)[line.index(b"\t") + 1 :])
