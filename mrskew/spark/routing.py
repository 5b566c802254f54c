"""Routes an RDD's pairs in blocks.

When Spark runs a task again, its input may come in another order. So where a record goes depends on its
content alone, and on how many equal records came before it, which leaves each partition the same records.
"""

import io
import marshal
import pickle
from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import accumulate, islice, repeat
from typing import Any

from pyspark.rdd import portable_hash
from pyspark.serializers import CloudPickleSerializer

from ..planning.partition_map import PartitionMap
from ..task.routing import SPLIT, offset_of_turn, places_of

Groups = dict[Any, list[Any]]
BATCH = 50_000


def exchange(blocks: Any, partitions: int) -> Any:
    """Takes an RDD of (partition, block), and gives one of the blocks, each in its partition."""
    return blocks.partitionBy(partitions, int).values()


def batches(pairs: Iterable[Any]) -> Iterator[list[Any]]:
    unread = iter(pairs)
    return iter(lambda: list(islice(unread, BATCH)), [])


def gathered(places: Iterable[Any], items: Iterable[Any]) -> Groups:
    groups: Groups = defaultdict(list)
    deque(map(list.append, map(groups.__getitem__, places), items), maxlen=0)
    return groups


def key_texts(keys: Iterable[Any]) -> list[str]:
    """Keys that Spark takes as equal get one name. Others may share it too, which does no harm."""
    return [str(hash(key) if type(key) is str or type(key) is int else portable_hash(key)) for key in keys]


def by_place(groups: Groups, partition_map: PartitionMap) -> tuple[Groups, list[tuple[str, Any, list[Any]]]]:
    """Each partition's whole groups; and the split ones, with their names."""
    named = partition_map.keys | dict.fromkeys(partition_map.splits, SPLIT)
    placed = gathered(places_of(key_texts(groups), partition_map.slots, named), groups.items())
    return placed, [(key_texts([key])[0], key, values) for key, values in placed.pop(SPLIT, ())]


class Dealer:
    """Gives each record of a split key a position from 0 up to 1."""

    def __init__(self, repeated_values: frozenset[bytes], task: int) -> None:
        self._repeated, self._task = repeated_values, task
        self._seen: Counter[tuple[Any, bytes]] = Counter()

    def positions(self, key: Any, values: list[Any]) -> list[float]:
        """`key` is any hashable thing that tells this key from the others."""
        digests = value_digests(values)
        positions = [int.from_bytes(digest[:4], "big") / 2**32 for digest in digests]
        if not self._repeated.isdisjoint(digests):
            for digest, places in gathered(digests, range(len(digests))).items():
                if digest in self._repeated:
                    first = self._seen[key, digest] + int.from_bytes(digest[:2], "big") + 7919 * self._task
                    self._seen[key, digest] += len(places)
                    for turn, at in enumerate(places, first):
                        positions[at] = offset_of_turn(turn)
        return positions


def dealt(
    shares: Sequence[tuple[int, float]], positions: list[float], values: list[Any]
) -> Iterator[tuple[int, list[Any]]]:
    total = sum(weight for _, weight in shares)
    ends = [end / total for end in accumulate(weight for _, weight in shares[:-1])]
    for share, its in gathered(map(bisect_right, repeat(ends), positions), values).items():
        yield shares[share][0], its


def value_digests(values: list[Any]) -> list[bytes]:
    try:
        contents = list(map(marshal.dumps, values, repeat(2)))
    except ValueError:
        contents = list(map(_content, values))
    return [blake2b(content, digest_size=16).digest() for content in contents]


def _content(value: Any) -> bytes:
    """Neither form notes which parts of a value are one object, which may differ between attempts."""
    try:
        return marshal.dumps(value, 2)
    except ValueError:
        content = io.BytesIO()
        pickler = pickle.Pickler(content, 4)
        pickler.fast = True
        try:
            pickler.dump(value)
        except (pickle.PicklingError, ValueError, AttributeError, RecursionError):
            # Its class is defined in the driver's script, or it has a cycle.
            return CloudPickleSerializer().dumps(value)
        return content.getvalue()
