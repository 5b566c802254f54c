"""Feeds input lines to the user's mapper."""

import os
from collections.abc import Callable, Iterable, Iterator
from inspect import isgeneratorfunction
from itertools import chain, repeat, starmap
from operator import length_hint
from typing import Any

from mrjob.job import MRJob
from mrjob.protocol import TextValueProtocol

from .encoding import Read, protocol_class
from .failures import shown

Pairs = Iterable[tuple[Any, Any]]


class Feed:
    """The lines of some blocks, which can say at no cost per line which one is being worked on."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._lines: list[Any] = []
        self._unread: Iterator[Any] = iter(())

    def lines(self) -> Iterator[bytes]:
        return chain.from_iterable(self._batches(split_lines))

    def pairs(self, read: Read) -> Pairs:
        if protocol_class(read) is not TextValueProtocol:
            return map(read, self.lines())

        def decode(block: bytes) -> list[str]:
            if b"\r" not in block:
                try:
                    return block.decode().removesuffix("\n").split("\n")
                except UnicodeDecodeError:
                    pass
            return [read(line)[1] for line in split_lines(block)]

        return zip(repeat(None), chain.from_iterable(self._batches(decode)))

    @property
    def is_mid_block(self) -> bool:
        return bool(self._lines)

    def working_on(self) -> str | None:
        source = os.environ.get("mapreduce_map_input_file")  # noqa: SIM112 - Hadoop's spelling
        source = source and source.removeprefix("file://")
        if not self._lines:
            return source and f"input: {source}"
        line = self._lines[len(self._lines) - length_hint(self._unread) - 1]
        text = line if isinstance(line, str) else line.decode(errors="replace")
        return f"input: {shown(text)}" + (f" in {source}" if source else "")

    def _batches(self, split: Callable[[bytes], list[Any]]) -> Iterator[Iterator[Any]]:
        yield self._unread  # a second reader carries on where the first stopped
        for block in self._blocks:
            self._lines = split(block)
            self._unread = iter(self._lines)
            yield self._unread
        self._lines = []


def split_lines(block: bytes) -> list[bytes]:
    lines = block.removesuffix(b"\n").split(b"\n")
    return [line.rstrip(b"\r") for line in lines] if b"\r" in block else lines


def overrides(job: Any, method: str) -> bool:
    return getattr(type(job), method) is not getattr(MRJob, method)


def mapped(job: Any, step_num: int, pairs: Pairs) -> Pairs:
    """What `job.map_pairs` yields, without a Python frame between the mapper and the caller."""
    step = job.steps()[step_num]
    # Only a generator is safe here: a plain function's stray StopIteration would end the input unseen.
    if overrides(job, "map_pairs") or step["mapper_raw"] or not isgeneratorfunction(step["mapper"]):
        return job.map_pairs(pairs, step_num)
    body = chain.from_iterable(starmap(step["mapper"], pairs))
    return chain(yielded_by(step["mapper_init"]), body, yielded_by(step["mapper_final"]))


def yielded_by(hook: Callable[[], Pairs | None] | None) -> Iterator[tuple[Any, Any]]:
    """Calls an init or final method when its turn comes."""
    if hook:
        yield from hook() or ()
