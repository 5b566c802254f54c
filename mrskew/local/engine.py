"""Runs a job's steps on this machine."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import BinaryIO

from ..common.files import InputFile, LocalReader, files_under, local_path, matches
from ..common.log import log
from ..common.records import chunks, is_compressed
from ..errors import PathError
from ..launcher.launch import Counters, Launch
from ..launcher.steps import SMALLEST_SPLIT_NAME, StepInfo
from ..launcher.summary import format_counters
from ..planning.partition_map import PartitionMap
from ..task.loads import ReducerReport, read_reports
from ..task.sample import Sample
from ..task.spec import PARTIALS_PREFIX, MapTask, Phase, PlainTask, ReduceTask, SampleTask, Task, part_name
from .shuffle import Segment
from .worker import Assignment, FileSplit, Shuffled, WholeFile
from .workspace import Mode, Outcome, Workspace

# Below this much input, one more task costs more than it saves.
SMALLEST_SPLIT = 1 << 20
LARGEST_SPLIT = 128 << 20


class LocalEngine:
    def __init__(self, launch: Launch, mode: Mode, cores: int) -> None:
        self.counters: list[Counters] = []
        self._launch, self._cores = launch, cores
        if launch.settings.ratios:
            from ..formats import ratios

            ratios.load(launch.settings.ratios)  # so that a trial on this machine finds its faults
            log.info("--ratios changes nothing on one machine")
        self._workspace = Workspace(launch, mode, cores)
        self._output_dirs = [
            os.path.abspath(_local(path)) for path in (*launch.step_output_dirs, launch.output_dir)
        ]

    @contextmanager
    def publishing(self) -> Iterator[None]:
        output = self._output_dirs[-1]
        for directory in self._output_dirs:
            _refuse_existing(directory)
        self.input_files(self._launch.steps[0])  # a missing input should leave no directory behind
        try:
            os.makedirs(os.path.dirname(output), exist_ok=True)
            aside = tempfile.TemporaryDirectory(dir=os.path.dirname(output), prefix=".mrskew-")
        except OSError as error:
            raise PathError(f"cannot make the output directory {output}: {error}") from None
        with aside as staging:
            self._output_dirs[-1] = os.path.join(staging, "output")
            try:
                yield
                _refuse_existing(output)
                os.makedirs(self._output_dirs[-1], exist_ok=True)  # a Spark step need not write any
                os.rename(self._output_dirs[-1], output)
            finally:
                self._output_dirs[-1] = output

    @cached_property
    def inputs(self) -> list[list[InputFile]]:
        return [
            [file for path in matches(_local(pattern)) for file in files_under(path)]
            for pattern in self._launch.inputs
        ]

    def input_files(self, step: StepInfo) -> list[InputFile]:
        if step.number:
            return list(files_under(self._output_dirs[step.number - 1]))
        return [file for files in self.inputs for file in files]

    def open(self, file: InputFile) -> BinaryIO:
        return LocalReader().open(file.path)

    def uri_in_tasks(self, file: InputFile) -> str:
        return file.uri

    def default_reducers(self, step: StepInfo, input_bytes: int) -> int:
        return max(1, min(self._cores, input_bytes // (2 * SMALLEST_SPLIT)))

    def map_tasks(self, step: StepInfo, files: list[InputFile]) -> int:
        return len(self._splits(step, files))

    def sample(self, step: StepInfo, task: SampleTask, may_start_job: bool) -> Sample:
        return self._workspace.sample(step, replace(task, source=LocalReader()))

    def run_balanced(
        self, step: StepInfo, files: list[InputFile], partition_map: PartitionMap
    ) -> list[ReducerReport]:
        reducers = partition_map.reducers
        task = MapTask(step.number, partition_map, step.brief)
        with self._running(step):
            maps = [Assignment(task, n, split) for n, split in enumerate(self._splits(step, files))]
            side_dir = self._workspace.new_directory("side")
            reducing = ReduceTask(step.number, partition_map, step.brief, bool(self._launch.settings.report))
            self._map_and_reduce(step, maps, reducing, side_dir)
            if partials := sorted(Path(side_dir).glob(PARTIALS_PREFIX + "*")):
                self._workspace.merge(step, partials, self._part(step, reducers), self.counters[-1])
        return read_reports(side_dir)

    def run_plain(self, step: StepInfo, files: list[InputFile]) -> None:
        if not step.is_streaming:
            self.counters[-1] = self._launch.run_stock_step(step.number, self._output_dirs[step.number])
            return
        reducers = (step.reducers or 1) if step.reduces else 0

        def last_before_shuffle(assignment: Assignment) -> Assignment:
            if reducers:
                return replace(assignment, scatter_to=reducers)
            return replace(assignment, output=self._part(step, assignment.number))

        with self._running(step):
            tasks = [
                Assignment(_work(step, "mapper"), n, split)
                for n, split in enumerate(self._splits(step, files))
            ]
            if "combiner" in step.description:
                tasks = [
                    replace(
                        task,
                        work=_work(step, "combiner"),
                        source=self._sorted([Segment.whole(mapped.output)]),
                    )
                    for task, mapped in zip(tasks, self._run(step, tasks))
                ]
            maps = self._run(step, map(last_before_shuffle, tasks))
            if reducers:
                self._reduce(step, _work(step, "reducer"), maps, reducers)

    def discard_output(self, step: StepInfo) -> None:
        shutil.rmtree(self._output_dirs[step.number])

    def read_output(self) -> Iterator[bytes]:
        for file in files_under(self._output_dirs[-1]):
            with open(file.path, "rb") as part:
                yield from chunks(part)
            yield b""

    @contextmanager
    def _running(self, step: StepInfo) -> Iterator[None]:
        os.makedirs(self._output_dirs[step.number])
        yield
        if self.counters[-1]:
            log.info(format_counters(self.counters[-1]))

    def _run(self, step: StepInfo, assignments: Iterable[Assignment], side_dir: str = "") -> list[Outcome]:
        return self._workspace.run(step, assignments, self.counters[-1], side_dir)

    def _map_and_reduce(
        self, step: StepInfo, maps: list[Assignment], work: ReduceTask, side_dir: str
    ) -> None:
        self._reduce(step, work, self._run(step, maps), work.partition_map.reducers, side_dir)

    def _reduce(
        self, step: StepInfo, work: Task | str, maps: list[Outcome], reducers: int, side_dir: str = ""
    ) -> None:
        inputs: list[list[Segment]] = [[] for _ in range(reducers)]
        for mapped in maps:
            for reducer, offset, length in mapped.index:
                inputs[reducer].append(Segment(mapped.output, offset, length))
        source = Shuffled if isinstance(work, ReduceTask) else self._sorted
        tasks = [Assignment(work, n, source(inputs[n]), self._part(step, n)) for n in range(reducers)]
        self._run(step, tasks, side_dir)
        # Hadoop discards the output of a reducer that gets no input. Stock mrjob keeps it if none gets any.
        for reducer in range(0 if any(inputs) else 1, reducers):
            if not inputs[reducer]:
                os.truncate(self._part(step, reducer), 0)
        for mapped in maps:
            os.remove(mapped.output)

    def _sorted(self, segments: list[Segment]) -> Shuffled:
        return Shuffled(segments, "whole line" if self._launch.sort_values else "first field")

    def _part(self, step: StepInfo, number: int) -> str:
        return os.path.join(self._output_dirs[step.number], part_name(number))

    def _splits(self, step: StepInfo, files: list[InputFile]) -> list[FileSplit | WholeFile]:
        if step.reads_whole_files:
            return [WholeFile(file.path) for file in files]
        total = sum(file.size for file in files)
        if (asked := step.jobconf.get("mapreduce.job.maps", "")).isdecimal():
            size = max(1, ceil(total / max(1, int(asked))))
        else:
            waves = ceil(total / self._cores / LARGEST_SPLIT) or 1
            size = max(SMALLEST_SPLIT, ceil(total / self._cores / waves))
        smallest = step.jobconf.get(SMALLEST_SPLIT_NAME, "")
        least = max(1, int(smallest)) if smallest.isdecimal() else 1
        splits: list[FileSplit | WholeFile] = []
        for file in files:
            pieces = (
                1 if is_compressed(file.path) else max(1, min(round(file.size / size), file.size // least))
            )
            cuts = [file.size * piece // pieces for piece in range(pieces + 1)]
            splits += [FileSplit(file.path, start, end - start) for start, end in pairwise(cuts)]
        return splits


def _work(step: StepInfo, phase: Phase) -> Task | str:
    if phase not in step.description:
        return "cat"
    return step.command(phase) or PlainTask(step.number, phase, step.brief)


def _local(path: str) -> str:
    if not (local := local_path(path)):
        raise PathError(f"{path} is not on this machine; run with -r hadoop to use it")
    return local


def _refuse_existing(directory: str) -> None:
    if os.path.lexists(directory):
        raise PathError(f"output directory {directory} already exists")
