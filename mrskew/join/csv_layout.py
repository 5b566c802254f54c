"""Finds a CSV file's delimiter and header in its first lines."""

import csv
import io
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ..common.files import InputFile
from ..errors import MrskewError
from ..task.failures import shown

DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 50


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]  # of the side's columns, as its first file spells and orders them
    key: int  # among `names`
    order: tuple[int, ...]  # where this file has each of `names`
    delimiter: str
    has_quotes: bool
    is_spaced: bool = False  # typed with a space after each delimiter
    header_lines: int = 0  # the header's, and all above it
    header_bytes: int = 0
    has_line_breaks: bool = False  # within a field, in the file's first lines

    def reader(self, lines: Iterable[str]) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=self.is_spaced, strict=True
        )


def layouts(
    files: list[InputFile], heads: Iterable[bytes], column: str, has_quotes: bool
) -> list[Layout | None]:
    """For the files of one side. One that is empty has none."""
    found: list[Layout | None] = []
    first: tuple[InputFile, Layout] | None = None
    first_parts: dict[str, Layout] = {}
    for file, head in zip(files, heads):
        text = _text(file, head)
        layout = _with_header(text, column, has_quotes, file)
        folder, name = posixpath.split(file.path)
        # A join's own output has a header in its first part alone.
        above = first_parts.get(folder) if name.startswith("part-") else None
        if above and not (layout and sorted(_plain(layout.names)) == sorted(_plain(above.names))):
            found.append(replace(above, header_lines=0, header_bytes=0))
            continue
        if layout:
            first = first or (file, layout)
            layout = _like_first(layout, file, *first)
            if name.startswith("part-"):
                first_parts.setdefault(folder, layout)
        elif text.strip(f" \n{DELIMITERS}"):
            raise MrskewError(f"{file.path} has no column {column!r}; it starts with {shown(_start(text))}")
        found.append(layout)
    return found


def _text(file: InputFile, head: bytes) -> str:
    try:
        text = head.decode()
    except UnicodeDecodeError as error:
        raise MrskewError(not_utf8(file.path, error)) from None
    if "\0" in text.partition("\n")[0]:
        raise MrskewError(
            f"{file.path} is not UTF-8 text: it starts with {shown(head[:12])}; save it as CSV in UTF-8"
        )
    return text


def not_utf8(path: str, error: UnicodeDecodeError) -> str:
    nearby = error.object[max(0, error.start - 30) : error.end + 30]
    return f"{path} is not UTF-8 text, at {shown(nearby)}; save it as CSV in UTF-8"


def _start(text: str) -> str:
    return "\n".join(islice(filter(str.strip, text.split("\n")), 2))


def _with_header(text: str, column: str, has_quotes: bool, file: InputFile) -> Layout | None:
    """The header is the first row that names `column`, under the delimiter that gives it most columns."""
    candidates = [
        layout
        for delimiter in DELIMITERS
        for layout in _headers(text, column, Layout((), 0, (), delimiter, has_quotes))
    ]
    best = max(candidates, key=lambda layout: len(layout.names), default=None)
    if best and _plain(best.names).count(_plain([column])[0]) > 1 and best.names.count(column) != 1:
        raise MrskewError(f"{file.path} has more than one column {column!r}")
    return best


def _headers(text: str, column: str, dialect: Layout) -> Iterator[Layout]:
    """Yields one, or none."""
    [wanted] = _plain([column])
    lines = io.StringIO(text, newline="\n").readlines()
    # Spaces must not hide a quote here, whatever they turn out to mean in the rows below.
    reader = replace(dialect, is_spaced=True).reader(lines)
    rows = (row for row in reader if "".join(row).strip())
    widest_title = 0
    with suppress(csv.Error):
        for row in islice(rows, _ROWS_ABOVE_HEADER):
            names = [name.strip() for name in row]
            if wanted in _plain(names):
                # Above a header there may be titles, which are narrower. Rows as wide are data.
                if widest_title < len(names):
                    key = names.index(column) if column in names else _plain(names).index(wanted)
                    yield _described(replace(dialect, key=key), names, lines, reader.line_num)
                return
            widest_title = max(widest_title, sum(map(bool, names)))


def _described(layout: Layout, names: list[str], lines: list[str], header_lines: int) -> Layout:
    """Adds what the rows below the header show."""
    header, below = lines[header_lines - 1], lines[header_lines:]
    mark = re.escape(layout.delimiter)
    unquoted = re.sub('"[^"]*"', '""', header + next(filter(str.strip, below), ""))
    is_spaced = f"{layout.delimiter} " in header and not re.search(f'{mark}[^ "\n{mark}]', unquoted)
    layout = replace(layout, is_spaced=is_spaced)
    reader = layout.reader(below)
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(reader)
    # Some programs end every line with a delimiter.
    while not names[-1] and not any(any(row[len(names) - 1 :]) for row in rows):
        names = names[:-1]
    return replace(
        layout,
        names=tuple(names),
        order=tuple(range(len(names))),
        header_lines=header_lines,
        header_bytes=len("".join(lines[:header_lines]).encode()),
        has_line_breaks=reader.line_num > len(rows),
    )


def _like_first(layout: Layout, file: InputFile, first_file: InputFile, first: Layout) -> Layout:
    own, wanted = _plain(layout.names), _plain(first.names)
    if own != wanted:
        if sorted(own) != sorted(wanted) or len(set(own)) < len(own):
            raise MrskewError(
                f"{file.path} has the columns {shown(layout.names)}, "
                f"but {first_file.path} has {shown(first.names)}"
            )
        layout = replace(layout, order=tuple(map(own.index, wanted)))
    return replace(layout, names=first.names, key=first.key)


def _plain(names: Iterable[str]) -> list[str]:
    return [re.sub(r"[\s_]+", " ", name).strip().casefold() for name in names]
