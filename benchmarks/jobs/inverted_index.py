"""The documents that each word occurs in. A line is a number, a tab and the text."""

from mrjob.job import MRJob


class InvertedIndex(MRJob):
    def mapper(self, _, line):
        number, text = line.split("\t")
        document = int(number)
        for word in set(text.split()):
            yield word, document

    def reducer(self, word, documents):
        yield word, sorted(documents)


if __name__ == "__main__":
    InvertedIndex.run()
