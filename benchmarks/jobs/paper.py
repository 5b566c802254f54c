"""The SCID paper's Sort and Word Count. As in the paper, the sort orders each reducer's own keys."""

from mrjob.protocol import RawValueProtocol

from mrskew import SkewJob, SkewStep


class Paper(SkewJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--sort", action="store_true")

    def output_protocol(self):
        return RawValueProtocol() if self.options.sort else super().output_protocol()

    def steps(self):
        if self.options.sort:
            return [SkewStep(mapper=self.cut, reducer=self.rejoin, split="records")]
        return [SkewStep(mapper=self.words, reducer=self.add, merger=self.add)]

    def cut(self, _, line):
        yield line[:8], line[8:]

    def rejoin(self, key, rests):
        for rest in rests:
            yield None, key + rest

    def words(self, _, line):
        for word in line.split():
            yield word, 1

    def add(self, word, counts):
        yield word, sum(counts)


if __name__ == "__main__":
    Paper.run()
