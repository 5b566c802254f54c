"""Counts words, split on whitespace: mrskew run word-count INPUT..."""

from collections.abc import Iterator
from typing import Any

from mrskew import SkewJob


class WordCount(SkewJob):
    AGGREGATE = "count"
    COMBINE_FILES = True

    def batch_mapper(self, lines: Any) -> tuple[Any, None]:
        import pyarrow.compute as pc

        words = pc.utf8_split_whitespace(lines).flatten()
        return words.filter(pc.not_equal(words, "")), None

    def mapper(self, _: None, line: str) -> Iterator[tuple[str, int]]:
        """For nodes whose Python cannot load pyarrow."""
        for word in line.split():
            yield word, 1


if __name__ == "__main__":
    WordCount.run()
