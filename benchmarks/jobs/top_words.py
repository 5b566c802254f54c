"""The 100 commonest words, in two steps."""

import heapq

from mrjob.job import MRJob
from mrjob.step import MRStep


class TopWords(MRJob):
    def mapper(self, _, line):
        for word in line.split():
            yield word, 1

    def combiner(self, word, counts):
        yield word, sum(counts)

    def total(self, word, counts):
        yield None, (sum(counts), word)

    def top(self, _, totals):
        for count, word in heapq.nlargest(100, totals):
            yield word, count

    def steps(self):
        return [
            MRStep(mapper=self.mapper, combiner=self.combiner, reducer=self.total),
            MRStep(reducer=self.top),
        ]


if __name__ == "__main__":
    TopWords.run()
