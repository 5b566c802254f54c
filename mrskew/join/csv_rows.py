"""Reads CSV into keys and rows. A row is CSV again, with commas, ready to be written beside its partner.

A left row is the whole record. A right row lacks the key, and starts with a comma. Within a row, a carriage
return stands for a quoted line break.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from operator import itemgetter

from ..errors import TaskError
from ..planning.join_kinds import LEFT
from ..task.failures import shown
from ..task.feed import Feed
from .brief import Batch
from .csv_layout import Layout, not_utf8

MAX_RECORD_BYTES = 16 << 20  # where it has quotes
# A task that starts or stops within a file cannot tell a fault from a record that the split has cut.
MAY_BE_CUT = "a record may be cut by the edge of a split"
_UNCLOSED = "unexpected end of data"  # the csv module's words
_QUOTE_ADVICE = "If quotes are ordinary text in this file, pass --no-quotes"


class _Fault(Exception):
    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem  # the line is counted from the block's start


def batches(feed: Feed, layout: Layout, side: int, is_whole_file: bool) -> Iterator[Batch]:
    origin = feed.origin
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    lines_before = to_skip = layout.header_lines if origin.starts_file else 0
    is_sure_of_start = origin.starts_file or not layout.has_quotes
    unfinished, wait_for = b"", 0
    try:
        for block in feed.blocks():
            if to_skip:
                *skipped, block = block.split(b"\n", to_skip)
                to_skip -= len(skipped)
            _check_utf8(block, feed)
            unfinished += block
            if len(unfinished) <= wait_for:  # or a long record would be parsed again with every block
                continue
            batch, lines, unfinished = _parsed(unfinished, layout, side, origin.is_sample)
            yield batch
            lines_before += lines
            wait_for, is_sure_of_start = min(2 * len(unfinished), MAX_RECORD_BYTES), True
            if len(unfinished) > MAX_RECORD_BYTES:
                raise _Fault(0, f"a quote is not closed within {MAX_RECORD_BYTES >> 20} MB. {_QUOTE_ADVICE}")
        if unfinished:
            batch, lines, unfinished = _parsed(unfinished, layout, side, origin.is_sample)
            yield batch
        if unfinished:
            is_sure_of_start = is_whole_file
            raise _Fault(
                lines, f"a quote is never closed, in {_shown(unfinished.decode('latin-1'))}. {_QUOTE_ADVICE}"
            )
    except _Fault as fault:
        where = f"{origin.name}, line {lines_before + fault.line + 1}" if origin.starts_file else origin.name
        doubt = "" if is_sure_of_start or is_whole_file else f" ({MAY_BE_CUT})"
        raise TaskError(f"{where}: {fault.problem}{doubt}") from None


def as_rows(records: Iterable[Iterable[str]]) -> list[str]:
    text = io.StringIO(newline="")
    csv.writer(text).writerows(records)
    return text.getvalue().split("\r\n")[:-1]


def _check_utf8(block: bytes, feed: Feed) -> None:
    try:
        block.isascii() or block.decode()
    except UnicodeDecodeError as error:
        raise TaskError(not_utf8(feed.origin.name, error)) from None


def _parsed(block: bytes, layout: Layout, side: int, is_sample: bool) -> tuple[Batch, int, bytes]:
    """The whole records, the lines that they take, and the text of a record that is left unfinished."""
    if batch := _unquoted(block, layout, side):
        return batch, len(batch[0]), b""
    text = block.decode("latin-1").replace("\n", "\r")
    if is_sample:
        records = [record for record in _lenient(text, layout) if len(record) >= len(layout.names)]
        return _batch(records, layout, side), 0, b""
    records, reader, problem = [], layout.reader(io.StringIO(text, newline="")), ""
    try:
        records.extend(reader)
    except csv.Error as error:
        problem = str(error)
    batch = _batch(_checked(records, layout), layout, side)
    if not problem:
        return batch, reader.line_num, b""
    lines = _lines_of(records)
    rest = block.split(b"\n", lines)[-1]
    if problem != _UNCLOSED:
        raise _Fault(lines, f"{problem}, in {_shown(rest.decode('latin-1'))}. {_QUOTE_ADVICE}")
    return batch, lines, rest


def _unquoted(block: bytes, layout: Layout, side: int) -> Batch | None:
    """The usual case, for which no parser is needed: no quotes, and every row as wide as the header."""
    delimiter, width, key = layout.delimiter.encode(), len(layout.names), layout.key
    if b'"' in block or layout.is_spaced or layout.order != tuple(range(width)) or width == 1:
        return None
    marks = block.translate(None, bytes(set(range(256)) - {*delimiter, *b",\n"}))
    if marks != (delimiter * (width - 1) + b"\n") * (len(marks) // width) or not block.endswith(b"\n"):
        return None
    text = block[:-1].replace(delimiter, b",").decode("latin-1")
    if side == LEFT or key == 0:
        rows = text.split("\n")
        keys = (
            [row.split(",", key + 1)[key] for row in rows] if key else [row.partition(",")[0] for row in rows]
        )
        if side != LEFT:
            rows = list(map(str.removeprefix, rows, keys))
    else:
        fields = text.replace("\n", ",").split(",")
        columns = [fields[column::width] for column in range(width)]
        keys = columns.pop(key)
        rows = list(map(",".join, zip([""] * len(keys), *columns)))
    has_empty_rows = "" in keys and "," * (width - 1) in rows
    return None if has_empty_rows else (keys, rows)


def _lenient(text: str, layout: Layout) -> Iterator[list[str]]:
    """A sample's lines come from anywhere, so each is read by itself."""
    for line in text.split("\r"):
        try:
            yield from layout.reader([line])
        except csv.Error:
            continue


def _checked(records: list[list[str]], layout: Layout) -> list[list[str]]:
    width = len(layout.names)
    if set(map(len, records)) == {width} and all(map(any, records)):
        return records
    kept = []
    for number, record in enumerate(records):
        if any(record) and (len(record) == width or "".join(record).strip(" \t")):
            if len(record) < width or any(record[width:]):
                text = layout.delimiter.join(record)
                problem = f"the header has {width} columns, but this row has {len(record)}: {_shown(text)}"
                raise _Fault(_lines_of(records[:number]), problem)
            kept.append(record)
    return kept


def _batch(records: list[list[str]], layout: Layout, side: int) -> Batch:
    columns: list[list[str]] = [list(map(itemgetter(at), records)) for at in layout.order]
    keys = columns[layout.key]
    if side != LEFT:
        del columns[layout.key]
        if not columns:
            return keys, [""] * len(keys)
        columns.insert(0, [""] * len(keys))
    return keys, as_rows(zip(*columns))


def _lines_of(records: list[list[str]]) -> int:
    return len(records) + sum("".join(record).count("\r") for record in records)


def _shown(text: str) -> str:
    return shown(text[:1000].replace("\r", "\n").encode("latin-1").decode(errors="replace"), 120)
