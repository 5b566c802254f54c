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
from .rows import Rows, parcel
from .spec import Context
from .wire import Codec

LABEL_WIDTH = 3
_KEYS_AT_ONCE = 1 << 15
_SPLIT = -1
_GOLDEN = 0x9E3779B1  # spreads consecutive numbers evenly over 32 bits


def label(reducer: int, reducers: int) -> str:
    """Three characters that Hadoop's KeyFieldBasedPartitioner sends to `reducer`.

    It computes (961 a + 31 b + c) % reducers over their bytes, so this is a number in base 31.
    """
    number = (reducer - ord("0") * (961 + 31 + 1)) % reducers
    return "".join(chr(ord("0") + digit) for digit in (number // 961, number // 31 % 31, number % 31))


class Router:
    def __init__(self, partition_map: PartitionMap, codec: Codec, context: Context, by_values: bool) -> None:
        self._map, self._codec, self._context, self._by_values = partition_map, codec, context, by_values
        self._named = partition_map.keys | dict.fromkeys(partition_map.splits, _SPLIT)
        self._turn = context.number
        self._parcels = count()

    def route(self, groups: Groups) -> None:
        all_keys, all_lists = list(groups), list(groups.values())
        for start in range(0, len(groups), _KEYS_AT_ONCE):
            keys, lists = all_keys[start : start + _KEYS_AT_ONCE], all_lists[start : start + _KEYS_AT_ONCE]
            for reducer, rows in self._by_reducer(keys, lists).items():
                # The rest of the address makes a key's values arrive in the order of the input.
                address = f"{label(reducer, self._map.reducers)}{self._context.number:07d}"
                for data in self._codec.encoded(rows):
                    self._context.send(reducer, parcel(f"{address}{next(self._parcels):09d}", data))

    def _by_reducer(self, keys: list[Key], lists: list[list[Any]]) -> dict[int, Rows]:
        texts = self._codec.key_texts(keys)
        row_keys = self._codec.row_keys(keys, texts)
        if self._map.reducers == 1:
            return {0: (row_keys, lists)}
        slots, splits = self._map.slots, self._map.splits
        places = map(slots.__getitem__, slots_of(texts, len(slots)))
        if self._named:
            places = map(self._named.get, texts, places)
        members = defaultdict(list)
        for index, place in enumerate(places):
            members[place].append(index)

        split_members = members.pop(_SPLIT, ())
        rows: dict[int, Rows] = defaultdict(lambda: ([], []))
        for reducer, indexes in members.items():
            rows[reducer] = list(map(row_keys.__getitem__, indexes)), list(map(lists.__getitem__, indexes))
        for index in split_members:
            for reducer, share in self._divide(splits[texts[index]], keys[index], lists[index]):
                rows[reducer][0].append(row_keys[index])
                rows[reducer][1].append(share)
        return rows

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
