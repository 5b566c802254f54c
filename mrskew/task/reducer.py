"""The reduce side of a balanced step, and the merge of split keys."""

import os
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, compress, count, islice
from typing import Any

from ..planning.partition_map import slot_of
from .aggregates import Aggregate
from .buffer import SMALL, grouped
from .bulk_step import BulkStep
from .encoding import Pairs, Write, json_dumps_of, write_pairs
from .failures import blamed
from .feed import yielded_by
from .grouping import applied, naming_key, whole_keys
from .ledger import Ledger
from .loads import LoadMeter
from .merging import partials, with_merger
from .parcels import parcel, unwrapped
from .progress import Cursor
from .pyarrow_import import load_pyarrow
from .rows import ARROW_TABLE, STARTS_RUN, as_run, ordered
from .sorting import in_order
from .spec import PARTIALS_PREFIX, Context, MergeTask, ReduceTask, side_file
from .step import aggregate_of, batch_mapper_of, merger_of, own_reducer
from .wire import Block, Codec, shuffle_codec


def run_reduce(task: ReduceTask, context: Context) -> None:
    job = context.new_job("reducer")
    step = job.steps()[task.step]
    if isinstance(step, BulkStep):
        return step.run_reduce(job, task, context)
    codec = shuffle_codec(job, task.step)
    reducer, merger, aggregate = own_reducer(step), merger_of(step), aggregate_of(step)
    reduce_whole = with_merger(reducer, merger, codec) if merger else reducer
    set_aside = task.partition_map.splits if merger else {}
    meter, cursor = LoadMeter(task.partition_map, context.number), Cursor()
    ledger = Ledger(task.partition_map.reducers) if task.keeps_ledger else None

    def reduced(keys: list[Any], values: list[Any]) -> Pairs:
        if aggregate:
            return zip(cursor.over(keys), aggregate.results(values))
        return applied(reduce_whole, keys, values, cursor)

    def results(blocks: Iterable[bytes]) -> Iterator[Pairs]:
        yield yielded_by(step["reducer_init"])
        groups = whole_keys(map(meter.measured, _opened(blocks, codec, ledger)), codec.is_keyed)
        for texts, keys, values in ledger.timed(groups) if ledger else groups:
            start = 0
            for at in compress(count(), map(set_aside.__contains__, texts if set_aside else ())):
                yield reduced(keys[start:at], values[start:at])
                key = next(cursor.over([keys[at]]))
                share = partials(reducer, key, iter(values[at]), codec)
                _save_partials(texts[at], key, share, codec, context)
                start = at + 1
            yield reduced(keys[start:], values[start:])
        cursor.over([])
        yield yielded_by(step["reducer_final"])

    write = job.pick_protocols(task.step, "reducer")[1]
    with blamed("the reducer or merger" if merger else "the reducer", reducer, naming_key(cursor)):
        blocks: Iterable[bytes] = context.shuffle.received
        if aggregate and batch_mapper_of(step) and not (step["reducer_init"] or step["reducer_final"]):
            blocks = _finish_in_arrow(aggregate, write, meter, context)
        write_pairs(chain.from_iterable(results(blocks)), write, context.stdout.write)
    meter.save(context, ledger and ledger.closed())


def run_merge(task: MergeTask, context: Context) -> None:
    job = context.new_job("reducer")
    step = job.steps()[task.step]
    codec, merger, cursor = shuffle_codec(job, task.step), merger_of(step), Cursor()

    def results() -> Iterator[Pairs]:
        assert merger
        # The merger may need what reducer_init sets up; what that yields, the reducers have written.
        deque(yielded_by(step["reducer_init"]), maxlen=0)
        for _, keys, values in whole_keys(_opened(unwrapped(context.stdin), codec), codec.is_keyed):
            yield applied(merger, keys, values, cursor)
        cursor.over([])
        yield yielded_by(step["reducer_final"])

    with blamed("the merger", merger, naming_key(cursor)):
        write_pairs(
            chain.from_iterable(results()), job.pick_protocols(task.step, "reducer")[1], context.stdout.write
        )


def _opened(blocks: Iterable[bytes], codec: Codec, ledger: Ledger | None = None) -> Iterator[Block]:
    def of_rows() -> Iterator[bytes]:
        for block in blocks:
            if block.startswith(ARROW_TABLE):
                from .arrow_shuffle import as_rows

                yield from as_rows(block, codec)
            else:
                yield block

    rows = in_order(of_rows(), spill_dir=os.getcwd())
    return map(codec.opened, map(ledger.weighed, rows) if ledger else rows)


def _finish_in_arrow(
    aggregate: Aggregate, write: Write, meter: LoadMeter, context: Context
) -> Iterator[bytes]:
    """Writes all the results if Arrow can. If not, yields the task's blocks again from the first."""
    dumps, first = json_dumps_of(write), list(islice(context.shuffle.received, 1))
    blocks = chain(first, context.shuffle.received)
    if not (dumps and first and first[0].startswith(ARROW_TABLE)):
        yield from blocks
        return
    load_pyarrow()
    from . import arrow_shuffle

    with tempfile.TemporaryFile(dir=os.getcwd()) as spool:
        sizes = list(map(spool.write, blocks))
        spool.seek(0)
        if states := arrow_shuffle.finished(map(spool.read, sizes), aggregate, meter):
            arrow_shuffle.write_results(states, aggregate, dumps, context.stdout.write)
        else:
            spool.seek(0)
            yield from map(spool.read, sizes)


def _save_partials(text: str, key: Any, partials: Iterator[Any], codec: Codec, context: Context) -> None:
    """Keeps a share's results out of the reducer's output, in parcels that are addressed by their key."""
    address = str(slot_of(text, 1 << 32))
    with open(side_file(context.side_dir, PARTIALS_PREFIX, context.number), "ab") as file:
        for groups in grouped(codec.pack((key, partial) for partial in partials), codec.snapshot, SMALL):
            keys = list(groups)
            rows = codec.row_keys(keys, codec.key_texts(keys)), list(groups.values())
            # Each block is a run of its own, since Hadoop delivers lines with one address in any order.
            for run in codec.runs(ordered(rows)):
                file.writelines(parcel(address, STARTS_RUN + block[1:]) for block in as_run(run))
