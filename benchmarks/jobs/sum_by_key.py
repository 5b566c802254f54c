"""Sums the second field by the first, with no combiner."""

from mrjob.job import MRJob


class SumByKey(MRJob):
    def mapper(self, _, line):
        key, number, _ = line.split("\t")
        yield key, int(number)

    def reducer(self, key, numbers):
        yield key, sum(numbers)


if __name__ == "__main__":
    SumByKey.run()
