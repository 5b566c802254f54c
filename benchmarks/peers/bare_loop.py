"""Less than any runner of unedited jobs must do: bare_loop.py JOB INPUT

Each core maps its share of the input, appends the values to a dict of lists, and reduces its own lists.
Nothing is encoded, exchanged, sorted, written or freed, so there is no result: only a time to compare with.
"""

import gc
import os
import runpy
import sys
from collections import defaultdict, deque
from itertools import chain, repeat

from mrjob.job import MRJob


def lines(path, start, end):
    with open(path, "rb") as file:
        file.seek(start)
        if start:
            file.readline()
        while file.tell() < end:
            yield (file.read(min(1 << 18, end - file.tell())) + file.readline()).decode().splitlines()


def work(step, texts):
    groups = defaultdict(list)
    for key, value in chain.from_iterable(map(step["mapper"], repeat(None), texts)):
        groups[key].append(value)
    deque(chain.from_iterable(map(step["reducer"], groups, map(iter, groups.values()))), maxlen=0)
    os._exit(0)


if __name__ == "__main__":
    script, source = sys.argv[1:]
    names = runpy.run_path(script).values()
    (job,) = (kind for kind in names if isinstance(kind, type) and MRJob in kind.__bases__)
    cores, size = len(os.sched_getaffinity(0)), os.path.getsize(source)
    gc.disable()
    for core in range(cores):
        if not os.fork():
            blocks = lines(source, size * core // cores, size * (core + 1) // cores)
            work(job([]).steps()[0], chain.from_iterable(blocks))
    sys.exit(any([os.wait()[1] for _ in range(cores)]))  # noqa: C419 - it must wait for all
