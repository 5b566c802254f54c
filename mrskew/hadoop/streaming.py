"""Builds, submits and follows one Hadoop Streaming job."""

import re
import shlex
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TextIO, cast

from ..common.log import log
from ..common.progress_bar import showing_progress
from ..launcher.launch import Counters

KEY_FIELD_PARTITIONER = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"

_JOB_ID = re.compile(r"(?:Running job|Submitting tokens for job): (job_\w+)")
_PROGRESS = re.compile(r"map (\d+)% reduce (\d+)%")
_TRACKING = re.compile(r"The url to track the job: \S+")
_PROBLEM = re.compile(
    r"^(?:Error: |Exception in thread |Not a valid JAR|-\w+ : ).*| ERROR .*|(?<= )failed with state .*"
)
_COUNTER = re.compile(r"^\t\t(.*)=(-?\d+)$")


@dataclass(frozen=True)
class Client:
    """How to reach Hadoop, and the options that a job gives to all its steps."""

    hadoop_bin: tuple[str, ...]
    streaming_jar: str | None
    temp_dir: str  # on the cluster
    cache_dir: str
    libjars: tuple[str, ...]
    extra_args: tuple[str, ...]
    partitioner: str | None
    input_format: str | None
    output_format: str | None
    check_input_paths: bool
    raw_python: tuple[str, ...]  # starts a mapper_raw's interpreter, after fetching its file
    commands: dict[tuple[int, str], str]  # of each (step, phase) that is a command, quoted for Hadoop


@dataclass(frozen=True)
class StreamingJob:
    inputs: Sequence[str]
    output: str
    commands: dict[str, str]  # by phase
    settings: dict[str, str]
    files: dict[str, str]  # URIs, by name in the working directory
    archives: dict[str, str]
    cmdenv: dict[str, str]
    flags: dict[str, str | None]  # such as -partitioner; None leaves one out
    errors_dir: str  # where failed tasks leave their messages


@dataclass
class Result:
    succeeded: bool = False
    job_id: str | None = None
    counters: Counters = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # what the client said went wrong


def arguments(client: Client, job: StreamingJob) -> list[str]:
    # Hadoop's generic options must come before Streaming's, and the user's extra ones may be of either kind.
    args = [*client.hadoop_bin, "jar", str(client.streaming_jar)]
    for flag, named in (("-files", job.files), ("-archives", job.archives)):
        if named:
            args += [flag, ",".join(f"{uri}#{name}" for name, uri in named.items())]
    if client.libjars:
        args += ["-libjars", ",".join(client.libjars)]
    for name, value in sorted(job.settings.items()):
        args += ["-D", f"{name}={value}"]
    args += client.extra_args
    options = [
        *job.flags.items(),
        *(("-cmdenv", f"{name}={value}") for name, value in sorted(job.cmdenv.items())),
        *(("-input", uri) for uri in job.inputs),
        ("-output", job.output),
        *((f"-{phase}", command) for phase, command in job.commands.items()),
    ]
    return args + [word for flag, setting in options if setting for word in (flag, setting)]


def command_line(words: Iterable[str]) -> str:
    """Streaming splits a command at spaces outside quotes, and has no escapes."""
    return " ".join(
        word if re.fullmatch(r"[\w./=-]+", word) else f'"{word}"' if "'" in word else f"'{word}'"
        for word in words
    )


def submit(client: Client, job: StreamingJob, give_up: Callable[[], bool] | None = None) -> Result:
    """Waits for the job, and kills it if the wait is interrupted.

    `give_up` is for a job in a thread, which cannot be interrupted, and whose progress is not shown.
    """
    args = arguments(client, job)
    log.debug("> %s", shlex.join(args))
    result = Result()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(args, text=True, errors="replace", **pipes) as process:  # type: ignore[call-overload]
        if give_up:
            threading.Thread(target=_stop_when, args=(give_up, process), daemon=True).start()
        try:
            with showing_progress() as show:
                _follow(cast(TextIO, process.stdout), result, None if give_up else show)
            result.succeeded = process.wait() == 0
        finally:
            process.kill()
            # A client that a signal ended leaves its job running.
            if result.job_id and not 0 <= process.wait() < 128:
                log.info("Killing %s...", result.job_id)
                subprocess.run(
                    [*client.hadoop_bin, "job", "-kill", result.job_id], capture_output=True, timeout=60
                )
    return result


def _stop_when(give_up: Callable[[], bool], process: "subprocess.Popen[str]") -> None:
    while process.returncode is None and not give_up():
        time.sleep(0.2)
    process.kill()


def _follow(output: Iterable[str], result: Result, show: Callable[[str, float], None] | None) -> None:
    group: dict[str, int] | None = None
    in_counters = False
    for line in output:
        line = line.rstrip("\n")
        log.debug("  %s", line)
        if in_counters and line.startswith("\t"):
            if group is not None and (counter := _COUNTER.match(line)):
                group[counter[1]] = int(counter[2])
            else:
                group = result.counters.setdefault(line[1:], {})
            continue
        in_counters = bool(re.search(r"Counters: \d+$", line))
        if job_id := _JOB_ID.search(line):
            result.job_id = job_id[1]
        elif show and (tracking := _TRACKING.search(line)):
            log.info("  %s", tracking[0])
        elif show and (progress := _PROGRESS.search(line)):
            stage, percent = (
                ("reduce", progress[2])
                if progress[1] == "100" and progress[2] != "0"
                else ("map", progress[1])
            )
            show(stage, int(percent) / 100)
        elif problem := _PROBLEM.search(line):
            result.problems.append(problem[0].strip())
