"""A sort, as one would write it by hand. Stock mrjob's local runner keeps its parts in order."""

from mrjob.job import MRJob
from mrjob.protocol import BytesProtocol, BytesValueProtocol


class Sort(MRJob):
    INPUT_PROTOCOL = OUTPUT_PROTOCOL = BytesValueProtocol
    INTERNAL_PROTOCOL = BytesProtocol
    SORT_VALUES = True

    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--numeric", action="store_true")

    def mapper(self, _, line):
        yield (line.split(b"\t", 2)[1].zfill(10), line) if self.options.numeric else (line, b"")

    def reducer(self, key, lines):
        for line in lines:
            yield None, line or key


if __name__ == "__main__":
    Sort.run()
