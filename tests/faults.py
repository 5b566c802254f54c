"""Sets traps in a job's own code, so that a fault strikes in a known phase and part-way through a task."""

import os
import signal
import subprocess
from contextlib import contextmanager

from .support import heed_interrupts, wait_for

_TRAPS = """
import collections, os, signal, time

calls = collections.Counter()

def trap(phase):
    is_trial = os.environ["mapreduce_task_ismap"] == "true" and "mapreduce_map_input_start" not in os.environ
    if is_trial:
        phase = "sample" if phase == "map" else None
    action, at_call = TRAPS.get(phase, (None, 0))
    calls[phase] += 1
    if calls[phase] != at_call:
        return
    try:  # it springs once, in whichever task gets there first
        os.symlink(str(os.getpid()), f"{HOME}/sprung-{phase}")
    except FileExistsError:
        return
    if action == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    while action == "wait" and not os.path.exists(f"{HOME}/go"):
        time.sleep(0.05)
"""
# The hot key's partial results are written before any "w" key is reduced.
TRAPPED_COUNT = """
    def mapper(self, _, line):
        trap("map")
        self.increment_counter("lines", "read")
        for word in line.split():
            yield word, 1

    def reducer(self, key, values):
        trap("reduce")
        yield key, sum(values)

    def merger(self, key, partials):
        if key == "hot":
            trap("merge")
        yield key, sum(partials)
"""


def trapped(site, traps, body=TRAPPED_COUNT, base="SkewJob"):
    """`traps` gives, for "sample", "map", "reduce" or "merge": "kill" or "wait", and at which call."""
    return site.job(body, base, top=f"TRAPS, HOME = {traps!r}, {str(site.directory)!r}\n{_TRAPS}")


def sprung(site, phase):
    """The id of the process that sprang the trap, if one has."""
    link = site.directory / f"sprung-{phase}"
    return int(os.readlink(link)) if link.is_symlink() else None


def wait_until_sprung(site, phase, launcher):
    wait_for(lambda: sprung(site, phase) or launcher.poll() is not None, seconds=200)
    assert sprung(site, phase), launcher.stderr.read()


def release(site):
    site.write("go", "")


@contextmanager
def launched(site, command):
    """In a process group of its own, as a shell would start it."""
    with subprocess.Popen(
        list(map(str, command)),
        cwd=site.directory,
        env=site.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=heed_interrupts,
    ) as launcher:
        try:
            yield launcher
        finally:
            launcher.kill()


def press_ctrl_c(launcher):
    os.killpg(launcher.pid, signal.SIGINT)


def close_the_terminal(launcher):
    os.killpg(launcher.pid, signal.SIGHUP)


@contextmanager
def small_disk(path, kilobytes):
    """It needs root."""
    path.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
