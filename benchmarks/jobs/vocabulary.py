"""Counts the distinct words in each key's texts. Its time follows their bytes."""

import re

from mrjob.job import MRJob


class Vocabulary(MRJob):
    def mapper(self, _, line):
        key, text = line.split("\t")
        yield key, text

    def reducer(self, key, texts):
        words = set()
        for text in texts:
            words.update(re.findall(r"\w+", text.lower()))
        yield key, len(words)


if __name__ == "__main__":
    Vocabulary.run()
