"""The reduce side of a balanced step, and the merge of split keys."""

import json
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ..planning.partition_map import hashed
from ..records import line_blocks
from ..step import merger_of, own_reducer
from .buffer import grouped
from .encoding import line_writer
from .failures import blamed, shown
from .feed import Pairs, yielded_by
from .loads import LoadMeter
from .merging import partials, with_merger
from .routing import Router
from .spec import PARTIALS_PREFIX, REPORT_PREFIX, Context, MergeTask, ReduceTask
from .wire import Codec, shuffle_codec


def run_reduce(task: ReduceTask, context: Context) -> None:
    job = context.new_job("reducer")
    step = job.steps()[task.step]
    codec = shuffle_codec(job, task.step)
    reducer, merger = own_reducer(step), merger_of(step)
    reduce_whole = with_merger(reducer, merger, codec) if merger else reducer
    set_aside = task.split_keys if merger else frozenset()
    meter = LoadMeter(task.reducers, task.split_keys)
    write, to_line = context.stdout.write, line_writer(job.pick_protocols(task.step, "reducer")[1])
    at: list[Any] = []

    def results() -> Iterator[Pairs]:
        yield yielded_by(step["reducer_init"])
        for text, key, values in codec.groups(line_blocks(context.stdin), meter.count):
            at[:] = (key,)
            if text in set_aside:
                _save_partials(
                    ((key, partial) for partial in partials(reducer, key, values, codec)), codec, context
                )
            else:
                yield reduce_whole(key, values) or ()
        at.clear()
        yield yielded_by(step["reducer_final"])

    what = "the reducer or merger" if merger else "the reducer"
    with blamed(what, reducer, lambda: f"key: {shown(at[0])}" if at else None):
        for pairs in results():
            for key, value in pairs:
                write(to_line(key, value))
    with open(_side_file(REPORT_PREFIX, context), "w") as file:
        json.dump(asdict(meter.report(context.number)), file)


def run_merge(task: MergeTask, context: Context) -> None:
    job = context.new_job("reducer")
    step = job.steps()[task.step]
    merger = merger_of(step)
    assert merger
    to_line = line_writer(job.pick_protocols(task.step, "reducer")[1])
    at: list[Any] = []
    with blamed("the merger", merger, lambda: f"key: {shown(at[0])}" if at else None):
        # The merger may need what reducer_init sets up; what that yields, the reducers have written.
        deque(yielded_by(step["reducer_init"]), maxlen=0)
        for _, key, values in shuffle_codec(job, task.step).groups(
            line_blocks(context.stdin), lambda *_: None
        ):
            at[:] = (key,)
            context.stdout.writelines(to_line(*pair) for pair in merger(key, values) or ())
        at.clear()
        context.stdout.writelines(to_line(*pair) for pair in yielded_by(step["reducer_final"]))


def _save_partials(pairs: Pairs, codec: Codec, context: Context) -> None:
    """Keeps a share's results out of the reducer's output, as wire lines for the merge."""
    with open(_side_file(PARTIALS_PREFIX, context), "ab") as file:
        router = Router(hashed(1), codec, lambda _, lines: file.write(lines))
        for groups in grouped(codec.pack(pairs), codec.snapshot):
            router.route(groups)


def _side_file(prefix: str, context: Context) -> str:
    return os.path.join(context.side_dir, f"{prefix}{context.number:05d}")
