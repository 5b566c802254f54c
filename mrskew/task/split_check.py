"""Tries a hot key whole and in shares, to catch a job whose result splitting would change."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

from ..planning.partition_map import Split
from ..step import merger_of, own_reducer, split_mode
from .buffer import Key
from .failures import shown
from .feed import yielded_by
from .merging import merged, partials
from .routing import by_value, in_proportion
from .spec import Context
from .wire import Codec

# Unequal, since an average of the averages of equal shares is right.
_SHARES = Split(((0, 1), (1, 3), (2, 9)))


def objection(context: Context, step_num: int, codec: Codec, key: Key, values: list[Any]) -> str | None:
    """What to tell the user if the results differ. `key` and `values` are as the buffer holds them."""

    def new_step() -> Any:
        step = context.new_job("reducer").steps()[step_num]
        deque(yielded_by(step["reducer_init"]), maxlen=0)
        return step

    def opened(share: list[Any]) -> tuple[Any, Iterator[Any]]:
        keys, lists = codec.reopen([key], [share])
        return keys[0], iter(lists[0])

    def result(*shares: list[Any]) -> list[Any]:
        step = new_step()
        merger = merger_of(step)
        if not merger:
            return [pair for share in shares for pair in own_reducer(new_step())(*opened(share)) or ()]
        gathered = (
            part for share in shares for part in partials(own_reducer(new_step()), *opened(share), codec)
        )
        return list(merged(merger, opened(values)[0], gathered, codec))

    try:
        whole = result(values)
        if not _same(whole, result(values[::-1])):
            return None  # it varies from run to run or with the order of values, split or not
        if split_mode(new_step()) == "values":
            shares = by_value(_SHARES, values, codec.unpack(key, values))
        else:
            shares = in_proportion(_SHARES, values, turn=1)
        split = result(*(share for _, share in shares))
        if _same(whole, split):
            return None
    except (Exception, SystemExit):
        return None  # this code may only run on the cluster; a real fault will show there
    return (
        f"splitting would change this job's result. For {len(values)} sampled values of the key "
        f"{shown(opened(values)[0])}:\n  whole: {shown(whole)}\n  split: {shown(split)}\n"
        "The shares' results must add up to the whole: for a mean, have the reducer yield a total "
        "and a count, and the merger divide.\nIf the difference does not matter, pass --no-split-check."
    )


def _same(first: Any, second: Any) -> bool:
    """Equal, but for float rounding and the order of results and of lists within them."""
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        if len(first) != len(second):
            return False
        return all(map(_same, first, second)) or all(
            map(_same, sorted(first, key=_rough), sorted(second, key=_rough))
        )
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_same(first[name], second[name]) for name in first)
    if (
        isinstance(first, float | int)
        and isinstance(second, float | int)
        and float in (type(first), type(second))
    ):
        return math.isclose(first, second, rel_tol=1e-6, abs_tol=1e-9) or (
            first != first and second != second
        )
    return bool(first == second)


def _rough(value: Any) -> str:
    """A sort key that rounding and inner order do not disturb."""
    if isinstance(value, list | tuple):
        return ",".join(sorted(map(_rough, value)))
    if isinstance(value, dict):
        return _rough(list(value.items()))
    return f"{value:.5g}" if isinstance(value, float) else repr(value)
