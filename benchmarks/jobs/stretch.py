"""A job that is nearly all reducing: each value is stretched into a digest, and a key's digests are added."""

import time
from hashlib import pbkdf2_hmac

from mrskew import SkewJob

ITERATIONS = 3000


class Stretch(SkewJob):
    def mapper(self, _, line):
        key, number, _ = line.split("\t")
        yield key, number

    def reducer(self, key, numbers):
        began = time.process_time()
        digests = (pbkdf2_hmac("sha256", number.encode(), b"salt", ITERATIONS) for number in numbers)
        yield key, sum(int.from_bytes(digest[:4], "big") for digest in digests)
        self.increment_counter("stretch", "microseconds", round((time.process_time() - began) * 1e6))

    def merger(self, key, totals):
        yield key, sum(totals)


if __name__ == "__main__":
    Stretch.run()
