"""SkewStep: an MRStep that says whether its hot keys may be split."""

from typing import Any

from mrjob.protocol import JSONProtocol
from mrjob.step import MRStep

from .task.merging import Reducer, with_merger
from .task.spec import SplitMode
from .task.wire import codec_for


class SkewStep(MRStep):
    """Takes MRStep's arguments and two more.

    merger: gets a key and every value that `reducer` yielded for it, and yields the key's results.
        Having one lets a hot key be split.
    split: "records" lets a key's values be divided in any way, even with no merger; "values" keeps
        equal values together.
    """

    def __init__(
        self, *, merger: Reducer | None = None, split: SplitMode | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if split not in (None, "records", "values"):
            raise ValueError(f'SPLIT must be "records", "values" or None, not {split!r}')
        if merger and not kwargs.get("reducer"):
            raise ValueError("a merger needs a reducer method, whose results it merges")
        self.merger = merger
        self.split = split or ("records" if merger else None)

    def __getitem__(self, name: str) -> Any:
        """Whoever runs this step as stock mrjob does gets a reducer that ends in the merger."""
        if name != "reducer" or not self.merger:
            return super().__getitem__(name)
        protocol = getattr(getattr(self.merger, "__self__", None), "internal_protocol", JSONProtocol)()
        return with_merger(own_reducer(self), self.merger, codec_for(protocol.read, protocol.write))

    def __eq__(self, other: object) -> bool:
        return bool(super().__eq__(other)) and (self.merger, self.split) == (
            merger_of(other),
            split_mode(other),
        )


def own_reducer(step: Any) -> Reducer:
    """The step's reducer without its merger."""
    return MRStep.__getitem__(step, "reducer")


def merger_of(step: object) -> Reducer | None:
    return step.merger if isinstance(step, SkewStep) else None


def split_mode(step: object) -> SplitMode | None:
    return step.split if isinstance(step, SkewStep) else None
