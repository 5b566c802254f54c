"""Chooses one step's reducer count and partition map: from a sample, from a saved plan, or by hashing."""

from dataclasses import dataclass, replace

from ..common.files import InputFile
from ..common.log import log
from ..errors import MrskewError
from ..planning import costs, joins, paper, planner, ranges
from ..planning.costs import Cost, Loads, Weights
from ..planning.estimate import Estimate, heavy_only, measure
from ..planning.partition_map import PartitionMap, hashed, slot_count
from ..planning.planner import Measure, Plan
from ..planning.sample_size import LOOSE_TOLERANCE, TOLERANCE
from ..planning.tally import Tally
from ..task.sample import Sample
from ..task.spec import SampleTask
from .launch import Engine
from .settings import Settings
from .steps import StepInfo

SMALLEST_PLANNED_INPUT = 8_000_000
_LARGE_JOIN = 200_000_000  # bytes, beside which that sample costs little
_ENOUGH_MATCHES = 10_000  # in a sample, for each reducer: they measure its load to 1%


@dataclass(frozen=True)
class Forecast:
    """A plan made from a sample."""

    plan: Plan
    basis: str
    sample: Sample
    records: Estimate
    loads: list[float]  # in records
    weights: Weights | None = None  # if they might have mattered, or were asked for
    compared_by: Measure = "records"  # which stands in for the others, unless they differ much

    def hashed_and_planned(self, step: StepInfo) -> tuple[Loads, Loads]:
        partition_map = self.plan.partition_map
        if self.weights:
            both = self.weights.under(hashed(partition_map.reducers)), self.weights.under(partition_map)
            is_timed = self.sample.cost or self.compared_by == "time"
            return both if is_timed else (replace(both[0], seconds=()), replace(both[1], seconds=()))
        before = () if step.kind == "sort" else planner.hashed_loads(self.records, partition_map.reducers)
        return Loads(tuple(map(round, before))), Loads(tuple(map(round, self.loads)))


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


def take_samples(
    engine: Engine,
    step: StepInfo,
    files: list[InputFile],
    settings: Settings,
    reducers: int,
    pilot_only: bool = False,
    is_diagnosis: bool = False,
) -> list[Sample]:
    """One sample, or one of each side of a join. If one fails, it is the last."""
    if not pilot_only:
        log.info("Sampling step %d...", step.number + 1)
    # A key that is rare on both sides may still form many pairs, and only a larger sample shows it.
    is_large_join = step.kind == "join" and sum(file.text_size for file in files) > _LARGE_JOIN
    task = SampleTask(
        step.number,
        reducers,
        settings.seed,
        check_split=bool(step.split) and step.kind == "keys" and not settings.no_split_check,
        rate=None if pilot_only else settings.sample_rate,
        tolerance=TOLERANCE if step.reducers or is_large_join or is_diagnosis else LOOSE_TOLERANCE,
        pilot_only=pilot_only,
        is_diagnosis=is_diagnosis,
    )
    if settings.is_papers and not pilot_only:
        task = replace(task, rate=task.rate or paper.SAMPLE_RATE, is_papers=True)
    elif settings.balance_by == "time" and not pilot_only:
        task = replace(task, times_reducer="always" if is_diagnosis or settings.report else "if it matters")
    samples = []
    for its_files, brief in step.brief.each_side() if step.kind == "join" else [(files, None)]:
        samples.append(
            engine.sample(step, replace(task, files=tuple(its_files), brief=brief), not pilot_only)
        )
        if samples[-1].failure:
            break
    return samples


