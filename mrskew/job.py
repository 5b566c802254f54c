"""SkewJob: an MRJob whose reducers are evenly loaded."""

from typing import Any

from mrjob.step import MRStep

from .bridge.job import BalancedJob, step_arguments
from .step import SkewStep
from .task.spec import SplitMode


class SkewJob(BalancedJob):
    """An MRJob in every other way. Define `merger`, or set `SPLIT`, to let hot keys be split."""

    #: "records": a key's values may be divided among reducers in any way. "values": equal values stay
    #: together. None: as "records" if there is a merger, and otherwise keys are never split.
    SPLIT: SplitMode | None = None

    def merger(self, key: Any, partials: Any, /) -> Any:
        """Gets every value that `reducer` yielded for `key`, and yields the key's results.

        It runs for every key, split or not.
        """
        raise NotImplementedError

    def steps(self) -> list[Any]:
        merger = None if type(self).merger is SkewJob.merger else self.merger
        return [
            SkewStep(merger=merger, split=self.SPLIT, **step_arguments(step))
            if isinstance(step, MRStep)
            else step
            for step in super().steps()
        ]
