"""What a sort and a join share: their tasks move whole columns of text, and run no reducer of the user's."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NoReturn

from mrjob.step import MRStep

from ..errors import MrskewError
from ..planning.estimate import Estimate
from ..planning.planner import Packing
from ..planning.tally import Tally
from .feed import Feed
from .spec import Context, Kind, MapTask, PlainTask, ReduceTask


class BulkStep(MRStep, ABC):
    mrskew_kind: Kind

    def __init__(self, jobconf: dict[str, Any] | None = None) -> None:
        # To mrjob it is a step with a mapper and a reducer, so it is given the protocols of one.
        super().__init__(mapper=self._refuse, reducer=self._refuse, jobconf=jobconf)

    @abstractmethod
    def sampled_keys(self, job: Any, step_num: int, brief: Any, feed: Feed) -> Iterator[list[str]]:
        """The texts by which the rows in `feed` are routed."""

    @abstractmethod
    def estimate(self, tallies: list[Tally], reducers: int) -> Estimate:
        """Takes one tally, or one for each side."""

    @abstractmethod
    def pack(self, loads: Estimate, reducers: int) -> Packing: ...

    @abstractmethod
    def key_name(self, text: str) -> str:
        """For the summary: a key that reducers reported."""

    @abstractmethod
    def run_map(self, job: Any, task: MapTask, context: Context) -> None: ...

    @abstractmethod
    def run_reduce(self, job: Any, task: ReduceTask, context: Context) -> None: ...

    def run_plain(self, job: Any, task: PlainTask, context: Context) -> None:
        self._refuse()

    def _refuse(self, *_: object) -> NoReturn:
        raise MrskewError(f"a {self.mrskew_kind} runs only on mrskew's own runners")


def only_step(step: BulkStep, job: Any, others: list[Any], advice: str) -> list[Any]:
    """`others` are the steps that the job's methods would make, were it an ordinary job."""
    if others:
        raise MrskewError(
            f"{type(job).__name__} is a {step.mrskew_kind}, so its mapper or reducer would not run; {advice}"
        )
    return [step]
