"""A reduce-side join of orders and customers, as one would write it by hand."""

from mrjob.compat import jobconf_from_env
from mrjob.job import MRJob
from mrjob.protocol import BytesProtocol, BytesValueProtocol


class Join(MRJob):
    INPUT_PROTOCOL = OUTPUT_PROTOCOL = BytesValueProtocol
    INTERNAL_PROTOCOL = BytesProtocol
    SORT_VALUES = True  # the customer comes first, so that orders need not be held

    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--how")

    def mapper_init(self):
        self.reads_orders = "orders" in jobconf_from_env("mapreduce.map.input.file")

    def mapper(self, _, line):
        if self.reads_orders:
            yield line.split(b",", 2)[1], b"o" + line
        else:
            customer, _, rest = line.partition(b",")
            yield customer, b"c" + rest

    def reducer(self, customer, rows):
        is_full, details, has_orders = self.options.how == "full", None, False
        for row in rows:
            if row[:1] == b"c":
                details = row[1:]
            elif details or is_full:
                has_orders = True
                yield None, b"%s,%s" % (row[1:], details or b",")
        if is_full and not has_orders:
            yield None, b",%s,,,%s" % (customer, details)


if __name__ == "__main__":
    Join.run()
