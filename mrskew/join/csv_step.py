"""The bundled join's step: CSV in, CSV out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from operator import add
from typing import Any, BinaryIO

from ..common.files import InputFile
from ..errors import MrskewError
from ..planning.join_kinds import LEFT, SIDE_NAMES, SIDES
from ..task.feed import Feed
from . import csv_rows
from .brief import Batch, Brief, Source
from .csv_layout import Layout, layouts
from .matching import Output
from .step import Heads, JoinStep, lots


class CsvJoinStep(JoinStep):
    def __init__(self, options: Any) -> None:
        super().__init__(options)
        if not options.on:
            raise MrskewError("say which column to join on, with --on COLUMN")
        self._columns = options.on, options.right_on or options.on
        self._has_quotes = not options.no_quotes

    def layouts(self, side: int, files: list[InputFile], heads: Heads) -> list[Any]:
        found = layouts(files, heads(files), self._columns[side], self._has_quotes)
        if not any(found):
            subject = f"{files[0].path} is empty" if files else "it has no files"
            raise MrskewError(f"the {SIDE_NAMES[side]} side has no header: {subject}")
        return found

    def smallest_split(self, brief: Brief) -> int | None:
        known = [source.layout for source in brief.sources if source.layout]
        if any(layout.has_line_breaks for layout in known):
            return None
        # The first split must hold the header, which may be stored with a BOM and CRLFs.
        return 2 * max(layout.header_bytes for layout in known) + 4

    def may_have_cut_a_record(self, failure: str) -> bool:
        return failure.rstrip().endswith(f"({csv_rows.MAY_BE_CUT})")

    def key_name(self, text: str) -> str:
        return f'"{text}"'

    def batches(self, job: Any, source: Source, brief: Brief, feed: Feed) -> Iterator[Batch]:
        if source.layout:
            is_whole = brief.reads_whole_files or source in brief.broadcast
            yield from csv_rows.batches(feed, source.layout, source.side, is_whole)
        elif any(block.strip(b" \n,;\t|") for block in feed.blocks()):
            raise MrskewError(f"{feed.origin.name} starts with too many empty rows for a header to be found")

    def output(self, job: Any, brief: Brief, stdout: BinaryIO) -> Output:
        left, right = (next(source.layout for source in brief.on(side) if source.layout) for side in SIDES)
        added = [name for at, name in enumerate(right.names) if at != right.key and self.how.forms_pairs]
        return _CsvOutput(left, added, stdout)


@dataclass(frozen=True)
class _CsvOutput:
    left: Layout
    added_columns: list[str]
    stdout: BinaryIO

    def start(self) -> None:
        names = [*self.left.names, *self.added_columns]
        self._write(
            csv_rows.as_rows([[name.encode().decode("latin-1").replace("\n", "\r") for name in names]])
        )

    def pairs(self, lefts: Iterable[str], rights: Iterable[str]) -> None:
        self._write(map(add, lefts, rights))

    def lone(self, side: int, keys: list[str], rows: list[str]) -> None:
        if side == LEFT:
            return self.pairs(rows, repeat("," * len(self.added_columns)))
        before, after = "," * self.left.key, "," * (len(self.left.names) - self.left.key - 1)
        fields = csv_rows.as_rows(zip(keys))
        self.pairs((f"{before}{key and field}{after}" for key, field in zip(keys, fields)), rows)

    def _write(self, rows: Iterable[str]) -> None:
        for text in lots(rows):
            self.stdout.write(text.replace(b"\r", b"\n"))
