"""Runs a user's reducer for the sake of a measurement, in a process from which it cannot change anything.

A reducer may write to a database or send a message, and must not do so with a sample's partial results.
This guards against such accidents. It is no defence against code that means harm.
"""

import builtins
import io
import os
import pickle
import resource
import signal
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from ..common.forks import let_go_of_files

Result = TypeVar("Result")

_TIME_LIMIT = 5
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_REACHING_OUT = ("os.", "shutil.", "subprocess.", "socket.", "sqlite3.connect")
_HARMLESS = ("os.listdir", "os.scandir", "os.walk", "os.putenv", "os.unsetenv", "socket.gethostname")


def confined(function: Callable[[], Result]) -> Result | None:
    """None if it failed, took too long, or tried to write a file, start a program or use the network."""
    answer, reply = os.pipe()
    if not (child := os.fork()):
        try:
            with open(reply, "wb") as pipe:
                _confine(but_for=reply)
                pipe.write(pickle.dumps(function()))
        finally:
            os._exit(0)
    os.close(reply)
    with open(answer, "rb") as pipe:
        result = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(result) if result else None


def _confine(but_for: int) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_TIME_LIMIT)
    sys.dont_write_bytecode = True
    let_go_of_files({but_for})  # those that the job opened as it was loaded
    # With no new descriptors, not even a library in C can connect. Imports and reading are let through.
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)

    def let_through(function: Callable[..., Any]) -> Any:
        def call(*arguments: Any, **options: Any) -> Any:
            before = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, usual)
            try:
                return function(*arguments, **options)
            finally:
                resource.setrlimit(resource.RLIMIT_NOFILE, before)

        return call

    builtins.__import__ = let_through(builtins.__import__)
    builtins.open = io.open = let_through(io.open)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, usual[1]))
    sys.addaudithook(_stop_at_side_effect)


def _stop_at_side_effect(event: str, arguments: tuple[Any, ...]) -> None:
    if (event == "open" and arguments[2] & _WRITING) or (
        event.startswith(_REACHING_OUT) and event not in _HARMLESS
    ):
        os._exit(0)
