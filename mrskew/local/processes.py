"""Runs functions in forked processes, a few at a time."""

import contextlib
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from typing import NoReturn, TypeVar

Job = TypeVar("Job")


def run_forked(
    work: Callable[[Job], None],
    jobs: Iterable[Job],
    at_once: int,
    timeout: float | None = None,
    watch: Callable[[list[Job]], None] = lambda running: None,
) -> tuple[Job, int] | None:
    """Returns the first job to fail and its exit status (minus a signal's number), having stopped the rest.

    Jobs that outlast `timeout` are killed. `watch` is called a few times a second.
    """
    waiting = iter(jobs)
    running: dict[int, Job] = {}
    began = changed = watched = time.monotonic()
    try:
        while True:
            while len(running) < at_once and (job := next(waiting, None)) is not None:
                running[os.fork() or _become(work, job)] = job
            if not running:
                return None
            # Polled, since waiting for any child would also take those of a program that embeds mrskew.
            time.sleep(min(0.01, 0.0003 + (time.monotonic() - changed) / 20))
            if time.monotonic() - watched > 0.2:
                watched = time.monotonic()
                watch(list(running.values()))
            for pid in list(running):
                if timeout and time.monotonic() - began > timeout:
                    _kill(pid)
                ended, status = os.waitpid(pid, os.WNOHANG)
                if ended:
                    job, changed = running.pop(pid), time.monotonic()
                    if status:
                        return job, os.waitstatus_to_exitcode(status)
    finally:
        for pid in running:
            _kill(pid)
            os.waitpid(pid, 0)


def _become(work: Callable[[Job], None], job: Job) -> NoReturn:
    status = 1
    try:
        os.setpgid(0, 0)  # so that the commands it starts can be stopped with it
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed()  # or every task would draw the same numbers
        work(job)
        status = 0
    except SystemExit as stop:
        if isinstance(stop.code, str):
            os.write(2, stop.code.encode(errors="backslashreplace"))
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="backslashreplace"))
    finally:
        os._exit(status)


def _kill(pid: int) -> None:
    for kill in (os.killpg, os.kill):  # it may not have made its group yet
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
