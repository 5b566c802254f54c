"""Measures what a reducer really receives."""

import heapq
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..planning.partition_map import slots_of
from .encoding import default_json_protocol
from .spec import REPORT_PREFIX, ReduceTask
from .wire import Block

HOT_KEYS = 10


@dataclass(frozen=True)
class ReducerReport:
    reducer: int
    records: int
    hashed: list[tuple[int, int]]  # (reducer, records): where hashing would have sent these records
    keys: dict[str, int]  # the records of the heaviest keys, and of the shares of split keys
    json_protocol: str  # what JSONProtocol meant where the reducer ran


def read_reports(side_dir: str) -> list[ReducerReport]:
    paths = sorted(Path(side_dir).glob(REPORT_PREFIX + "*"))
    return [ReducerReport(**json.loads(path.read_text())) for path in paths]


class LoadMeter:
    def __init__(self, task: ReduceTask, reducer: int) -> None:
        self.task, self.reducer = task, reducer
        self._hashed = [0] * task.reducers
        self._shares: dict[str, int] = {}
        self._heaviest = [(1, "")] * HOT_KEYS
        self._open = "", 0  # the last key so far, which may go on in the next block

    def measured(self, block: Block) -> Block:
        texts, sizes = block.texts, list(map(len, block.values))
        if self.task.is_hashed:
            self.add([(self.reducer, sum(sizes))])
        else:
            self.add(zip(slots_of(texts, self.task.reducers), sizes))
        if texts[0] == self._open[0]:
            sizes[0] += self._open[1]
        else:
            self._close(*self._open)
        self._open = texts[-1], sizes.pop()
        if max(sizes, default=0) > self._heaviest[0][0] or not self.task.split_keys.isdisjoint(texts):
            for text, size in zip(texts, sizes):
                if size > self._heaviest[0][0] or text in self.task.split_keys:
                    self._close(text, size)
        return block

    def add(self, records: Iterable[tuple[int, int]]) -> None:
        """Takes counts of records, each with the reducer that hashing would have sent them to."""
        hashed = self._hashed
        for reducer, count in records:
            hashed[reducer] += count

    def report(self) -> ReducerReport:
        self._close(*self._open)
        hashed = [(other, records) for other, records in enumerate(self._hashed) if records]
        keys = {key: records for records, key in self._heaviest if records > 1} | self._shares
        return ReducerReport(self.reducer, sum(self._hashed), hashed, keys, default_json_protocol())

    def _close(self, key: str, records: int) -> None:
        if key in self.task.split_keys and records:
            self._shares[key] = records
        elif records > self._heaviest[0][0]:
            heapq.heapreplace(self._heaviest, (records, key))
