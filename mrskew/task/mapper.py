"""The map side of a balanced step: map, group, combine, route."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ..records import line_blocks
from ..step import split_mode
from .buffer import Groups, grouped
from .failures import blamed, shown
from .feed import Feed, Pairs, mapped, yielded_by
from .pipes import pre_filtered
from .routing import Router
from .spec import Context, MapTask
from .wire import Codec, shuffle_codec


def run_map(task: MapTask, context: Context) -> None:
    job = context.new_job("mapper")
    step = job.steps()[task.step]
    codec = shuffle_codec(job, task.step)
    combiner = Combiner(context, step, task.step, codec)
    router = Router(task.partition_map, codec, context.send, split_mode(step) == "values", context.number)
    feed = Feed(pre_filtered(step, "mapper", line_blocks(context.stdin)))
    with blamed("the mapper", step["mapper_raw"] or step["mapper"], feed.working_on):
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

    read = job.pick_protocols(step_num, "mapper")[0]
    return chain(codec.pack(mapped(job, step_num, feed.pairs(read))), codec.pack_lines(written_lines()))


class Combiner:
    """Runs a step's combiner, if it has one, once over each bufferful, as Hadoop does over each spill."""

    def __init__(self, context: Context, step: Any, step_num: int, codec: Codec) -> None:
        self._context, self._step_num, self._codec = context, step_num, codec
        self.exists = step["combiner"] is not None

    def combined(self, groups: Groups) -> Iterable[Groups]:
        return self._regrouped(groups) if self.exists else (groups,)

    def _regrouped(self, groups: Groups) -> Iterator[Groups]:
        step, codec = self._context.new_job("combiner").steps()[self._step_num], self._codec
        keeps_state = bool(step["combiner_init"] or step["combiner_final"])
        combiner = step["combiner"]
        at: list[Any] = []

        def results() -> Iterator[tuple[Any, Any]]:
            yield from yielded_by(step["combiner_init"])
            for key, values in codec.reopen(groups, in_order=keeps_state):
                at[:] = (key,)
                yield from combiner(key, iter(values)) or ()
            at.clear()
            yield from yielded_by(step["combiner_final"])

        # Grouping the results afresh routes them rightly even if the combiner changes keys.
        with blamed("the combiner", combiner, lambda: f"key: {shown(at[0])}" if at else None):
            yield from grouped(codec.pack(results()), codec.snapshot)
