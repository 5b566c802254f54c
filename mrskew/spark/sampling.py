"""Samples an RDD of pairs in one pass, and counts the sample as the planner expects."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from operator import itemgetter
from typing import Any

from ..planning.partition_map import slot_count
from ..planning.tally import Tally
from .routing import key_texts, value_digests

_RECORDS_PER_PARTITION = 5000  # of the result
_MOST_RECORDS = 1_000_000
_REPEATED_VALUES = 2048


@dataclass(frozen=True)
class Sample:
    keys: list[Any]
    records: int  # in the whole RDD
    repeated_values: frozenset[bytes]  # the digests of values so common that a hash could not spread them


def sample(rdd: Any, partitions: int, as_texts: bool) -> Sample:
    """Only keys and digests come to the driver. `as_texts` gives the keys' names in a plan."""
    wanted = max(
        100, min(_MOST_RECORDS, _RECORDS_PER_PARTITION * partitions) // max(1, rdd.getNumPartitions())
    )

    def of_partition(number: int, pairs: Iterator[Any]) -> Iterator[tuple[list[Any], list[bytes], int]]:
        rng, counter = random.Random(number), count()
        pairs = map(itemgetter(0), zip(pairs, counter))
        kept: list[Any] = []
        stride = 1
        # One from each stride, at random, so that no period in the data can hide a key.
        while stretch := list(islice(pairs, stride)):
            if len(stretch) > (at := rng.randrange(stride)):
                kept.append(stretch[at])
            if len(kept) >= 2 * wanted:
                kept, stride = [rng.choice(two) for two in zip(kept[::2], kept[1::2])], 2 * stride
        keys = [key for key, _ in kept]
        yield (
            key_texts(keys) if as_texts else keys,
            value_digests([value for _, value in kept]),
            next(counter),
        )

    parts = rdd.mapPartitionsWithIndex(of_partition).collect()
    # A partition's keys must stand for as many records each as any other's.
    stride = max((records / len(keys) for keys, _, records in parts if keys), default=1)
    rng = random.Random(0)
    keys = [
        key for its, _, records in parts for key in rng.sample(its, min(len(its), round(records / stride)))
    ]
    common = Counter(digest for _, digests, _ in parts for digest in digests).most_common(_REPEATED_VALUES)
    return Sample(
        keys, sum(records for *_, records in parts), frozenset(digest for digest, seen in common if seen > 1)
    )


def tallied(sample: Sample, partitions: int) -> Tally:
    tally = Tally(slot_count(partitions), text_bytes=len(sample.keys), input_bytes=sample.records)
    for first, half in enumerate(tally.halves):
        half.keys = Counter(sample.keys[first::2])
    return tally
