"""Loads a user's job file."""

import os
import sys
from operator import attrgetter
from types import ModuleType
from typing import Any, NoReturn

from mrjob.job import MRJob

from ..errors import TaskError
from .encoding import use_json_protocol
from .failures import blamed
from .perform import task_args
from .spec import JobRef, MergeTask, Phase, PlainTask, ReduceTask, Task


class _Started(BaseException):
    """Stops a script at the moment that it starts its job."""


def run_script(path: str, module_name: str) -> ModuleType:
    path = os.path.abspath(path)
    sys.path.insert(0, os.path.dirname(path))
    module = sys.modules[module_name] = ModuleType(module_name)
    module.__file__, module.__package__ = path, module_name.rpartition(".")[0]
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, vars(module))
    return module


def load_job_class(job: JobRef, task: Task) -> type:
    """For a new process. Like stock mrjob, it runs what the script does before it starts the job."""

    def stop(instance: Any) -> NoReturn:
        raise _Started(type(instance))

    phase: Phase = "reducer" if isinstance(task, ReduceTask | MergeTask) else "mapper"
    sys.argv = [
        job.script,
        *task_args(task.step, task.phase if isinstance(task, PlainTask) else phase),
        *job.args,
    ]
    if isinstance(task, MergeTask) and task.json_protocol:
        use_json_protocol(task.json_protocol)
    with blamed(f"loading {os.path.basename(job.script)}"):
        if job.class_name:
            module = run_script(job.script, job.module)
            return attrgetter(job.class_name)(module)
        execute, MRJob.execute = MRJob.execute, stop
        try:
            run_script(job.script, "__main__")
        except _Started as started:
            return started.args[0]
        finally:
            MRJob.execute = execute
    raise TaskError(f"{job.script} did not start its job when a task ran it")
