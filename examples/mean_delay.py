"""The mean delay of each carrier, from lines of `carrier,delay`."""

from mrskew import SkewJob


class MeanDelay(SkewJob):
    def mapper(self, _, line):
        carrier, delay = line.split(",")
        yield carrier, int(delay)

    def reducer(self, carrier, delays):  # sees a whole key, or one share of a hot key
        total = count = 0
        for delay in delays:
            total, count = total + delay, count + 1
        yield carrier, (total, count)

    def merger(self, carrier, partials):  # having one lets hot keys be split
        totals, counts = zip(*partials)
        yield carrier, sum(totals) / sum(counts)


if __name__ == "__main__":
    MeanDelay.run()
