"""Plans a join: weighs each key by its rows and by the pairs that they form, and lays grids over hot keys."""

from dataclasses import replace
from math import sqrt

from . import planner
from .estimate import MEASURABLE, Estimate, heavy_only, slot_loads
from .partition_map import PartitionMap
from .planner import Packing
from .tally import Tally

# A key that is seen this often on both sides may form many pairs, however small its share of the rows.
_SEEN_ON_BOTH = 3
# A key's few rows on one side multiply its load, and a sample cannot count them. So a key with this share
# of a reducer's load is spread over all, where an error does no harm. A join has no merge to pay for that.
_SPREAD_SHARE = 0.02
_LEAST_SPREAD_LOAD = 200  # for each reducer, or the copies would outweigh it


def estimate(left: Tally, right: Tally, forms_pairs: bool) -> Estimate:
    """Without `forms_pairs`, as in a semi join, the right side only says which keys it has."""
    seen = [{key: a + b for key, (a, b) in tally.counts().items()} for tally in (left, right)]
    least = 1 if left.scale == right.scale == 1 else MEASURABLE
    named = {key for counts in seen for key, count in counts.items() if count >= least}
    named |= {key for key, count in seen[0].items() if min(count, seen[1].get(key, 0)) >= _SEEN_ON_BOTH}

    def load(rows: float, others: float, pairs: float) -> float:
        return rows + others + pairs if forms_pairs else rows + min(1, others)

    sides = {
        key: (_rows(left, seen[0].get(key, 0)), _rows(right, seen[1].get(key, 0))) for key in sorted(named)
    }
    keys = {key: load(rows, others, rows * others) for key, (rows, others) in sides.items()}
    # The rarer keys are taken to match one row each.
    slots = [
        rows + others + forms_pairs * max(rows, others)
        for rows, others in zip(slot_loads(left, named), slot_loads(right, named))
    ]
    return heavy_only(Estimate(keys, tuple(slots), sides=sides))


def plan(loads: Estimate, reducers: int) -> Packing:
    worth_spreading = max(_SPREAD_SHARE * loads.total / reducers, _LEAST_SPREAD_LOAD * reducers)
    at_least = sum(load >= worth_spreading for load in loads.keys.values())
    packing = planner.plan(loads, reducers, may_split=True, split_at_least=at_least)
    return replace(packing, partition_map=_with_grids(packing.partition_map, loads))


def _rows(tally: Tally, seen: int) -> float:
    if tally.scale == 1 and (seen or not any(half.dropped for half in tally.halves)):
        return seen
    # One sighting is most likely the luck of a key with one row.
    return seen * tally.scale if seen >= MEASURABLE else max(1, (seen - 1) * tally.scale)


def _with_grids(partition_map: PartitionMap, loads: Estimate) -> PartitionMap:
    """With b bands of n reducers, left rows are copied n / b times and right rows b times."""
    splits = {}
    for key, split in partition_map.splits.items():
        left, right = loads.sides.get(key, (1, 0))
        size = len(split.shares)
        fewest_copies = round(sqrt(size * left / right)) if right else size
        splits[key] = replace(split, bands=max(1, min(size, fewest_copies)))
    return replace(partition_map, splits=splits)
