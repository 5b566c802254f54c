"""The reduce side of a balanced step, and the merge of split keys."""

import json
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

from ..planning.partition_map import slot_of
from ..step import aggregate_of, merger_of, own_reducer
from .buffer import SMALL, grouped
from .encoding import Pairs, write_pairs
from .failures import blamed
from .feed import yielded_by
from .grouping import applied, naming_key, whole_keys
from .loads import LoadMeter
from .merging import partials, with_merger
from .progress import Cursor
from .rows import parcel, unwrapped
from .sorting import in_order
from .spec import PARTIALS_PREFIX, REPORT_PREFIX, Context, MergeTask, ReduceTask
from .wire import Block, Codec, shuffle_codec


def run_reduce(task: ReduceTask, context: Context) -> None:
    job = context.new_job("reducer")
    step = job.steps()[task.step]
    codec = shuffle_codec(job, task.step)
    reducer, merger, aggregate = own_reducer(step), merger_of(step), aggregate_of(step)
    reduce_whole = with_merger(reducer, merger, codec) if merger else reducer
    set_aside = task.split_keys if merger else frozenset()
    meter, cursor = LoadMeter(task, context.number), Cursor()

    def reduced(keys: list[Any], values: list[Any]) -> Pairs:
        if aggregate:
            return zip(cursor.over(keys), aggregate.results(values))
        return applied(reduce_whole, keys, values, cursor)

    def results() -> Iterator[Pairs]:
        yield yielded_by(step["reducer_init"])
        for texts, keys, values in whole_keys(map(meter.measured, _received(context, codec)), codec.is_keyed):
            start = 0
            for at in (
                ()
                if set_aside.isdisjoint(texts)
                else [n for n, text in enumerate(texts) if text in set_aside]
            ):
                yield reduced(keys[start:at], values[start:at])
                key = next(cursor.over([keys[at]]))
                _save_partials(
                    texts[at], key, partials(reducer, key, iter(values[at]), codec), codec, context
                )
                start = at + 1
            yield reduced(keys[start:], values[start:])
        cursor.over([])
        yield yielded_by(step["reducer_final"])

    with blamed("the reducer or merger" if merger else "the reducer", reducer, naming_key(cursor)):
        write_pairs(
            chain.from_iterable(results()), job.pick_protocols(task.step, "reducer")[1], context.stdout.write
        )
    with open(_side_file(REPORT_PREFIX, context), "w") as file:
        json.dump(asdict(meter.report()), file)


def run_merge(task: MergeTask, context: Context) -> None:
    job = context.new_job("reducer")
    step = job.steps()[task.step]
    codec, merger, cursor = shuffle_codec(job, task.step), merger_of(step), Cursor()

    def results() -> Iterator[Pairs]:
        assert merger
        # The merger may need what reducer_init sets up; what that yields, the reducers have written.
        deque(yielded_by(step["reducer_init"]), maxlen=0)
        for _, keys, values in whole_keys(_received(context, codec), codec.is_keyed):
            yield applied(merger, keys, values, cursor)
        cursor.over([])
        yield yielded_by(step["reducer_final"])

    with blamed("the merger", merger, naming_key(cursor)):
        write_pairs(
            chain.from_iterable(results()), job.pick_protocols(task.step, "reducer")[1], context.stdout.write
        )


def _received(context: Context, codec: Codec) -> Iterator[Block]:
    return map(codec.opened, in_order(unwrapped(context.stdin), spill_dir=os.getcwd()))


def _save_partials(text: str, key: Any, partials: Iterator[Any], codec: Codec, context: Context) -> None:
    """Keeps a share's results out of the reducer's output, in parcels that are addressed by their key."""
    address = str(slot_of(text, 1 << 32))
    with open(_side_file(PARTIALS_PREFIX, context), "ab") as file:
        for groups in grouped(codec.pack((key, partial) for partial in partials), codec.snapshot, SMALL):
            keys = list(groups)
            rows = codec.row_keys(keys, codec.key_texts(keys)), list(groups.values())
            file.writelines(parcel(address, data) for data in codec.encoded(rows))


def _side_file(prefix: str, context: Context) -> str:
    return os.path.join(context.side_dir, f"{prefix}{context.number:05d}")
