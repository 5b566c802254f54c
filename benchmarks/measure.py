"""Runs a command, and measures the whole process tree."""

import os
import subprocess
import sys
import tempfile

from dataclasses import dataclass

# Some machines set these, and they slow any Python program.
_SLOWING = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mb: float  # of the largest single process
    stderr: str


def measure(command, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in _SLOWING} | variables
    # A child starts out with its parent's peak, so a small process stands between it and this one.
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as stderr:
        spawner = [sys.executable, "-S", "-c", _SPAWN, peak.name, *map(str, command)]
        status = subprocess.call(spawner, stdout=subprocess.DEVNULL, stderr=stderr, env=environment)
        stderr.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{stderr.read()[-3000:]}")
        seconds, kilobytes = peak.read().split()
        return Measured(float(seconds), int(kilobytes) * 1024 / 1e6, stderr.read())


_SPAWN = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - began, usage.ru_maxrss, file=file)
sys.exit(bool(status))
"""
