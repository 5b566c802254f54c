"""Cuts a sort's rows into ranges of equal load. In its estimate, a row stands for its neighbours too."""

from collections.abc import Callable
from math import ceil, floor

from .estimate import Estimate
from .partition_map import Cut, PartitionMap
from .planner import Packing
from .tally import Tally, thinned

_POINTS_PER_REDUCER = 500


def estimate(tally: Tally, reducers: int) -> Estimate:
    counts = thinned({row: a + b for row, (a, b) in tally.counts().items()}, _POINTS_PER_REDUCER * reducers)
    scale = tally.scale
    return Estimate({row: count * scale for row, count in counts.items()}, slots=(0.0,))


def plan(loads: Estimate, reducers: int) -> Packing:
    """A row that is heavier than the room left in a range runs on into the next."""
    share = sum(loads.keys.values()) / reducers
    cuts: list[Cut] = []
    before = 0.0
    for row, weight in sorted(loads.keys.items()):
        while len(cuts) < reducers - 1 and (end := (len(cuts) + 1) * share) < before + weight:
            cuts.append((row, min(1.0, (end - before) / weight)))
        before += weight
    return Packing(PartitionMap(reducers, tuple(range(reducers)), cuts=tuple(cuts)), [share] * reducers)


def by_key(
    rows: Estimate, reducers: int, key_of: Callable[[str], str]
) -> tuple[dict[str, float], dict[str, int]]:
    """Each key's load, and the number of reducers that `plan` spreads it over."""
    loads: dict[str, float] = {}
    for row, weight in sorted(rows.keys.items()):
        key = key_of(row)
        loads[key] = loads.get(key, 0) + weight
    share, before, holders = sum(loads.values()) / reducers, 0.0, {}
    for key, load in loads.items():
        # Where a cut falls within a light key is chance.
        spanned = min(reducers, ceil((before + load) / share)) - floor(before / share)
        holders[key] = spanned if load > share / 10 else 1
        before += load
    return loads, holders
