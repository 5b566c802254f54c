"""Sends each key's values to the reducers that the partition map names.

Routing depends only on the map, the task's number and the mapper's output, so a retry repeats it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from numbers import Number
from typing import Any
from zlib import crc32

from ..planning.partition_map import PartitionMap, Split, slot_of
from .buffer import Groups, Key
from .wire import Codec

_SEND_BYTES = 8_000_000
_GOLDEN = 0x9E3779B1  # spreads consecutive numbers evenly over 32 bits


def label(reducer: int, reducers: int) -> str:
    """Three characters that Hadoop's KeyFieldBasedPartitioner sends to `reducer`.

    It computes (961 a + 31 b + c) % reducers over their bytes, so this is a number in base 31.
    """
    number = (reducer - ord("0") * (961 + 31 + 1)) % reducers
    return "".join(chr(ord("0") + digit) for digit in (number // 961, number // 31 % 31, number % 31))


class Router:
    def __init__(
        self,
        partition_map: PartitionMap,
        codec: Codec,
        send: Callable[[int, bytes], object],
        by_values: bool = False,
        task_number: int = 0,
    ) -> None:
        self._map, self._codec, self._send, self._by_values = partition_map, codec, send, by_values
        self._labels = [label(reducer, partition_map.reducers) for reducer in range(partition_map.reducers)]
        self._turn = task_number

    def route(self, groups: Groups) -> None:
        codec, labels, slots = self._codec, self._labels, self._map.slots
        named, splits = self._map.keys, self._map.splits
        lines: dict[int, list[str]] = defaultdict(list)
        unsent = 0
        for key, values in groups.items():
            text = codec.key_text(key)
            ending = codec.spelling(key, text) + "\n"
            parts: Iterable[tuple[int, list[Any]]]
            if text in splits:
                parts = self._divide(splits[text], key, values)
            else:
                parts = ((named[text] if text in named else slots[slot_of(text, len(slots))], values),)
            for reducer, part in parts:
                for payload in codec.payloads(part):
                    line = f"{labels[reducer]}{text}\t{payload}{ending}"
                    lines[reducer].append(line)
                    unsent += len(line) + 60
                    if unsent > _SEND_BYTES:
                        self._flush(lines)
                        unsent = 0
        self._flush(lines)

    def _flush(self, lines: dict[int, list[str]]) -> None:
        for reducer, texts in lines.items():
            self._send(reducer, "".join(texts).encode("latin-1"))
        lines.clear()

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
