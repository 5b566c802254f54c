"""Prints two million made-up lines of `carrier,delay`. One carrier has about half of them."""

import random
import sys

rng = random.Random(0)
carriers = [letter * 2 for letter in "ABCDEFGHIJKL"]
for carrier in rng.choices(carriers, [rank**-1.6 for rank in range(1, len(carriers) + 1)], k=2_000_000):
    sys.stdout.write(f"{carrier},{int(rng.expovariate(1 / (5 + ord(carrier[0]) % 9)))}\n")
