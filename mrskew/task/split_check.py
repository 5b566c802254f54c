"""Tries a hot key whole and in shares, to catch a job whose result splitting would change."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..planning.partition_map import Split
from .examples import Example
from .failures import shown
from .feed import yielded_by
from .merging import Reducer, merged, partials
from .routing import by_value, in_proportion
from .spec import SplitMode
from .step import merger_of, own_reducer, split_mode
from .wire import Codec

CHECKED_KEYS = 4
_CHECKED_VALUES = 512
# Unequal, since an average of the averages of equal shares is right.
_SHARES = Split(((0, 1), (1, 3), (2, 9)))


def _adding(_step: Any) -> Reducer:
    return lambda key, partials: [(key, sum(partials))]


_ADDING = "def merger(self, key, partials):\n    yield key, sum(partials)"
# What a job might add so that its keys can be split: the code, its mode, and its merger for a step.
_WAYS: list[tuple[str, SplitMode, Callable[[Any], Reducer | None]]] = [
    (_ADDING, "records", _adding),
    ("def merger(self, key, partials):\n    return self.{reducer}(key, partials)", "records", own_reducer),
    ('SPLIT = "records"', "records", merger_of),
    ('SPLIT = "values"', "values", merger_of),
    (f'SPLIT = "values"\n{_ADDING}', "values", _adding),
]


@dataclass(frozen=True)
class SplitCheck:
    new_job: Callable[[], Any]
    step_num: int
    codec: Codec

    def objection(self, example: Example) -> str | None:
        """What to tell the user if the results differ. It lets through what the job's code raises."""
        values = _some(example)
        whole = self._result(example, [values], merger_of)
        if not _same(whole, self._result(example, [values[::-1]], merger_of)):
            return None  # it varies from run to run or with the order of values, split or not
        split = self._result(example, self._shares(example, split_mode(self._new_step())), merger_of)
        # A reducer that draws at random may have agreed with itself by chance.
        if _same(whole, split) or not all(
            _same(whole, self._result(example, [values], merger_of)) for _ in range(20)
        ):
            return None
        return (
            f"splitting would change this job's result. For {len(values)} sampled values of the key "
            f"{shown(self._opened(example, values)[0])}:\n  whole: {shown(whole)}\n  split: {shown(split)}\n"
            "The shares' results must add up to the whole: for a mean, have the reducer yield a total "
            "and a count, and the merger divide."
        )

    def safe_way(self, examples: list[Example]) -> str | None:
        """For a job that keeps keys whole: code that would split these ones and give the same results."""
        wholes = [self._result(example, [_some(example)], merger_of) for example in examples]
        for code, mode, merger in _WAYS if any(wholes) else ():
            try:
                if all(
                    _same(whole, self._result(example, shares, merger))
                    for example, whole in zip(examples, wholes)
                    for shares in ([_some(example)], self._shares(example, mode))
                ):
                    return code.format(reducer=own_reducer(self._new_step()).__name__)
            except Exception:
                continue  # its results are not of the kind that this merger takes
        return None

    def _new_step(self) -> Any:
        step = self.new_job().steps()[self.step_num]
        deque(yielded_by(step["reducer_init"]), maxlen=0)
        return step

    def _shares(self, example: Example, mode: SplitMode | None) -> list[list[Any]]:
        values = _some(example)
        if mode == "values":
            return [share for _, share in by_value(_SHARES, values, self.codec.unpack(example.key, values))]
        return [share for _, share in in_proportion(_SHARES, values, turn=1)]

    def _opened(self, example: Example, share: list[Any]) -> tuple[Any, Iterator[Any]]:
        keys, lists = self.codec.reopen([example.key], [share])
        return keys[0], iter(lists[0])

    def _result(
        self, example: Example, shares: list[list[Any]], merger_for: Callable[[Any], Reducer | None]
    ) -> list[Any]:
        calls = ((own_reducer(self._new_step()), *self._opened(example, share)) for share in shares)
        if not (merger := merger_for(self._new_step())):
            return [pair for reducer, key, values in calls for pair in reducer(key, values) or ()]
        gathered = (part for call in calls for part in partials(*call, self.codec))
        return list(merged(merger, self._opened(example, example.values[:1])[0], gathered, self.codec))


def _some(example: Example) -> list[Any]:
    return example.values[:: -(-len(example.values) // _CHECKED_VALUES)]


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
