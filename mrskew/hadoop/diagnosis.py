"""Finds out why a Streaming job failed."""

import re
import time
from collections import deque
from pathlib import Path

from ..common.files import InputFile, LocalReader, is_remote
from ..common.records import READABLE_SUFFIXES, decompressed
from ..errors import PathError
from .shell import HadoopShell
from .submitting import Result

_UNPACKING_FAULT = re.compile(r"EOFException|ZipException|gzip|bzip|crc|stream", re.IGNORECASE)
_START_FAULT = re.compile(r"subprocess failed|configuring object")
_SEARCH_SECONDS = 60


def diagnose(result: Result, notes_dir: Path, files: list[InputFile], fs: HadoopShell, python: str) -> str:
    """`notes_dir` holds the messages that failed attempts left."""
    # The attempt with the highest number is the one that ended the job.
    notes = sorted(notes_dir.glob("attempt_*"), key=lambda note: int(note.name.rpartition("_")[2]))
    if notes:
        return notes[-1].read_text(encoding="utf-8")
    problems = list(dict.fromkeys(result.problems))
    # The client does not show the fault of a task's last attempt, so there may be none here.
    faults = [problem for problem in problems if problem.startswith("Error: ")]
    may_be_input = not faults or any(map(_UNPACKING_FAULT.search, faults))
    if result.job_id and may_be_input and (damaged := _damaged_file(files, fs)):
        return damaged
    reason = "Hadoop failed" + (f" {result.job_id}" if result.job_id else " to start the job")
    if result.job_id and (not faults or any(map(_START_FAULT.search, faults))):
        problems.append(f"A command may have failed, or the nodes lack `{python}`; see the job's logs.")
    return "\n  ".join([reason, *(problems[-4:] or ["It gave no reason; -v shows all that it said."])])


def _damaged_file(files: list[InputFile], fs: HadoopShell) -> str | None:
    """Hadoop does not say which compressed file it could not read."""
    deadline = time.monotonic() + _SEARCH_SECONDS
    for file in files:
        if file.path.endswith(READABLE_SUFFIXES) and time.monotonic() < deadline:
            try:
                with (fs if is_remote(file.path) else LocalReader()).open(file.path) as stream:
                    deque(decompressed(stream, file.path), maxlen=0)
            except PathError as error:
                return str(error)
    return None
