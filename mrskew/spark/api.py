"""Each function reads its RDDs once at the call, to plan, and again when the result is computed."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, pairwise, product, repeat
from operator import iadd, itemgetter
from typing import Any

from pyspark import StorageLevel
from pyspark.shuffle import Aggregator, ExternalMerger, ExternalSorter

from ..join.kinds import KINDS, LEFT, RIGHT
from ..join.routing import Grid
from ..planning import joins, planner, ranges
from ..planning.estimate import Estimate, estimate
from ..planning.partition_map import MAX_REDUCERS
from .routing import Dealer, Groups, batches, by_place, dealt, exchange, gathered, key_texts
from .sampling import sample, tallied

_MEMORY_MB = 512  # before a task spills; it is Spark's own default
_key, _value = itemgetter(0), itemgetter(1)

Blocks = Iterator[tuple[int, Any]]


def group_by_key(
    rdd: Any,
    partitions: int | None = None,
    reducer: Callable[[list[Any]], Any] | None = None,
    merger: Callable[[list[Any]], Any] | None = None,
) -> Any:
    """Gives (key, list of values), or (key, reducer(values)).

    With a merger it gives (key, merger(the reducer's results for the key's shares)), and hot keys are split.
    """
    if merger and not reducer:
        raise ValueError("a merger needs a reducer, whose results it merges")
    count = _partitions(partitions, rdd)
    seen = sample(rdd, count, as_texts=True)
    plan = planner.plan(
        estimate(tallied(seen, count), map_tasks=1), count, may_split=bool(merger)
    ).partition_map
    repeated = seen.repeated_values

    def route(task: int, pairs: Iterator[Any]) -> Blocks:
        dealer = Dealer(repeated, task)
        for batch in batches(pairs):
            placed, split = by_place(_grouped(batch), plan)
            for text, key, values in split:
                for place, share in dealt(plan.splits[text].shares, dealer.positions(key, values), values):
                    placed[place].append((key, share))
            yield from placed.items()

    groups = exchange(rdd.mapPartitionsWithIndex(route), count).mapPartitions(_merged)
    if not (reducer and merger):
        return groups.mapValues(reducer) if reducer else groups
    if not plan.splits:
        return groups.mapValues(lambda values: merger([reducer(values)]))

    def is_split(pair: Any) -> bool:
        return key_texts([pair[0]])[0] in plan.splits

    partials = groups.mapValues(reducer).persist(StorageLevel.MEMORY_AND_DISK)  # it is read twice
    whole = partials.filter(lambda pair: not is_split(pair)).mapValues(lambda partial: merger([partial]))
    return whole.union(partials.filter(is_split).groupByKey(1).mapValues(lambda its: merger(list(its))))


def join(left: Any, right: Any, how: str = "inner", partitions: int | None = None) -> Any:
    """Gives (key, (left value, right value)), with None for a missing one. Semi and anti give left pairs."""
    if how not in KINDS:
        raise ValueError(f"how must be one of {', '.join(KINDS)}, not {how!r}")
    kind, count = KINDS[how], _partitions(partitions, left, right)
    samples = [sample(rdd, count, as_texts=True) for rdd in (left, right)]
    loads = joins.estimate(tallied(samples[LEFT], count), tallied(samples[RIGHT], count), kind.forms_pairs)
    plan = joins.plan(loads, count).partition_map
    grids = {text: Grid.of(split, kind) for text, split in plan.splits.items()}

    def routed(rdd: Any, side: int) -> Any:
        repeated = samples[side].repeated_values

        def route(task: int, pairs: Iterator[Any]) -> Blocks:
            dealer = Dealer(repeated, task)
            for batch in batches(pairs):
                groups = _grouped(batch)
                if side == RIGHT and not kind.forms_pairs:
                    groups = {key: [] for key in groups}
                placed, split = by_place(groups, plan)
                for text, key, values in split:
                    for place, share in _over_grid(grids[text], side, dealer.positions(key, values), values):
                        placed[place].append((key, share))
                yield from ((place, (side, block)) for place, block in placed.items())

        return rdd.mapPartitionsWithIndex(route)

    def match(place: int, blocks: Iterator[Any]) -> Iterator[Any]:
        def is_lone(key: Any, side: int) -> bool:
            grid = grids.get(key_texts([key])[0]) if grids else None
            return kind.keeps_lone[side] and (not grid or place in grid.owners(side))

        for key, pieces in _merged(
            [(key, [(side, values)]) for key, values in block] for side, block in blocks
        ):
            rows: list[Any] = [None, None]  # a side that has the key, though not here, sends an empty list
            for side, values in pieces:
                rows[side] = rows[side] or []
                rows[side] += values
            lefts, rights = rows
            if lefts is not None and rights is not None:
                if kind.forms_pairs or kind.keeps_matched:
                    yield zip(repeat(key), product(lefts, rights) if kind.forms_pairs else lefts)
            elif rights is None and is_lone(key, LEFT):
                yield zip(repeat(key), product(lefts, [None]) if kind.forms_pairs else lefts)
            elif lefts is None and is_lone(key, RIGHT):
                yield zip(repeat(key), product([None], rights))

    blocks = exchange(routed(left, LEFT).union(routed(right, RIGHT)), count)
    return blocks.mapPartitionsWithIndex(lambda place, its: chain.from_iterable(match(place, its)))


def sort_by_key(rdd: Any, ascending: bool = True, partitions: int | None = None) -> Any:
    """A hot key is spread over adjacent partitions."""
    count = _partitions(partitions, rdd)
    seen = sample(rdd, count, as_texts=False)
    runs = [(key, len(list(its))) for key, its in groupby(sorted(seen.keys))]
    ranks = Estimate({f"{rank:09d}": size for rank, (_, size) in enumerate(runs)}, (0.0,))
    cuts = ranges.plan(ranks, count).partition_map.cuts
    bounds, repeated = [runs[int(rank)][0] for rank, _ in cuts], seen.repeated_values

    def route(task: int, pairs: Iterator[Any]) -> Blocks:
        dealer = Dealer(repeated, task)
        for batch in batches(pairs):
            keys = list(map(_key, batch))
            spans = zip(map(bisect_left, repeat(bounds), keys), map(bisect_right, repeat(bounds), keys))
            for (first, last), its in gathered(spans, batch).items():
                shares: Iterable[tuple[int, list[Any]]] = [(first, its)]
                if last > first:  # these keys equal a bound
                    edges = [0.0, *(share for _, share in cuts[first:last]), 1.0]
                    weights = [(first + at, end - start) for at, (start, end) in enumerate(pairwise(edges))]
                    shares = dealt(weights, dealer.positions(first, list(map(_value, its))), its)
                yield from ((place if ascending else count - 1 - place, share) for place, share in shares)

    def in_order(blocks: Iterator[Any]) -> Iterator[Any]:
        return ExternalSorter(_MEMORY_MB).sorted(chain.from_iterable(blocks), key=_key, reverse=not ascending)

    return exchange(rdd.mapPartitionsWithIndex(route), count).mapPartitions(in_order)


def _partitions(stated: int | None, *rdds: Any) -> int:
    count = max(1, sum(rdd.getNumPartitions() for rdd in rdds)) if stated is None else stated
    if not 1 <= count <= MAX_REDUCERS:
        raise ValueError(f"partitions must be from 1 to {MAX_REDUCERS}, not {count}")
    return count


def _grouped(batch: list[Any]) -> Groups:
    return gathered(map(_key, batch), map(_value, batch))


def _merged(blocks: Iterable[list[tuple[Any, list[Any]]]]) -> Iterator[tuple[Any, list[Any]]]:
    """Joins each key's lists, on disk if it must."""
    merger = ExternalMerger(Aggregator(list, iadd, iadd), _MEMORY_MB)
    merger.mergeCombiners(chain.from_iterable(blocks))
    return iter(merger.items())


def _over_grid(grid: Grid, side: int, positions: list[float], values: list[Any]) -> Blocks:
    """Every partition of the grid is told that this side has the key, whether or not it gets any rows."""
    shares: dict[int, list[Any]] = {place: [] for band in grid.bands for place, _ in band.shares}
    if side == RIGHT:
        for band in grid.bands:
            shares.update(dealt(band.shares, positions, values))
    else:
        for number, its in dealt(grid.band_weights, positions, values):
            shares.update((place, its) for place, _ in grid.bands[number].shares)
    # Lists that are pickled together must not be one object, since the receiver adds to them.
    return ((place, its.copy()) for place, its in shares.items())
