"""The bundled sort's keys: one field of each line, as text or as a number."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass

from ..errors import TaskError
from ..task.failures import shown
from ..task.feed import Feed
from ..task.ordering import number_codes, text_codes
from .job import latin_lines

_WORD = re.compile(r"[^ \t]+")
_ALSO_BLANK_TO_PYTHON = b"\x0b\x0c\x1c\x1d\x1e\x1f\x85\xa0"


@dataclass(frozen=True)
class Field:
    number: int | None  # from 1. None: the number with which the line starts
    delimiter: str | None  # as Latin-1. None: tabs in a line that has any, and otherwise runs of spaces
    is_numeric: bool
    has_quotes: bool  # as in CSV; this needs a delimiter of one character

    def coded(self, block: bytes, feed: Feed) -> tuple[list[str], list[str]]:
        """An empty row has no field, and is left out."""
        lines = latin_lines(block)
        with suppress(IndexError, ValueError):
            if (fields := self._all_at_once(block, lines)) and "" not in fields:
                return self._codes(fields), lines
        blanks = " \t" + (self.delimiter or "")
        lines = [line for line in lines if line.strip(blanks)]
        with suppress(ValueError):
            return self._codes(list(map(self._of_line, lines))), lines
        lines = [line for line in lines if self._is_sound(line, feed)]
        return self._codes(list(map(self._of_line, lines))), lines

    def _codes(self, fields: list[str]) -> list[str]:
        return number_codes(fields) if self.is_numeric else text_codes(fields)

    def _all_at_once(self, block: bytes, lines: list[str]) -> list[str] | None:
        """The usual case, in which `str.split` is right for every line."""
        number, delimiter = self.number or 1, self.delimiter
        if self.has_quotes and b'"' in block:
            return None
        if not delimiter and self.number and b"\t" in block:
            if number == 1 and b" " in block and not all("\t" in line for line in lines):
                return None
            delimiter = "\t"  # a line with no tab has no later field, and so is an IndexError
        if not delimiter and len(block.translate(None, _ALSO_BLANK_TO_PYTHON)) < len(block):
            return None
        fields = [line.split(delimiter, number)[number - 1] for line in lines]
        return None if delimiter and any(map(str.isspace, fields)) else fields

    def _of_line(self, line: str) -> str:
        if self.has_quotes and '"' in line:
            assert self.delimiter
            try:
                fields = next(csv.reader([line], delimiter=self.delimiter, strict=True))
            except csv.Error as error:
                raise ValueError(
                    f"has a quoted line break or a stray quote ({error}). A sort takes one record from each "
                    "line; with --no-quotes, a quote is ordinary text"
                ) from None
        elif self.delimiter or (self.number and "\t" in line):
            fields = line.split(self.delimiter or "\t")
        else:
            fields = _WORD.findall(line)
        if len(fields) < (self.number or 1):
            raise ValueError(
                f"has no field {self.number}" + ("" if self.delimiter else "; is a --delimiter missing?")
            )
        return fields[(self.number or 1) - 1]

    def _is_sound(self, line: str, feed: Feed) -> bool:
        """Raises for a line that is not, unless it is only in a sample."""
        subject = f"the line {_shown(line)}"
        try:
            field = self._of_line(line)
            subject = f"{_shown(field)}, in {subject},"
            self._codes([field])
        except ValueError as error:
            if feed.origin.is_sample:
                return False
            hint = ". If it is in a header, that must be the file's first line, with --header" * str(
                error
            ).endswith("a number")
            raise TaskError(f"{feed.origin.name}: {subject} {error}{hint}") from None
        return True


def _shown(text: str) -> str:
    return shown(text.encode("latin-1").decode(errors="replace"))
