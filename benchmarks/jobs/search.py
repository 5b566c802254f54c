"""A search, as one would write it by hand: with no reducer, and so with no shuffle and no balance."""

import re

from mrjob.job import MRJob


class Search(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--pattern")

    def mapper_init(self):
        self.search = re.compile(self.options.pattern).search

    def mapper(self, _, line):
        if found := self.search(line):
            yield found[0], line


if __name__ == "__main__":
    Search.run()
