"""Tuple keys and dict values: units and revenue for each region and product."""

from mrjob.job import MRJob


class Sales(MRJob):
    def mapper(self, _, line):
        region, product, units, cents, _ = line.split(",")
        yield (region, product), {"units": int(units), "cents": int(cents)}

    def reducer(self, key, sales):
        units = cents = 0
        for sale in sales:
            units += sale["units"]
            cents += sale["units"] * sale["cents"]
        yield key, {"units": units, "cents": cents}


if __name__ == "__main__":
    Sales.run()
