"""Finds out why a Streaming job failed."""

import re
import time
from collections import deque
from pathlib import Path

from ..errors import PathError
from ..files import InputFile, LocalReader
from ..records import READABLE_SUFFIXES, decompressed
from .shell import HadoopShell
from .streaming import Result

_UNPACKING_FAULT = re.compile(r"EOFException|ZipException|gzip|bzip|crc|stream", re.IGNORECASE)
_SEARCH_SECONDS = 60


def diagnose(result: Result, notes_dir: Path, files: list[InputFile], fs: HadoopShell) -> str:
    """`notes_dir` holds the messages that failed attempts left."""
    # The attempt with the highest number is the one that ended the job.
    notes = sorted(notes_dir.glob("attempt_*"), key=lambda note: int(note.name.rpartition("_")[2]))
    if notes:
        return notes[-1].read_text(encoding="utf-8")
    problems = list(dict.fromkeys(result.problems))
    task_faults = [problem for problem in problems if problem.startswith("Error: ")]
    if any(map(_UNPACKING_FAULT.search, task_faults)) and (damaged := _damaged_file(files, fs)):
        return damaged
    reason = "Hadoop failed" + (f" {result.job_id}" if result.job_id else " to start the job")
    if any("subprocess failed" in problem for problem in problems):
        problems.append(
            "A task's command failed, or could not start Python 3.10 or later; see the job's logs."
        )
    return "\n  ".join([reason, *(problems[-4:] or ["It gave no reason; -v shows all that it said."])])


def _damaged_file(files: list[InputFile], fs: HadoopShell) -> str | None:
    """Hadoop does not say which compressed file it could not read."""
    deadline = time.monotonic() + _SEARCH_SECONDS
    for file in files:
        if file.path.endswith(READABLE_SUFFIXES) and time.monotonic() < deadline:
            try:
                with (fs if "://" in file.path else LocalReader()).open(file.path) as stream:
                    deque(decompressed(stream, file.path), maxlen=0)
            except PathError as error:
                return str(error)
    return None
