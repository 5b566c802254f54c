"""Runs the job's mapper over probes of the input, and counts the keys."""

import heapq
import json
import math
import os
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ..errors import TaskError
from ..files import Reader
from ..planning import sample_size
from ..planning.partition_map import slot_count
from ..planning.sample_size import Probing
from ..planning.tally import OTHER_VALUES, Tally, add_counts
from ..records import is_compressed, line_blocks
from ..step import kind_of, split_mode, users_mapper
from .buffer import Groups, Key, grouped
from .encoding import Pairs
from .failures import explain
from .mapper import Combiner
from .probes import Probe, probe_files, probe_stream
from .routing import fingerprint
from .rows import as_lists, sizes_of
from .sample import Sample
from .spec import Context, SampleTask
from .split_check import objection
from .trial import Trial

# A slow mapper gets a smaller sample rather than a long wait.
SAMPLE_SECONDS = 20
_FIRST_BATCH_BYTES = 1 << 15
_LARGEST_BATCH_BYTES = 1 << 23
_CHECKED_KEYS = 4
_CHECKED_VALUES = 64  # from each batch
_COMMON_VALUES = 4096


def run_sample(task: SampleTask, context: Context) -> None:
    """Writes one line: a Sample."""
    sampler = _Sampler(task, context)
    try:
        source = task.source
        assert source
        tally = sampler.sample_stdin(source) if isinstance(source, Probing) else sampler.sample_files(source)
        sample = Sample(tally, objection=sampler.check_split(tally))
    except TaskError as error:
        sample = Sample.failed(str(error))
    for _ in line_blocks(context.stdin):
        pass  # Hadoop fails a task that leaves its input unread
    context.stdout.write(json.dumps(sample.to_json()).encode() + b"\n")


