"""Chooses one step's reducer count and partition map: from a sample, from a saved plan, or by hashing."""

import heapq
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .errors import MrskewError
from .files import InputFile
from .launch import Engine
from .log import log
from .planning import planner
from .planning.estimate import Estimate, estimate
from .planning.partition_map import PartitionMap, hashed
from .planning.sample_size import LOOSE_TOLERANCE, TOLERANCE
from .planning.tally import Tally
from .settings import Settings
from .steps import StepInfo
from .task.sample import Sample
from .task.spec import SampleTask

if TYPE_CHECKING:
    from .plan_file import SavedPlan

SMALLEST_PLANNED_INPUT = 8_000_000


@dataclass(frozen=True)
class Choice:
    partition_map: PartitionMap
    basis: str  # how it was chosen, for the summary
    # If the step has a combiner: the sample's commonest keys, with their shares of the mapper's output.
    before_combining: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Forecast:
    """A plan made from a sample."""

    estimate: Estimate
    loads: list[float]
    choice: Choice


def choose(
    engine: Engine, step: StepInfo, files: list[InputFile], settings: Settings, saved: "SavedPlan | None"
) -> Choice:
    if step.reducers is None and step.one_reducer_because:
        return Choice(hashed(1), f"one, because {step.one_reducer_because}; --reducers overrides that")
    if saved and settings.strategy != "hash":
        return _from_saved(engine, step, files, settings, saved)
    input_bytes = sum(file.text_size for file in files)
    reducers = step.reducers or engine.default_reducers(step, input_bytes)
    if reducers == 1:
        return Choice(hashed(1), "nothing to balance")
    if settings.strategy == "hash":
        return Choice(hashed(reducers), "hashed")
    # A user who states the reducers or the sample has asked for balance, whatever it gains.
    if not step.reducers and not settings.sample_rate:
        if step.aggregates:
            return Choice(hashed(reducers), "hashed, since an aggregate leaves no key hot")
        if input_bytes < SMALLEST_PLANNED_INPUT and not settings.ratios:
            return Choice(hashed(reducers), "hashed, since a sample would cost more than it could save")
    if step.reads_whole_files:
        return Choice(hashed(reducers), "hashed, since a mapper_raw cannot be sampled")
    sample = take_sample(engine, step, files, settings, reducers)
    if sample.failure:
        # If the fault is real, the job will meet it too, and report it.
        log.debug(sample.failure)
        return Choice(hashed(reducers), f"hashed, since on the sample {sample.failure.splitlines()[0]}")
    return forecast(engine, step, files, reducers, sample).choice


def take_sample(
    engine: Engine, step: StepInfo, files: list[InputFile], settings: Settings, reducers: int
) -> Sample:
    log.info("Sampling step %d...", step.number + 1)
    check_split = bool(step.split) and not settings.no_split_check
    tolerance = TOLERANCE if step.reducers else LOOSE_TOLERANCE
    task = SampleTask(
        step.number, reducers, settings.seed, check_split, settings.sample_rate, tuple(files), tolerance
    )
    return engine.sample(step, task, may_start_job=True)


def forecast(
    engine: Engine, step: StepInfo, files: list[InputFile], reducers: int, sample: Sample
) -> Forecast:
    loads = estimate(sample.tally, engine.map_tasks(step, files))
    packing = planner.plan(loads, reducers, may_split=bool(step.split))
    _heed(sample, packing.partition_map)
    choice = Choice(packing.partition_map, _describe(sample.tally, files), _before_combining(sample.tally))
    return Forecast(loads, packing.loads, choice)


def _from_saved(
    engine: Engine, step: StepInfo, files: list[InputFile], settings: Settings, saved: "SavedPlan"
) -> Choice:
    partition_map, basis = saved.partition_map, f"planned by {settings.plan}"
    reducers = step.reducers or partition_map.reducers
    # A plan never overrules the job: neither on the reducer count, nor on whether keys may be split.
    if reducers != partition_map.reducers or (partition_map.splits and not step.split):
        loads = saved.estimate if step.split == "values" else replace(saved.estimate, values={})
        partition_map = planner.plan(loads, reducers, may_split=bool(step.split)).partition_map
        basis = f"packed afresh from the loads in {settings.plan}"
    if partition_map.splits and not settings.no_split_check and not step.reads_whole_files:
        pilot = SampleTask(step.number, reducers, settings.seed, True, files=tuple(files), pilot_only=True)
        _heed(engine.sample(step, pilot, may_start_job=False), partition_map)
    return Choice(partition_map, basis)


def _heed(sample: Sample, partition_map: PartitionMap) -> None:
    if sample.objection and partition_map.splits:
        raise MrskewError(sample.objection)


def _describe(tally: Tally, files: list[InputFile]) -> str:
    share = min(1.0, tally.read_bytes / max(1, sum(file.size for file in files)))
    return f"planned from {tally.records:,} sampled records, reading {share:.1%} of the input"


def _before_combining(tally: Tally) -> tuple[tuple[str, float], ...]:
    records = tally.records
    seen = {key: sum(half.keys.get(key, 0) for half in tally.halves) for key in tally.combined}
    return tuple((key, seen[key] / records) for key in heapq.nlargest(5, seen, key=seen.__getitem__))
