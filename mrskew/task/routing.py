"""Sends each key's values to the reducers that the partition map names.

Routing depends only on the map, the task's number and the mapper's output, so a retry repeats it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, count
from numbers import Number
from typing import Any
from zlib import crc32

from ..planning.partition_map import PartitionMap, Split, slots_of
from .buffer import Groups, Key
from .rows import ARROW_TABLE, Rows, as_run, ordered, parcel, picked
from .spec import Context
from .wire import Codec

LABEL_WIDTH = 3
SPLIT = -1
_GOLDEN = 0x9E3779B1  # spreads consecutive numbers evenly over 32 bits


def label(reducer: int, reducers: int) -> str:
    """Three characters that Hadoop's KeyFieldBasedPartitioner sends to `reducer`.

    It computes (961 a + 31 b + c) % reducers over their bytes, so this is a number in base 31.
    """
    number = (reducer - ord("0") * (961 + 31 + 1)) % reducers
    return "".join(chr(ord("0") + digit) for digit in (number // 961, number // 31 % 31, number % 31))


class Router:
    def __init__(self, partition_map: PartitionMap, codec: Codec, context: Context, by_values: bool) -> None:
        self.partition_map = partition_map
        self._codec, self._context, self._by_values = codec, context, by_values
        self._named = partition_map.keys | dict.fromkeys(partition_map.splits, SPLIT)
        self._turn = context.number
        self._parcels = count()
        self._last_sent: dict[int, str] = {}

    def route(self, groups: Groups) -> None:
        for reducer, rows in self._by_reducer(list(groups), list(groups.values())):
            for run in self._codec.runs(rows):
                continues = reducer in self._last_sent and self._last_sent[reducer] <= run[0][0]
                self._last_sent[reducer] = run[0][-1]
                for content in as_run(run, continues):
                    self.send(reducer, content)

    def send(self, reducer: int, content: bytes) -> None:
        # The rest of the address keeps runs together, and a key's values in the order of the input.
        address = label(reducer, self.partition_map.reducers)
        address += f"{self._context.number:07d}{next(self._parcels):09d}"
        self._context.send(reducer, parcel(address, content))
        if content.startswith(ARROW_TABLE):
            self._last_sent.pop(reducer, None)  # it interrupts the run

    def places(self, texts: list[str]) -> Iterator[int]:
        """The reducer of each key, or SPLIT."""
        slots = self.partition_map.slots
        places = map(slots.__getitem__, slots_of(texts, len(slots)))
        return map(self._named.get, texts, places) if self._named else places

    def _by_reducer(self, keys: list[Key], lists: list[list[Any]]) -> Iterator[tuple[int, Rows]]:
        texts = self._codec.key_texts(keys)
        row_keys = self._codec.row_keys(keys, texts)
        if self.partition_map.reducers == 1:
            yield 0, ordered((row_keys, lists))
            return
        members = defaultdict(list)
        for index, place in enumerate(self.places(texts)):
            members[place].append(index)
        row_keys = row_keys.copy()
        for index in members.pop(SPLIT, ()):
            for reducer, share in self._divide(
                self.partition_map.splits[texts[index]], keys[index], lists[index]
            ):
                members[reducer].append(len(lists))
                row_keys.append(row_keys[index])
                lists.append(share)
        for reducer, indexes in members.items():
            yield reducer, picked((row_keys, lists), indexes)

    def _divide(self, split: Split, key: Key, values: list[Any]) -> Iterable[tuple[int, list[Any]]]:
        if self._by_values:
            return by_value(split, values, self._codec.unpack(key, values))
        self._turn += 1
        return in_proportion(split, values, self._turn)


def in_proportion(split: Split, values: list[Any], turn: int) -> Iterator[tuple[int, list[Any]]]:
    """Cuts `values` into one run for each share. `turn` moves the odd records from share to share."""
    total = sum(weight for _, weight in split.shares)
    position = (turn * _GOLDEN & 0xFFFFFFFF) * total >> 32
    start = 0
    for reducer, weight in split.shares:
        position += weight * len(values)
        end = position // total
        if end > start:
            yield reducer, values[start:end]
        start = end


def by_value(split: Split, values: list[Any], decoded: list[Any]) -> Iterable[tuple[int, list[Any]]]:
    """Divides `values` so that those whose `decoded` forms are equal stay together, in every mapper."""
    bounds = list(accumulate(weight for _, weight in split.shares))
    parts = defaultdict(list)
    for value, mark in zip(values, map(fingerprint, decoded)):
        reducer = split.pins.get(mark)
        if reducer is None:
            reducer = split.shares[bisect_right(bounds, mark * bounds[-1] >> 32)][0]
        parts[reducer].append(value)
    return parts.items()


def fingerprint(value: Any) -> int:
    """32 bits that agree for values that Python deems equal, such as 1 and 1.0, in every process."""
    return crc32(_plain_text(value).encode(errors="surrogatepass")) * _GOLDEN & 0xFFFFFFFF


def _plain_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float | Number):
        return str(hash(value)) if value == value else "nan"  # numbers hash alike everywhere, but NaN
    if isinstance(value, list | tuple):
        return ",".join(map(_plain_text, value))
    if isinstance(value, dict | set | frozenset):
        return ",".join(sorted(map(_plain_text, value.items() if isinstance(value, dict) else value)))
    if isinstance(value, bytes | bytearray):
        return value.hex()
    return ""  # equality is the class's own business, so all such values stay together