class _Sampler:
    def __init__(self, task: SampleTask, context: Context) -> None:
        self._task, self._context = task, context
        self._trial = Trial(context.new_job("mapper"), task.step, task.brief)
        self._step, self._codec = self._trial.step, self._trial.codec
        self._combiner = Combiner(context, self._step, task.step, self._codec)
        self._examples: Groups = defaultdict(list)  # values of the hottest keys, for the split check
        self._is_thorough = kind_of(self._step) in ("sort", "join")
        # A rate that the user chose is honoured, however long it takes.
        self._deadline = math.inf if task.rate else time.monotonic() + SAMPLE_SECONDS

    def sample_files(self, reader: Reader) -> Tally:
        task = self._task
        size = sum(file.text_size for file in task.files)
        if task.rate:
            return self._round(reader, sample_size.at_rate(task.rate, size, reader.max_probes))
        if any(is_compressed(file.path) for file in task.files) and not task.pilot_only:
            return self._round(reader, sample_size.in_one_pass(size, task.reducers, self._is_thorough))
        pilot = self._round(reader, sample_size.pilot(size))
        second_round = sample_size.thorough if self._is_thorough else sample_size.after_pilot
        probing = second_round(pilot, task.reducers, reader.max_probes, task.tolerance)
        if not probing or task.pilot_only or time.monotonic() > self._deadline:
            return pilot
        tally = self._round(reader, probing)
        best = max(tally, pilot, key=lambda candidate: candidate.lines)
        best.read_bytes = tally.read_bytes + pilot.read_bytes
        return best

    def sample_stdin(self, probing: Probing) -> Tally:
        task, context = self._task, self._context
        self._deadline = math.inf  # the input streams past in any case
        tally = self._new_tally()
        rng = random.Random(f"{task.seed} {context.number}")
        source = os.environ.get("mapreduce_map_input_file", "")  # noqa: SIM112 - Hadoop's spelling
        self._count(probe_stream(line_blocks(context.stdin), source, probing, rng, tally, math.inf), tally)
        tally.read_bytes = tally.input_bytes
        return tally

    def check_split(self, tally: Tally) -> str | None:
        counts = tally.counts()
        could_be_split = tally.records / (4 * self._task.reducers)

        def records(key: Key) -> int:
            return sum(counts.get(self._codec.key_texts([key])[0], ()))

        for key in heapq.nlargest(_CHECKED_KEYS, self._examples, key=records):
            if records(key) >= could_be_split:
                found = objection(self._context, self._task.step, self._codec, key, self._examples[key])
                if found:
                    return found
        return None

    def _new_tally(self) -> Tally:
        return Tally(slot_count(self._task.reducers), is_ordered=kind_of(self._step) == "sort")

    def _round(self, reader: Reader, probing: Probing) -> Tally:
        task = self._task
        tally = self._new_tally()
        self._count(probe_files(task.files, reader, probing, task.seed, tally, self._deadline), tally)
        return tally

    def _count(self, probes: Iterable[Probe], tally: Tally) -> None:
        for batch in _batches(probes):
            for half in (0, 1):
                texts = defaultdict(list)
                for probe in batch:
                    if probe.half == half:
                        texts[probe.source].append(probe.lines)
                        tally.text_bytes += len(probe.lines)
                        tally.lines += probe.lines.count(b"\n")
                pairs = chain.from_iterable(self._mapped(source, pieces) for source, pieces in texts.items())
                try:
                    for groups in grouped(pairs, self._codec.snapshot):
                        self._count_groups(groups, half, tally)
                except (TypeError, ValueError) as error:  # the protocol refused a key or a value
                    raise TaskError(explain(error, "the mapper", users_mapper(self._step))) from None
            if time.monotonic() > self._deadline:
                break

    def _mapped(self, source: str, pieces: list[bytes]) -> Pairs:
        return self._trial.mapped(
            source, (b"".join(pieces[at : at + 256]) for at in range(0, len(pieces), 256))
        )

    def _count_groups(self, groups: Groups, half: int, tally: Tally) -> None:
        key_texts = self._codec.key_texts
        sizes: dict[str, int] = {}
        for text, size in zip(key_texts(list(groups)), sizes_of(groups.values())):
            sizes[text] = sizes.get(text, 0) + size
        add_counts(tally.halves[half].keys, sizes)
        for combined in self._combiner.combined(groups):
            if self._combiner.exists:
                for text, size in zip(key_texts(list(combined)), sizes_of(combined.values())):
                    if sizes.get(text, 0) > tally.combined.get(text, (1,))[0]:
                        tally.combined[text] = (sizes[text], size)
            if split_mode(self._step):
                self._study_hot_keys(dict(zip(combined, as_lists(combined.values()))), tally)
        tally.shrink()

    def _study_hot_keys(self, groups: Groups, tally: Tally) -> None:
        if self._task.check_split:
            for key in heapq.nlargest(_CHECKED_KEYS, groups, key=lambda key: len(groups[key])):
                if len(self._examples[key]) < 8 * _CHECKED_VALUES:
                    self._examples[key] += groups[key][:: -(-len(groups[key]) // _CHECKED_VALUES)]
        if split_mode(self._step) == "values":
            hot = sum(map(len, groups.values())) / (4 * self._task.reducers)
            for key, values in groups.items():
                if len(values) >= hot:
                    seen = tally.values.setdefault(self._codec.key_texts([key])[0], {})
                    add_counts(seen, _common_fingerprints(self._codec.unpack(key, values)))


def _common_fingerprints(values: list[Any]) -> dict[int, int]:
    """How often the commonest values occur. All the others are counted under OTHER_VALUES."""
    common = dict(Counter(map(fingerprint, values)).most_common(_COMMON_VALUES))
    return common | {OTHER_VALUES: len(values) - sum(common.values())}


def _batches(probes: Iterable[Probe]) -> Iterator[list[Probe]]:
    """Batches that start small, to look at the clock early, and grow, to call mapper_init seldom."""
    batch: list[Probe] = []
    room = limit = _FIRST_BATCH_BYTES
    for probe in probes:
        batch.append(probe)
        room -= len(probe.lines)
        if room <= 0:
            yield batch
            batch = []
            room = limit = min(4 * limit, _LARGEST_BATCH_BYTES)
    yield batch
