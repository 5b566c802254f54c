"""Runs a job's steps on Hadoop Streaming."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from math import ceil
from pathlib import Path
from typing import BinaryIO

from ..common.files import InputFile, LocalReader, is_remote
from ..common.log import log
from ..common.records import decompressed
from ..errors import PathError
from ..launcher.launch import Counters, Launch
from ..launcher.steps import StepInfo
from ..launcher.summary import format_counters
from ..local.workspace import Workspace
from ..planning.partition_map import PartitionMap
from ..task.loads import ReducerReport, read_reports
from ..task.sample import Sample
from ..task.spec import REPORT_PREFIX, SampleTask
from . import uneven
from .capacity import reducer_slots
from .cluster import Cluster
from .inputs import Input, as_input, find_inputs, upload
from .jobs import JobBuilder
from .merging import merge
from .node import SIDE_DIR
from .sampling import sample
from .shell import discard, literal
from .shipping import Shipping
from .site import read_site
from .streaming import Client
from .webhdfs import WebHdfs, connect

BLOCK_BYTES = 128 << 20
BYTES_PER_REDUCER = 64 << 20

_HADOOPS_COUNTERS = re.compile(
    r"File (System|Input Format|Output Format) Counters|Job Counters|Map-Reduce Framework|Shuffle Errors"
)


class HadoopEngine:
    def __init__(self, launch: Launch, client: Client) -> None:
        self.counters: list[Counters] = []
        self._launch, self._client = launch, client
        self._site = read_site(client.hadoop_bin)
        ratios = launch.settings.ratios
        self._slot_seconds = uneven.slot_seconds(ratios, self._site) if ratios else None
        self._fs = connect(client.hadoop_bin, self._site, client.temp_dir)
        webhdfs = self._fs.address if isinstance(self._fs, WebHdfs) else None
        self._jobs = JobBuilder(launch, client, Shipping(launch, self._fs, client.cache_dir), webhdfs)
        self.cluster = Cluster(
            launch, client, self._site, self._fs, self._jobs, Workspace(launch, "fork", cores=1)
        )
        self._output_dirs = [uri.rstrip("/") for uri in (*launch.step_output_dirs, launch.output_dir)]
        self._upload_dir = f"{client.temp_dir}/input"
        self._uploaded: tuple[list[InputFile], list[str]] | None = None  # some files, and the paths to them

    @contextmanager
    def publishing(self) -> Iterator[None]:
        output = self._output_dirs[-1]
        for directory in self._output_dirs:
            self._refuse_existing(directory)
        self.input_files(self._launch.steps[0])
        parent, name = output.rsplit("/", 1)
        staging = f"{parent}/.mrskew-{self._launch.name}"
        self._output_dirs[-1] = f"{staging}/{name}"
        try:
            yield
            self._refuse_existing(output)
            # Moved into its parent, not to its name: then a directory that has just appeared is an error.
            if self._launch.steps[-1].is_streaming or self._fs.exists(self._output_dirs[-1]):
                self._fs.move(self._output_dirs[-1], parent + "/")
        finally:
            self._output_dirs[-1] = output
            discard(self._fs.delete, staging)

    @property
    def inputs(self) -> list[list[InputFile]]:
        return [named.files for named in self._inputs]

    def input_files(self, step: StepInfo) -> list[InputFile]:
        if step.number == 0:
            return [file for files in self.inputs for file in files]
        return self._fs.files(literal(self._output_dirs[step.number - 1])) or []

    def open(self, file: InputFile) -> AbstractContextManager[BinaryIO]:
        return (self._fs if is_remote(file.path) else LocalReader()).open(file.path)

    def uri_in_tasks(self, file: InputFile) -> str:
        return file.path if is_remote(file.path) else f"{self._upload_dir}/{self._copies[file]}"

    def default_reducers(self, step: StepInfo, input_bytes: int) -> int:
        # After a combiner, reducers have too little to do to pay for more JVMs.
        if self._slot_seconds and not (step.aggregates or "combiner" in step.description):
            return uneven.buckets(self._slot_seconds, input_bytes)
        wanted = ceil(input_bytes / BYTES_PER_REDUCER)
        return min(wanted, reducer_slots(self._site)) if wanted > 1 else 1

    def map_tasks(self, step: StepInfo, files: list[InputFile]) -> int:
        return max(2, sum(ceil(file.size / BLOCK_BYTES) for file in files))

    def sample(self, step: StepInfo, task: SampleTask, may_start_job: bool) -> Sample:
        inputs = partial(self._input_paths, step, list(task.files))
        return sample(self.cluster, step, task, inputs if may_start_job else None)

    def run_plain(self, step: StepInfo, files: list[InputFile]) -> None:
        output = self._output_dirs[step.number]
        if step.is_streaming:
            self.cluster.run(
                self._jobs.plain(step, self._input_paths(step, files), output), files, self.counters[-1]
            )
        else:
            self.counters[-1] = self._launch.run_stock_step(step.number, output)
        self._log_counters()

    def run_balanced(
        self, step: StepInfo, files: list[InputFile], partition_map: PartitionMap
    ) -> list[ReducerReport]:
        output = self._output_dirs[step.number]
        self.cluster.run(
            self._jobs.balanced(step, partition_map, self._input_paths(step, files), output),
            files,
            self.counters[-1],
        )
        reports = read_reports(str(self.cluster.fetch(f"{output}/{SIDE_DIR}", REPORT_PREFIX)))
        if step.merges and partition_map.splits:
            merge(self.cluster, step, partition_map, reports, output, self.counters[-1])
        self._fs.delete(f"{output}/{SIDE_DIR}")
        self._log_counters()
        return reports

    def discard_output(self, step: StepInfo) -> None:
        self._fs.delete(self._output_dirs[step.number])

    def read_output(self) -> Iterator[bytes]:
        for file in self._fs.files(literal(self._output_dirs[-1])) or ():
            with self._fs.open(file.path) as part:
                yield from decompressed(part, file.path)
            yield b""

    def remove_temp_dir(self) -> None:
        discard(self._fs.delete, self._client.temp_dir)

    @cached_property
    def _inputs(self) -> list[Input]:
        return find_inputs(self._launch.inputs, self._fs, self._client.check_input_paths)

    @cached_property
    def _copies(self) -> dict[InputFile, str]:
        """The first name under which each local file is uploaded."""
        return {
            file: copy for named in reversed(self._inputs) for file, copy in zip(named.files, named.copies)
        }

    def _input_paths(self, step: StepInfo, files: list[InputFile]) -> list[str]:
        if step.number:
            return [as_input(self._output_dirs[step.number - 1])]
        if not self._uploaded or self._uploaded[0] != files:
            if self._uploaded:  # a join samples one side at a time
                self._fs.delete(self._upload_dir)
            folder = Path(self.cluster.workspace.new_directory("upload"), "input")
            paths = upload(self._inputs, files, self._fs, folder, self._upload_dir, step.reads_whole_files)
            self._uploaded = files, paths
        return self._uploaded[1]

    def _log_counters(self) -> None:
        if own := {
            group: values for group, values in self.counters[-1].items() if not _HADOOPS_COUNTERS.match(group)
        }:
            log.info(format_counters(own))

    def _refuse_existing(self, uri: str) -> None:
        if self._fs.exists(uri):
            raise PathError(f"output directory {uri} already exists")
