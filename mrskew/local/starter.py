"""Turns a forked process into a task, and says why one failed."""

import os
import signal
import sys
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

from ..launcher.bundle import write_order
from ..task.spec import JobRef
from . import worker
from .worker import Order


@dataclass(frozen=True)
class Starter:
    job_class: (
        type | None
    )  # None: the task loads the job afresh, so that its seeds and open files are its own
    command: tuple[str, ...]  # starts a new interpreter, if the task needs one
    shipped_job: JobRef

    def become(self, order: Order) -> None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(order.path(worker.LOG), os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
        os.dup2(1, 2)
        os.environ.update(order.assignment.variables)
        if not self.command:
            worker.work_and_exit(order, self.job_class)
            return
        write_order(order.path("order"), worker.work_in_new_python, replace(order, job=self.shipped_job))
        os.chdir(order.path(worker.WORKING_DIR))
        try:
            os.execvp(self.command[0], [*self.command, order.path("order")])
        except OSError as error:
            sys.exit(f"cannot run {self.command[0]}: {error.strerror}")


def why_it_failed(order: Order, status: int) -> str:
    if os.path.exists(order.path(worker.ERROR)):
        return Path(order.path(worker.ERROR)).read_text(encoding="utf-8")
    ending = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    with open(order.path(worker.LOG), errors="replace") as file:
        last_lines = deque((line for line in file if not line.startswith("reporter:")), maxlen=5)
    return f"a task {ending}" + "".join(f"\n  {line.rstrip()}" for line in last_lines)
