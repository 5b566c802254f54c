"""How a run started from a command line ends: one message and an exit status, never a traceback."""

import errno
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NoReturn

from mrjob.step import StepFailedException

from ..common.forks import INTERRUPTS
from ..common.redaction import redacted
from ..errors import MrskewError


@contextmanager
def reporting_errors(stderr: BinaryIO | None = None) -> Iterator[None]:
    def fail(message: object, status: int) -> NoReturn:
        stream = stderr or sys.stderr.buffer
        stream.write(redacted(f"mrskew: {message}\n").encode(errors="backslashreplace"))
        stream.flush()
        sys.exit(status)

    try:
        with _interruptible():
            yield
    except BrokenPipeError:  # as under `| head`
        _drop_unwritten_output()
        sys.exit(128 + signal.SIGPIPE)
    except (MrskewError, StepFailedException, OSError) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            _drop_unwritten_output()
        fail(error, 1)
    except KeyboardInterrupt:
        fail("interrupted", 128 + signal.SIGINT)


def _drop_unwritten_output() -> None:
    """Python would try again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


@contextmanager
def _interruptible() -> Iterator[None]:
    """`kill` and a closed terminal act as Ctrl-C does. A second one ends the process; janitors clear up."""
    heeded = [number for number in INTERRUPTS if signal.getsignal(number) is not signal.SIG_IGN]

    def interrupt(*_: object) -> NoReturn:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, interrupt) for number in heeded if is_main}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