def forecast(
    engine: Engine,
    step: StepInfo,
    files: list[InputFile],
    settings: Settings,
    reducers: int,
    samples: list[Sample],
    in_detail: bool,
) -> Forecast:
    sample, tally = samples[0], samples[0].tally
    if settings.is_papers:
        return _by_the_paper(step, files, settings.strategy, reducers, sample)
    if step.kind == "sort":
        records = heavy = ranges.estimate(tally, reducers)
    elif step.kind == "join":
        records = heavy = joins.estimate(tally, samples[1].tally, step.definition.how.forms_pairs)
    else:
        records = measure(tally, engine.map_tasks(step, files))
        heavy = heavy_only(records)
    if step.kind == "search" and tally.scale > 1 and tally.records < _ENOUGH_MATCHES * reducers:
        basis = "dealt evenly, since the sample has too few matches to plan from"
        return Forecast(
            Plan(_dealing(reducers), heavy), basis, sample, heavy, [heavy.total / reducers] * reducers
        )
    packing = _pack(step, heavy, reducers)
    basis = _describe([sample.tally for sample in samples], files)
    made = Forecast(Plan(packing.partition_map, heavy), basis, sample, heavy, packing.loads)
    if not step.is_bulk:
        made = _weighed(made, records, settings.balance_by, bool(step.split), in_detail)
    _heed(sample, made.plan.partition_map)
    return made


def _by_the_paper(
    step: StepInfo, files: list[InputFile], strategy: str, reducers: int, sample: Sample
) -> Forecast:
    records = Estimate(paper.cluster_sizes(sample.tally), (0.0,) * slot_count(reducers))
    if step.kind != "sort":
        partition_map = paper.STRATEGIES[strategy](records.keys, reducers, bool(step.split))
        loads = costs.loads_under(partition_map, records)
        _heed(sample, partition_map)
    elif strategy == "libra":
        packing = ranges.plan(records, reducers)
        partition_map, loads = packing.partition_map, packing.loads
    else:
        partition_map = paper.by_range(ranges.by_key(records, reducers, step.definition.key_of)[0], reducers)
        loads = costs.loads_under(partition_map, records)
    return Forecast(
        Plan(
            partition_map,
            ranges.estimate(sample.tally, reducers) if step.kind == "sort" else heavy_only(records),
        ),
        f"{strategy}, {_describe([sample.tally], files)}",
        sample,
        records,
        loads,
    )


def _weighed(counted: Forecast, records: Estimate, by: Measure, may_split: bool, in_detail: bool) -> Forecast:
    tally, cost = counted.sample.tally, counted.sample.cost or Cost()
    if by == "time" and not costs.is_uneven(tally, cost):
        by = "records"
    if by == "records" and not in_detail:
        return counted
    weights = costs.weigh(tally, records, cost)
    plan = counted.plan if by == "records" else costs.improved(counted.plan, weights, by, may_split)
    loads = weights.loads("records", plan.partition_map)
    return replace(counted, plan=plan, records=records, loads=loads, weights=weights, compared_by=by)


def _pack(step: StepInfo, loads: Estimate, reducers: int) -> planner.Packing:
    if step.kind == "sort":
        return ranges.plan(loads, reducers)
    if step.kind == "join":
        return joins.plan(loads, reducers)
    return planner.plan(loads, reducers, may_split=bool(step.split))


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
            _dealing(reducers)
            if partition_map.deals and step.kind == "search"
            else _pack(step, loads, reducers).partition_map
        )
        basis = f"packed afresh from the loads in {settings.plan}"
    if (
        partition_map.splits
        and step.kind == "keys"
        and not (settings.no_split_check or step.reads_whole_files)
    ):
        _heed(take_samples(engine, step, files, settings, reducers, pilot_only=True)[0], partition_map)
    return Choice(partition_map, basis, replace(saved, partition_map=partition_map))


def _unplanned(step: StepInfo) -> str:
    return "all on one, as a hash would lose the order" if step.kind == "sort" else "hashed"


def _dealing(reducers: int) -> PartitionMap:
    return replace(hashed(reducers), deals=True)


def _heed(sample: Sample, partition_map: PartitionMap) -> None:
    if sample.objection and partition_map.splits:
        raise MrskewError(f"{sample.objection}\nIf the difference does not matter, pass --no-split-check.")


def _describe(tallies: list[Tally], files: list[InputFile]) -> str:
    share = min(1.0, sum(tally.read_bytes for tally in tallies) / max(1, sum(file.size for file in files)))
    records = sum(tally.records for tally in tallies)
    return f"planned from {records:,} sampled records, reading {share:.1%} of the input"
