"""Runs a job's steps in order on an engine, or only plans the first."""

from dataclasses import replace
from typing import TYPE_CHECKING

from mrjob.step import StepFailedException

from . import balancing
from .errors import MrskewError, TaskError
from .files import InputFile
from .launch import Engine, Launch
from .log import log
from .steps import StepInfo
from .summary import StepSummary, format_forecast, summarise

if TYPE_CHECKING:
    from .plan_file import SavedPlan


def run_job(engine: Engine, launch: Launch) -> list[StepSummary]:
    saved = None
    if launch.settings.plan:
        from . import plan_file  # slow to import, and seldom needed

        saved = plan_file.load(launch.settings.plan)
    summaries = []
    with engine.publishing():
        for step in launch.steps:
            engine.counters.append({})
            try:
                summaries.append(_run_step(engine, launch, step, saved if step.number == 0 else None))
            except TaskError as error:
                failure = StepFailedException(str(error), step.number, len(launch.steps))
                raise failure from error.__cause__
    return summaries


def plan_job(engine: Engine, launch: Launch, path: str | None) -> str:
    """Returns the forecast, as text. Later steps are planned when their input exists."""
    from . import plan_file

    step = launch.steps[0]
    if not step.reduces or step.obstacle or step.reads_whole_files:
        reason = step.obstacle or ("a mapper_raw cannot be sampled" if step.reduces else "it has no reducer")
        raise MrskewError(f"cannot plan the job's first step: {reason}")
    if not step.reducers:
        raise MrskewError("say how many reducers to plan for, with --reducers N")
    if launch.settings.strategy == "hash" or launch.settings.plan:
        raise MrskewError("--strategy hash and --plan skip planning, so they do not go with `mrskew plan`")
    reducers, files = step.reducers, engine.input_files(step)
    if step.kind == "join":
        from .join import arranging

        step = arranging.briefed(engine, step)
        files = step.brief.files
    samples = balancing.take_samples(engine, step, files, launch.settings, reducers)
    if failure := samples[-1].failure:
        raise MrskewError(failure)
    forecast = balancing.forecast(engine, step, files, reducers, samples)
    if path:
        plan_file.save(path, forecast.choice.partition_map, forecast.estimate)
        log.info("Saved the plan to %s", path)
    return format_forecast(step, forecast)


def _run_step(engine: Engine, launch: Launch, step: StepInfo, saved: "SavedPlan | None") -> StepSummary:
    if step.kind == "join":
        return _run_join(engine, launch, step, saved)
    if step.kind == "search" and not (step.reducers or launch.settings.asks_for_shuffle):
        # Its reducers would only write out lines that its mappers have had to encode in any case.
        summary = _run_over(engine.input_files(step), engine, launch, step.without_reducers(), saved)
        return replace(summary, basis="no shuffle; --reducers N groups the matches into N even parts")
    return _run_over(engine.input_files(step) if step.is_streaming else [], engine, launch, step, saved)


def _run_join(engine: Engine, launch: Launch, step: StepInfo, saved: "SavedPlan | None") -> StepSummary:
    from .join import arranging

    step, remark = arranging.arranged(engine, arranging.briefed(engine, step), launch.settings)
    files = step.brief.files
    try:
        summary = _run_over(files, engine, launch, step, saved)
    except TaskError as error:
        if not arranging.needs_whole_files(step, error):
            raise
        log.info("A record may span several lines; starting again, with one task for each file")
        engine.discard_output(step)
        engine.counters[-1].clear()
        summary = _run_over(files, engine, launch, arranging.unsplit(step), saved)
    return replace(summary, basis=remark) if remark else summary


def _run_over(
    files: list[InputFile], engine: Engine, launch: Launch, step: StepInfo, saved: "SavedPlan | None"
) -> StepSummary:
    is_balanced = step.reduces and not step.obstacle
    choice = balancing.choose(engine, step, files, launch.settings, saved) if is_balanced else None
    log.info("Running step %d of %d...", step.number + 1, len(launch.steps))
    if not choice:
        engine.run_plain(step, files)
        basis = (
            f"ran as under stock mrjob, because {step.obstacle}"
            if step.obstacle
            else "no reducers to balance"
        )
        return StepSummary(step.number, basis)
    return summarise(step, choice, engine.run_balanced(step, files, choice.partition_map))
