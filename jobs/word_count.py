"""Counts words, split on whitespace: mrskew run word-count INPUT..."""

from collections.abc import Iterator

from mrskew import SkewJob


class WordCount(SkewJob):
    def mapper(self, _: None, line: str) -> Iterator[tuple[str, int]]:
        for word in line.split():
            yield word, 1

    def reducer(self, word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
        yield word, sum(counts)

    # A sum of sums is the sum, so one method serves all three.
    combiner = merger = reducer


if __name__ == "__main__":
    WordCount.run()
