"""Sorts lines, in total order across the parts: mrskew run sort [--field N] [--numeric] INPUT..."""

import os
from typing import Any

from mrskew import SkewJob
from mrskew.launcher.settings import checked
from mrskew.sort.fields import Field
from mrskew.sort.job import LineSortStep


class Sort(SkewJob):
    """Prints the input lines unchanged, in byte order or by a field. Lines that tie are in byte order."""

    def configure_args(self) -> None:
        super().configure_args()
        add = self.add_passthru_arg
        position = checked(int, lambda number: 1 <= number < 10**6, "a field's number, counting from 1")
        add("--field", type=position, metavar="N", help="sort by this field, counting from 1")
        add(
            "--delimiter",
            type=checked(str, bool, "at least one character"),
            metavar="D",
            help="between fields (default: tabs in a line that has any, and otherwise runs of spaces)",
        )
        add("--numeric", action="store_true", help="sort by value; with no --field, by the first")
        add("--reverse", action="store_true", help="the greatest first")
        add("--header", action="store_true", help="each file's first line is a header; print one, first")
        add("--no-quotes", action="store_true", help="with --delimiter, take quotes as ordinary text")

    def steps(self) -> list[Any]:
        options = self.options
        delimiter = options.delimiter and os.fsencode(options.delimiter).decode("latin-1").replace(
            "\\t", "\t"
        )
        has_quotes = bool(delimiter) and len(delimiter) == 1 and delimiter != '"' and not options.no_quotes
        field = Field(options.field, delimiter, options.numeric, has_quotes)
        coder = field.coded if options.field or options.numeric else None
        self.COMBINE_FILES = not (coder or options.header)  # a faulty field's file is to be named
        return [LineSortStep(coder, options.reverse, options.header)]


if __name__ == "__main__":
    Sort.run()
