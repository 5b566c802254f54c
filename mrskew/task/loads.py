"""Measures what a reducer really receives."""

import heapq
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..planning.partition_map import slot_of
from .spec import REPORT_PREFIX

HOT_KEYS = 10


@dataclass(frozen=True)
class ReducerReport:
    reducer: int
    records: int
    hashed: list[tuple[int, int]]  # (reducer, records): where hashing would have sent these records
    keys: dict[str, int]  # the records of the heaviest keys, and of the shares of split keys


def read_reports(side_dir: str) -> list[ReducerReport]:
    paths = sorted(Path(side_dir).glob(REPORT_PREFIX + "*"))
    return [ReducerReport(**json.loads(path.read_text())) for path in paths]


class LoadMeter:
    def __init__(self, reducers: int, split_keys: frozenset[str]) -> None:
        self._split_keys = split_keys
        self._hashed = [0] * reducers
        self._shares: dict[str, int] = {}
        self._heaviest = [(0, "")] * HOT_KEYS
        self._key, self._records = "", 0

    def count(self, keys: list[str], sizes: Iterable[int]) -> None:
        """Takes the keys of some sorted lines, and how many values each line has."""
        current, records = self._key, self._records
        for key, size in zip(keys, sizes):
            if key == current:
                records += size
            else:
                self._close(current, records)
                current, records = key, size
        self._key, self._records = current, records

    def report(self, reducer: int) -> ReducerReport:
        self._close(self._key, self._records)
        hashed = [(other, records) for other, records in enumerate(self._hashed) if records]
        keys = {key: records for records, key in self._heaviest if records} | self._shares
        return ReducerReport(reducer, sum(self._hashed), hashed, keys)

    def _close(self, key: str, records: int) -> None:
        self._hashed[slot_of(key, len(self._hashed))] += records
        if key in self._split_keys and records:
            self._shares[key] = records
        elif records > self._heaviest[0][0]:
            heapq.heapreplace(self._heaviest, (records, key))
