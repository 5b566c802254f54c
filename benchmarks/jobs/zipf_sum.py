"""Sums the second field by the first, with no combiner, so that every record reaches a reducer."""

from mrskew import SkewJob, SkewStep


class ZipfSum(SkewJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--whole-keys", action="store_true")

    def mapper(self, _, line):
        key, number, _ = line.split("\t")
        yield key, int(number)

    def add(self, key, numbers):
        yield key, sum(numbers)

    def steps(self):
        return [
            SkewStep(
                mapper=self.mapper, reducer=self.add, merger=None if self.options.whole_keys else self.add
            )
        ]


if __name__ == "__main__":
    ZipfSum.run()
