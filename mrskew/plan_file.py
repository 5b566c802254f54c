"""The saved form of a plan. docs/plans.md describes the format."""

from dataclasses import dataclass

import msgspec

from .errors import MrskewError, PathError
from .files import write_whole
from .planning.estimate import Estimate
from .planning.partition_map import MAX_REDUCERS, PartitionMap

FORMAT = "mrskew-plan"
VERSION = 1
MAX_BYTES = 64_000_000  # a plan for 10,000 reducers takes about 2 MB


@dataclass(frozen=True)
class _Header:
    format: str
    version: int


@dataclass(frozen=True)
class SavedPlan(_Header):
    partition_map: PartitionMap
    estimate: Estimate  # lets a run with another reducer count pack the same loads again


def save(path: str, partition_map: PartitionMap, estimate: Estimate) -> None:
    text = msgspec.json.encode(SavedPlan(FORMAT, VERSION, partition_map, estimate)) + b"\n"
    write_whole(path, text, "the plan", mode=0o600)  # it holds keys from the data


def load(path: str) -> SavedPlan:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise ValueError(f"its format is {header.format!r}")
        if header.version != VERSION:
            raise MrskewError(f"plan {path} has format version {header.version}; this mrskew reads {VERSION}")
        plan = msgspec.json.decode(text, type=SavedPlan)
        _check(plan.partition_map, plan.estimate)
    except OSError as error:
        raise PathError(f"cannot read plan {path}: {error.strerror}") from None
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise MrskewError(f"plan {path} is corrupt ({error}); make it again with `mrskew plan`") from None
    return plan


def _check(partition_map: PartitionMap, estimate: Estimate) -> None:
    if not 1 <= partition_map.reducers <= MAX_REDUCERS:
        raise ValueError(f"it has {partition_map.reducers} reducers")
    if not partition_map.slots or not estimate.slots:
        raise ValueError("it has no slots")
    used = {*partition_map.slots, *partition_map.keys.values()}
    for key, split in partition_map.splits.items():
        if not split.shares or any(weight < 1 for _, weight in split.shares):
            raise ValueError(f"the shares of {key!r} must have positive weights")
        used |= split.reducers
    for reducer in used:
        if not 0 <= reducer < partition_map.reducers:
            raise ValueError(f"it names reducer {reducer}, but has {partition_map.reducers} reducers")
    cuts = partition_map.cuts
    if (
        len(cuts) >= partition_map.reducers
        or list(cuts) != sorted(cuts)
        or any(not 0 <= share <= 1 for _, share in cuts)
    ):
        raise ValueError("its cuts must be in order, fewer than its reducers, and have shares from 0 to 1")
    value_loads = [load for values in estimate.values.values() for load in values.values()]
    value_loads += [rows for sides in estimate.sides.values() for rows in sides]
    if not all(0 <= load < 1e30 for load in [*estimate.keys.values(), *estimate.slots, *value_loads]):
        raise ValueError("a load is negative or out of range")
