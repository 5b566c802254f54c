"""Runs one task. Every runner comes through here."""

import gc
import sys
from collections.abc import Sequence
from typing import Any, BinaryIO

from .counters import CounterBatch
from .failures import blamed
from .feed import overrides
from .mapper import run_map
from .plain import run_plain
from .reducer import run_merge, run_reduce
from .spec import Context, MapTask, MergeTask, Phase, PlainTask, ReduceTask, Shuffle, Task, TimingTask


def perform(
    task: Task,
    job_class: type,
    job_args: Sequence[str],
    number: int,
    stdin: BinaryIO,
    stdout: BinaryIO,
    shuffle: Shuffle,
    side_dir: str,
) -> None:
    counters = CounterBatch(sys.stderr.buffer)

    def new_job(phase: Phase) -> Any:
        job = job_class([*task_args(task.step, phase), *job_args])
        if not overrides(job, "increment_counter"):
            job.increment_counter = counters.increment
        return job.sandbox(stdin, stdout, sys.stderr.buffer)

    context = Context(new_job, number, stdin, stdout, shuffle, side_dir)
    with blamed("the task"), counters:
        if isinstance(task, MapTask):
            run_map(task, context)
        elif isinstance(task, ReduceTask):
            run_reduce(task, context)
        elif isinstance(task, MergeTask):
            run_merge(task, context)
        elif isinstance(task, PlainTask):
            run_plain(task, context)
        elif isinstance(task, TimingTask):
            from .timing import run_timing

            run_timing(task, context)
        else:
            from .sampler import run_sample

            run_sample(task, context)


def task_args(step: int, phase: Phase) -> list[str]:
    """What stock mrjob passes to a task, so that `is_task()` and `options.step_num` hold."""
    return [f"--step-num={step}", f"--{phase}"]


def tune_process() -> None:
    """For a process that only runs a task: keeps the collector from rescanning buffers of small lists."""
    gc.freeze()
    gc.set_threshold(2000, 10, 30)
