"""The local shuffle: mappers file their output by reducer, and reducers sort in bounded memory."""

import os
import tempfile
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import BinaryIO
from zlib import crc32

from ..records import as_stream, line_blocks, read_range

SORT_BYTES = 64_000_000
_LINE_OVERHEAD = 110  # a line and its sort key, as Python objects
_FAN_IN = 24
_LINES_PER_WRITE = 1024

SortKey = Callable[[bytes], bytes] | None


@dataclass(frozen=True)
class Segment:
    """Whole lines within a file."""

    path: str
    offset: int
    length: int

    @staticmethod
    def whole(path: str) -> "Segment":
        return Segment(path, 0, os.path.getsize(path))


class PartitionedFile:
    """Writes one mapper's output, noting where each reducer's lines are."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.index: list[tuple[int, int, int]] = []  # reducer, offset, length

    def send(self, reducer: int, lines: bytes) -> None:
        self.index.append((reducer, self._file.tell(), len(lines)))
        self._file.write(lines)

    def scatter(self, blocks: Iterable[bytes], reducers: int) -> None:
        """Files lines that carry no label, by a hash of their first field."""
        for block in blocks:
            parts = defaultdict(list)
            for line in _lines(block):
                parts[crc32(first_field(line)) % reducers].append(line)
            for reducer, lines in parts.items():
                self.send(reducer, b"\n".join(lines) + b"\n")


def first_field(line: bytes) -> bytes:
    return line.partition(b"\t")[0]


def sorted_blocks(segments: Iterable[Segment], whole_lines: bool, spill_dir: str) -> Iterator[bytes]:
    """Sorts by the first field, keeping the order of lines that tie; or by whole lines."""
    key = None if whole_lines else first_field
    runs: list[str] = []
    lines: list[bytes] = []
    held = 0
    for block in line_blocks(as_stream(_read(segments))):
        more = _lines(block)
        lines += more
        held += 2 * len(block) + _LINE_OVERHEAD * len(more)
        if held > SORT_BYTES:
            runs.append(_spill(_in_order(lines, key), spill_dir))
            lines, held = [], 0
    if not runs:
        return _in_order(lines, key)
    runs.append(_spill(_in_order(lines, key), spill_dir))
    while len(runs) > _FAN_IN:
        runs = [
            _spill(_merged(runs[at : at + _FAN_IN], key), spill_dir) for at in range(0, len(runs), _FAN_IN)
        ]
    return _merged(runs, key)


def _read(segments: Iterable[Segment]) -> Iterator[bytes]:
    for segment in segments:
        with open(segment.path, "rb") as file:
            yield from read_range(file, segment.offset, segment.length)


def _lines(block: bytes) -> list[bytes]:
    return block.removesuffix(b"\n").split(b"\n")


def _in_order(lines: list[bytes], key: SortKey) -> Iterator[bytes]:
    lines.sort(key=key)
    for at in range(0, len(lines), _LINES_PER_WRITE):
        yield b"\n".join(lines[at : at + _LINES_PER_WRITE]) + b"\n"


def _spill(blocks: Iterable[bytes], directory: str) -> str:
    descriptor, path = tempfile.mkstemp(dir=directory, prefix="run-")
    with open(descriptor, "wb") as file:
        file.writelines(blocks)
    return path


def _merged(runs: list[str], key: SortKey) -> Iterator[bytes]:
    """Merges and deletes sorted runs. It moves blocks, not lines, so that list.sort does the comparing."""
    with ExitStack() as stack:
        sources = [map(_lines, line_blocks(stack.enter_context(open(run, "rb")))) for run in runs]
        for run in runs:
            os.remove(run)
        heads: list[list[bytes]] = [[] for _ in runs]
        while True:
            heads = [head or next(source, []) for head, source in zip(heads, sources)]
            ends = [(key(head[-1]) if key else head[-1], number) for number, head in enumerate(heads) if head]
            if not ends:
                return
            # Nothing unread sorts before `bound`. Ties in later runs must wait for the rest of this run's.
            bound, bounding_run = min(ends)
            ready: list[bytes] = []
            for number, head in enumerate(heads):
                cut = (bisect_right if number <= bounding_run else bisect_left)(head, bound, key=key)
                ready += head[:cut]
                del head[:cut]
            yield from _in_order(ready, key)
