"""Runs a job's steps in order on an engine, or only plans the first."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from mrjob.step import StepFailedException

from .common.files import InputFile
from .common.log import log
from .errors import MrskewError, TaskError
from .launcher import balancing
from .launcher.journal import StepRun
from .launcher.launch import Engine, Launch
from .launcher.summary import StepSummary, summarise
from .planning.planner import Plan


def run_job(engine: Engine, launch: Launch) -> list[StepSummary]:
    saved: dict[int, Plan] = {}
    if launch.settings.plan:
        from .formats import plan_file  # slow to import, and seldom needed

        saved = plan_file.load(launch.settings.plan)
    runs: list[StepRun] = []
    with _reporting(launch, runs), engine.publishing():
        for step in launch.steps:
            engine.counters.append({})
            runs.append(run := StepRun(step, first_task=len(launch.tasks)))
            try:
                run.summary = _run_step(engine, launch, run, saved.get(step.number))
            except TaskError as error:
                failure = StepFailedException(str(error), step.number, len(launch.steps))
                raise failure from error.__cause__
            finally:
                run.ended = time.time()
    return [run.summary for run in runs if run.summary]


def plan_job(engine: Engine, launch: Launch, path: str | None) -> str:
    """Returns the diagnosis. Later steps are planned when their input exists."""
    from .formats import plan_file
    from .study import diagnosis, rate_study

    step, settings = launch.steps[0], launch.settings
    if not step.reduces or step.reads_whole_files or (step.obstacle and (path or not step.can_be_sampled)):
        reason = step.obstacle or ("a mapper_raw cannot be sampled" if step.reduces else "it has no reducer")
        raise MrskewError(
            f"cannot plan the job's first step: {reason}. A run with --report shows all its steps"
        )
    if settings.strategy == "hash" or settings.plan:
        raise MrskewError("--strategy hash and --plan skip planning, so they do not go with `mrskew plan`")
    files = engine.input_files(step)
    if step.kind == "join":
        from .join import arranging

        step = arranging.briefed(engine, step)
        files = step.brief.files
    reducers = step.reducers or max(2, engine.default_reducers(step, sum(file.text_size for file in files)))
    if path and step.one_reducer_because and not step.reducers:
        raise MrskewError(
            f"{step.one_reducer_because}, so say how many reducers to plan for, with --reducers N"
        )
    if settings.compare_rates:
        if path:
            raise MrskewError("--compare-rates makes no one plan, so it does not go with -o")
        return rate_study.compare(engine, step, files, settings, reducers)
    samples = balancing.take_samples(engine, step, files, settings, reducers, is_diagnosis=True)
    if failure := samples[-1].failure:
        raise MrskewError(failure)
    forecast = balancing.forecast(engine, step, files, settings, reducers, samples, in_detail=True)
    if path:
        plan_file.save(path, forecast.plan)
        log.info("Saved the plan to %s", path)
    found = diagnosis.diagnose(step, forecast, has_later_steps=len(launch.steps) > 1)
    return diagnosis.as_json(found) if settings.json else diagnosis.as_text(found)


@contextmanager
def _reporting(launch: Launch, runs: list[StepRun]) -> Iterator[None]:
    if not (path := launch.settings.report):
        yield
        return
    from .report import building, saving

    saving.check_destination(path)
    started, failure = time.time(), None
    try:
        yield
    except BaseException as error:
        failure = error
        raise
    finally:
        try:
            saving.save(path, building.build(launch, runs, started, failure))
            log.info("The report is in %s", path)
        except MrskewError as error:
            log.error("mrskew: %s", error)  # the job's own outcome decides the exit status


def _run_step(engine: Engine, launch: Launch, run: StepRun, saved: Plan | None) -> StepSummary:
    step = run.step
    if step.kind == "join":
        return _run_join(engine, launch, run, saved)
    files = engine.input_files(step) if step.is_streaming else []
    if step.kind == "search" and not (step.reducers or launch.settings.asks_for_shuffle):
        # Its reducers would only write out lines that its mappers have had to encode in any case.
        run.step = step.without_reducers()
        summary = _run_over(files, engine, launch, run, saved)
        return replace(summary, basis="no shuffle; --reducers N groups the matches into N even parts")
    return _run_over(files, engine, launch, run, saved)


def _run_join(engine: Engine, launch: Launch, run: StepRun, saved: Plan | None) -> StepSummary:
    from .join import arranging

    run.step, remark = arranging.arranged(engine, arranging.briefed(engine, run.step), launch.settings)
    files = run.step.brief.files
    try:
        summary = _run_over(files, engine, launch, run, saved)
    except TaskError as error:
        if not arranging.needs_whole_files(run.step, error):
            raise
        log.info("A record may span several lines; starting again, with one task for each file")
        engine.discard_output(run.step)
        engine.counters[-1].clear()
        run.step = arranging.unsplit(run.step)
        summary = _run_over(files, engine, launch, run, saved)
    return replace(summary, basis=remark) if remark else summary


def _run_over(
    files: list[InputFile], engine: Engine, launch: Launch, run: StepRun, saved: Plan | None
) -> StepSummary:
    step = run.step
    if step.reduces and not step.obstacle:
        began = time.monotonic()
        try:
            run.choice = balancing.choose(engine, step, files, launch.settings, saved)
        finally:
            run.sampling_seconds += time.monotonic() - began
    log.info("Running step %d of %d...", step.number + 1, len(launch.steps))
    if not run.choice:
        engine.run_plain(step, files)
        basis = (
            f"ran as under stock mrjob, because {step.obstacle}"
            if step.obstacle
            else "no reducers to balance"
        )
        return StepSummary(step.number, basis)
    run.reports = engine.run_balanced(step, files, run.choice.partition_map)
    return summarise(step, run.choice, run.reports)
