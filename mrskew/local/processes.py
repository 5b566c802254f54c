"""Runs functions in forked processes, a few at a time."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ..common.forks import Janitor, fork

Job = TypeVar("Job")


def run_forked(
    work: Callable[[Job], None],
    jobs: Iterable[Job],
    at_once: int,
    timeout: float | None = None,
    watch: Callable[[list[Job]], None] = lambda running: None,
    retry: Callable[[Job, int], Job | None] = lambda job, status: None,
) -> tuple[Job, int] | None:
    """Returns the first job to fail and its exit status (minus a signal's number), having stopped the rest.

    `retry` may give a job to run in the place of one that failed. `watch` is called a few times a second.
    All are killed after `timeout`, and if this process is.
    """
    waiting = iter(jobs)
    running: dict[int, Job] = {}
    began = changed = watched = time.monotonic()
    # The jobs join its process group, and so do the commands that they start.
    janitor = Janitor(partial(os.killpg, 0, signal.SIGKILL))

    def start(job: Job) -> None:
        running[fork(partial(_become, work, job, janitor), janitor.pid)] = job

    try:
        while True:
            while len(running) < at_once and (job := next(waiting, None)) is not None:
                start(job)
            if not running:
                return None
            # Polled, since waiting for any child would also take those of a program that embeds mrskew.
            time.sleep(min(0.01, 0.0003 + (time.monotonic() - changed) / 20))
            if time.monotonic() - watched > 0.2:
                watched = time.monotonic()
                watch(list(running.values()))
            for pid in list(running):
                if timeout and time.monotonic() - began > timeout:
                    os.kill(pid, signal.SIGKILL)
                ended, code = os.waitpid(pid, os.WNOHANG)
                if ended:
                    job, changed = running.pop(pid), time.monotonic()
                    if status := os.waitstatus_to_exitcode(code):
                        if (again := retry(job, status)) is None:
                            return job, status
                        start(again)
    finally:
        _stop(janitor, list(running))


def _become(work: Callable[[Job], None], job: Job, janitor: Janitor) -> None:
    os.close(janitor.lifeline)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # or every task would draw the same numbers
    work(job)


def _stop(janitor: Janitor, pids: list[int]) -> None:
    with suppress(OSError):
        os.killpg(janitor.pid, signal.SIGKILL)
    janitor.dismiss()
    for pid in pids:
        with suppress(OSError):  # an interrupt may have come just after it was waited for
            os.kill(pid, signal.SIGKILL)  # it may have left the group
            os.waitpid(pid, 0)
