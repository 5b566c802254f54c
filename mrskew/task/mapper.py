"""The map side of a balanced step: map, group, combine, route."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any

from ..records import line_blocks
from ..step import SkewStep, split_mode, users_mapper, uses_arrow
from .buffer import SMALL, Groups, grouped
from .encoding import Pairs
from .failures import blamed
from .feed import Feed, mapped, yielded_by
from .grouping import applied, naming_key
from .pipes import pre_filtered
from .progress import Cursor
from .routing import Router
from .spec import Context, MapTask
from .wire import Codec, shuffle_codec

_KEYS_AT_ONCE = 1024


def run_map(task: MapTask, context: Context) -> None:
    job = context.new_job("mapper")
    step = job.steps()[task.step]
    codec = shuffle_codec(job, task.step)
    router = Router(task.partition_map, codec, context, by_values=split_mode(step) == "values")
    feed = Feed(pre_filtered(step, "mapper", line_blocks(context.stdin)))
    with blamed("the mapper", users_mapper(step), feed.working_on):
        if uses_arrow(step) and step.aggregate:
            for states in grouped(
                codec.pack(batch_output(step, feed, aggregated=True)), codec.snapshot, SMALL
            ):
                router.route(states)
            return
        combiner = Combiner(context, step, task.step, codec)
        for groups in grouped(map_output(job, task.step, feed, codec), codec.snapshot):
            for combined in combiner.combined(groups):
                router.route(combined)


def map_output(job: Any, step_num: int, feed: Feed, codec: Codec) -> Pairs:
    """All that the step's mapper gives for `feed`, ready for the buffer."""
    if "mapper" not in job.steps()[step_num].description(step_num):
        return codec.pack_lines(feed.lines())
    # Under stock mrjob, lines that a mapper writes to self.stdout join its output.
    written = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115 - it must outlive this call
    job.sandbox(job.stdin, written, job.stderr)

    def written_lines() -> Iterator[bytes]:
        with written:
            written.seek(0)
            yield from (line.rstrip(b"\r\n") for line in written)

    pairs = mapper_pairs(job, step_num, feed)
    return chain(codec.pack(pairs), codec.pack_lines(written_lines()))


def mapper_pairs(job: Any, step_num: int, feed: Feed) -> Pairs:
    step = job.steps()[step_num]
    if uses_arrow(step):
        return batch_output(step, feed, aggregated=False)
    return mapped(job, step_num, feed, job.pick_protocols(step_num, "mapper")[0])


def batch_output(step: SkewStep, feed: Feed, aggregated: bool) -> Pairs:
    from . import arrow

    assert step.batch_mapper
    tables = arrow.tables(step.batch_mapper, feed, step.needs_values)
    if aggregated and step.aggregate:
        pairs = arrow.aggregated(tables, step.aggregate)
    else:
        pairs = step.as_states(chain.from_iterable(map(arrow.pairs_of, tables)))
    return chain(yielded_by(step["mapper_init"]), pairs, yielded_by(step["mapper_final"]))


class Combiner:
    """Runs a step's combiner, if it has one, once over each bufferful, as Hadoop does over each spill."""

    def __init__(self, context: Context, step: Any, step_num: int, codec: Codec) -> None:
        self._context, self._step_num, self._codec = context, step_num, codec
        self.exists = step["combiner"] is not None

    def combined(self, groups: Groups) -> Iterable[Groups]:
        return self._regrouped(groups) if self.exists else (groups,)

    def _regrouped(self, groups: Groups) -> Iterator[Groups]:
        step, codec = self._context.new_job("combiner").steps()[self._step_num], self._codec
        combiner, cursor = step["combiner"], Cursor()
        # A combiner that keeps state may rely on Hadoop's order of keys.
        keys = list(groups)
        if step["combiner_init"] or step["combiner_final"]:
            keys = [key for _, _, key in sorted(zip(codec.key_texts(keys), count(), keys))]

        def results() -> Iterator[Pairs]:
            yield yielded_by(step["combiner_init"])
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                yield applied(combiner, *codec.reopen(some, list(map(groups.pop, some))), cursor)
            cursor.over([])
            yield yielded_by(step["combiner_final"])

        # Grouping the results afresh routes them rightly even if the combiner changes keys.
        with blamed("the combiner", combiner, naming_key(cursor)):
            yield from grouped(codec.pack(chain.from_iterable(results())), codec.snapshot, SMALL)
