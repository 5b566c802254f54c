"""Chooses one step's reducer count and partition map: from a sample, from a saved plan, or by hashing."""

from dataclasses import dataclass, replace

from ..common.files import InputFile
from ..common.log import log
from ..planning.partition_map import PartitionMap, hashed
from ..planning.planner import Plan
from .forecasting import Forecast, dealing, forecast, heed, pack
from .launch import Engine
from .sampling import take_samples
from .settings import Settings
from .steps import StepInfo

SMALLEST_PLANNED_INPUT = 8_000_000


@dataclass(frozen=True)
class Choice:
    partition_map: PartitionMap
    basis: str  # how it was chosen, for the summary
    plan: Plan | None = None
    forecast: Forecast | None = None


def choose(
    engine: Engine, step: StepInfo, files: list[InputFile], settings: Settings, saved: Plan | None
) -> Choice:
    if step.reducers is None and step.one_reducer_because:
        return Choice(hashed(1), f"one, because {step.one_reducer_because}; --reducers overrides that")
    if saved and settings.strategy != "hash":
        return _from_saved(engine, step, files, settings, saved)
    work_bytes = round(step.growth * sum(file.text_size for file in files))
    reducers = step.reducers or engine.default_reducers(step, work_bytes)
    if reducers == 1:
        return Choice(hashed(1), "nothing to balance")
    if settings.strategy == "hash":
        return Choice(hashed(reducers), _unplanned(step))
    # A user who states the reducers or the sample has asked for balance, whatever it gains.
    if not step.reducers and not settings.sample_rate and not settings.is_papers and step.kind != "sort":
        if step.aggregates:
            return Choice(hashed(reducers), "hashed, since an aggregate leaves no key hot")
        if work_bytes < SMALLEST_PLANNED_INPUT and step.growth == 1 and not settings.ratios:
            return Choice(hashed(reducers), "hashed, since a sample would cost more than it could save")
    if step.reads_whole_files:
        return Choice(hashed(reducers), "hashed, since a mapper_raw cannot be sampled")
    samples = take_samples(engine, step, files, settings, reducers)
    if failure := samples[-1].failure:
        # If the fault is real, the job will meet it too, and report it.
        log.debug(failure)
        return Choice(hashed(reducers), f"{_unplanned(step)}, since on the sample {failure.splitlines()[0]}")
    made = forecast(engine, step, files, settings, reducers, samples, in_detail=bool(settings.report))
    return Choice(made.plan.partition_map, made.basis, made.plan, made)


def _from_saved(
    engine: Engine, step: StepInfo, files: list[InputFile], settings: Settings, saved: Plan
) -> Choice:
    partition_map, basis = saved.partition_map, f"planned by {settings.plan}"
    reducers = step.reducers or partition_map.reducers
    if step.kind == "sort" and not partition_map.cuts:
        return choose(engine, replace(step, reducers=reducers), files, settings, None)  # it is not a sort's
    # A plan never overrules the job: neither on the reducer count, nor on whether keys may be split.
    if (
        reducers != partition_map.reducers
        or (partition_map.splits and not step.split and step.kind != "join")
        or (partition_map.deals and step.kind != "search")
    ):
        loads = saved.estimate if step.split == "values" else replace(saved.estimate, values={})
        partition_map = (
            dealing(reducers)
            if partition_map.deals and step.kind == "search"
            else pack(step, loads, reducers).partition_map
        )
        basis = f"packed afresh from the loads in {settings.plan}"
    if (
        partition_map.splits
        and step.kind == "keys"
        and not (settings.no_split_check or step.reads_whole_files)
    ):
        heed(take_samples(engine, step, files, settings, reducers, pilot_only=True)[0], partition_map)
    return Choice(partition_map, basis, replace(saved, partition_map=partition_map))


def _unplanned(step: StepInfo) -> str:
    return "all on one, as a hash would lose the order" if step.kind == "sort" else "hashed"
