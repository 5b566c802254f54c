"""Packs keys and slots onto reducers, and splits a key only where that lowers the largest load."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

from .estimate import Estimate
from .partition_map import PartitionMap, Split, hashed, slot_of

# The largest load may pass the mean by this share before it is worth a split, and so a merge.
SLACK = 0.005
SMALLEST_SPLIT = 20  # records
SHARE_UNITS = 1_000_000


@dataclass(frozen=True)
class Packing:
    partition_map: PartitionMap
    loads: list[float]


def plan(estimate: Estimate, reducers: int, may_split: bool) -> Packing:
    if not estimate.total:
        return Packing(hashed(reducers), [0.0] * reducers)
    mean = estimate.total / reducers
    heaviest_first = sorted(estimate.keys, key=lambda key: (-estimate.keys[key], key))
    splittable = [key for key in heaviest_first if may_split and estimate.keys[key] >= SMALLEST_SPLIT]

    best = _pack(estimate, reducers, [])
    count = max(1, sum(estimate.keys[key] > mean * (1 + SLACK) for key in splittable))
    while splittable and max(best.loads) > mean * (1 + SLACK):
        candidate = _pack(estimate, reducers, splittable[:count])
        if max(candidate.loads) < max(best.loads) - mean * SLACK / 2:
            best = candidate
        if count >= len(splittable):
            break
        count += (count + 1) // 2
    return _in_key_order(best)


def hashed_loads(estimate: Estimate, reducers: int) -> list[float]:
    """The loads that `hashed` would give. The estimate's slot count must be a multiple of `reducers`."""
    loads = [sum(estimate.slots[reducer::reducers]) for reducer in range(reducers)]
    for key, load in estimate.keys.items():
        loads[slot_of(key, reducers)] += load
    return loads


def factor_of_skew(loads: Sequence[float]) -> float:
    """The SCID paper's FoS: the standard deviation of the loads over their mean."""
    mean = sum(loads) / len(loads)
    return sqrt(sum((load - mean) ** 2 for load in loads) / len(loads)) / mean if mean else 0.0


def _pack(estimate: Estimate, reducers: int, to_split: list[str]) -> Packing:
    """Places all that is indivisible, then pours the keys `to_split` into the room that is left."""
    common = {key: estimate.values.get(key, {}) for key in to_split}
    whole = {key: load for key, load in estimate.keys.items() if key not in common}
    pinned = [load for values in common.values() for load in values.values()]
    places, loads = _longest_first([*whole.values(), *estimate.slots, *pinned], reducers)

    place = iter(places)
    keys = {key: next(place) for key in whole}
    slots = [next(place) for _ in estimate.slots]
    pins = {key: {value: next(place) for value in values} for key, values in common.items()}

    volumes = {key: max(0.0, estimate.keys[key] - sum(values.values())) for key, values in common.items()}
    splits = {}
    for key, shares in _pour(volumes, loads).items():
        split = Split(shares, pins[key])
        if len(split.reducers) > 1:
            splits[key] = split
        else:
            keys[key] = shares[0][0]

    # Slots in which the sample saw nothing may still fill up, when the plan meets other data.
    roomy = [reducer for reducer, load in enumerate(loads) if load <= 1.5 * estimate.total / reducers]
    for slot, load in enumerate(estimate.slots):
        if not load:
            slots[slot] = roomy[slot % len(roomy)]
    return Packing(PartitionMap(reducers, tuple(slots), keys, splits), loads)


def _longest_first(items: list[float], reducers: int) -> tuple[list[int], list[float]]:
    """Gives each item, heaviest first, to the lightest reducer. Returns the items' places and the loads."""
    places = [0] * len(items)
    lightest = [(0.0, reducer) for reducer in range(reducers)]
    for item in sorted(range(len(items)), key=items.__getitem__, reverse=True):
        load, places[item] = lightest[0]
        heapq.heapreplace(lightest, (load + items[item], places[item]))
    return places, [load for load, _ in sorted(lightest, key=lambda entry: entry[1])]


def _pour(volumes: dict[str, float], loads: list[float]) -> dict[str, tuple[tuple[int, int], ...]]:
    """Raises the lowest `loads` to one level with `volumes`, key after key. Returns each key's shares."""
    lowest_first = sorted(range(len(loads)), key=loads.__getitem__)
    held = sum(volumes.values())
    for filled, reducer in enumerate(lowest_first, 1):
        held += loads[reducer]
        level = held / filled
        if filled == len(loads) or level <= loads[lowest_first[filled]]:
            break

    shares = {}
    position = 0
    for key, volume in volumes.items():
        parts = []
        left = volume
        while left > volume / SHARE_UNITS:
            reducer = lowest_first[position]
            part = left if position == filled - 1 else min(left, level - loads[reducer])
            loads[reducer] += part
            left -= part
            if units := round(part / volume * SHARE_UNITS):
                parts.append((reducer, units))
            if left > 0:
                position += 1
        shares[key] = tuple(parts) or ((lowest_first[position], 1),)
    return shares


def _in_key_order(packing: Packing) -> Packing:
    """Numbers the reducers by their first key, so that a handful of keys come out in order."""
    old = packing.partition_map
    order = dict.fromkeys([*(old.keys[key] for key in sorted(old.keys)), *range(old.reducers)])
    new = {reducer: number for number, reducer in enumerate(order)}
    splits = {
        key: Split(
            tuple((new[reducer], units) for reducer, units in split.shares),
            {value: new[reducer] for value, reducer in split.pins.items()},
        )
        for key, split in old.splits.items()
    }
    keys = {key: new[reducer] for key, reducer in old.keys.items()}
    renumbered = PartitionMap(old.reducers, tuple(new[reducer] for reducer in old.slots), keys, splits)
    return Packing(renumbered, [packing.loads[reducer] for reducer in order])
