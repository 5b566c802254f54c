"""Shows whether all reducers got the same output of each map.

A map whose output is lost runs again, perhaps after some reducers have fetched their part. If it then yields
its records in another order, it deals a split key out differently, and records are lost or doubled. So it
ends by sending every reducer a digest of all that it sent, and the launcher compares what they received.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from zlib import crc32

from .spec import SEAL, Context


@contextmanager
def sealing(context: Context, reducers: int) -> Iterator[Context]:
    send, digest = context.shuffle.send, 0

    def noted(reducer: int, block: bytes) -> None:
        nonlocal digest
        digest = crc32(block, digest ^ reducer)
        send(reducer, block)

    yield replace(context, shuffle=replace(context.shuffle, send=noted))
    for reducer in range(reducers):
        send(reducer, SEAL + digest.to_bytes(4, "big"))
