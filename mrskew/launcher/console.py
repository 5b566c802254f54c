"""How a run started from a command line ends: one message and an exit status, never a traceback."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NoReturn

from mrjob.step import StepFailedException

from ..errors import MrskewError


@contextmanager
def reporting_errors(stderr: BinaryIO | None = None) -> Iterator[None]:
    def fail(message: object, status: int) -> NoReturn:
        stream = stderr or sys.stderr.buffer
        stream.write(f"mrskew: {message}\n".encode(errors="backslashreplace"))
        stream.flush()
        sys.exit(status)

    try:
        with _terminate_as_interrupt():
            yield
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(128 + signal.SIGPIPE)
    except (MrskewError, StepFailedException, OSError) as error:
        fail(error, 1)
    except KeyboardInterrupt:
        fail("interrupted", 128 + signal.SIGINT)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """So that `kill` also stops the tasks and clears the unfinished output."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
