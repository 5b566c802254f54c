"""Counts the pairs of a key's numbers that are close together. Its time is quadratic."""

from mrjob.job import MRJob


class NearPairs(MRJob):
    def mapper(self, _, line):
        key, number, _ = line.split("\t")
        yield key, int(number)

    def reducer(self, key, values):
        numbers = list(values)
        yield key, sum(abs(a - b) < 10 for a in numbers for b in numbers)


if __name__ == "__main__":
    NearPairs.run()
