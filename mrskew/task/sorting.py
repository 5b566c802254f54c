"""Brings each key's values together, in the order that they came, and the keys into order.

Memory is bounded however many values one key has: sorted runs spill to disk, and are merged.
"""

import marshal
import os
import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from . import progress
from .rows import Rows, cut, decoded, encoded

SORT_BYTES = 120_000_000
FAN_IN = 48
# As Python objects, beyond their encoded size.
_KEY_BYTES = 210
_VALUE_BYTES = 50

_Groups = dict[Any, list[Any]]


def in_order(blocks: Iterable[bytes], spill_dir: str) -> Iterator[Rows]:
    """Takes encoded blocks. In each block that it gives, no key is repeated."""
    runs: list[str] = []
    groups: _Groups = {}
    held = 0
    for data in blocks:
        keys, lists = decoded(data)
        held += len(data) + _VALUE_BYTES * sum(map(len, lists))
        _absorb(groups, keys, lists)
        if held + _KEY_BYTES * len(groups) > SORT_BYTES:
            runs.append(_spill([_emptied(groups)], spill_dir))
            held = 0
    if not runs:
        return cut(_emptied(groups))
    runs.append(_spill([_emptied(groups)], spill_dir))
    while len(runs) > FAN_IN:
        # Merging no more runs than it must spares the rest a second trip to disk.
        merged: list[str] = []
        while len(runs) > 1 and len(merged) + len(runs) > FAN_IN:
            count = min(FAN_IN, len(merged) + len(runs) - FAN_IN + 1)
            merged.append(_spill(_merged(runs[:count]), spill_dir))
            del runs[:count]
        runs = merged + runs
    return (block for rows in _merged(runs) for block in cut(rows))


def _absorb(groups: _Groups, keys: list[Any], lists: list[list[Any]]) -> None:
    progress.tick()
    for known, values in zip(map(groups.setdefault, keys, lists), lists):
        if known is not values:
            known += values


def _emptied(groups: _Groups) -> Rows:
    keys = sorted(groups)
    lists = list(map(groups.__getitem__, keys))
    groups.clear()
    return keys, lists


def _spill(ordered: Iterable[Rows], directory: str) -> str:
    descriptor, path = tempfile.mkstemp(dir=directory, prefix="run-")
    with open(descriptor, "wb") as file:
        for rows in ordered:
            for data in encoded(rows):
                marshal.dump(data, file)
    return path


def _read_run(path: str) -> Iterator[Rows]:
    with open(path, "rb") as file:
        os.remove(path)
        while file.peek(1):
            yield decoded(marshal.load(file))


def _merged(runs: list[str]) -> Iterator[Rows]:
    """Moves slices of blocks, not single rows, so that the comparing is done in C."""
    sources = list(map(_read_run, runs))
    heads: list[Rows] = [([], []) for _ in runs]
    while True:
        heads = [head if head[0] else next(source, head) for head, source in zip(heads, sources)]
        ends = [(keys[-1], number) for number, (keys, _) in enumerate(heads) if keys]
        if not ends:
            return
        # Nothing unread sorts before `bound`. Its values in later runs must wait for the rest of this run's.
        bound, bounding_run = min(ends)
        groups: _Groups = {}
        for number, (keys, lists) in enumerate(heads):
            if ready := (bisect_right if number <= bounding_run else bisect_left)(keys, bound):
                _absorb(groups, keys[:ready], lists[:ready])
                del keys[:ready], lists[:ready]
        yield _emptied(groups)
