"""Measures reducer loads on Zipf data, in real runs, and prints them as Markdown tables.

python -m benchmarks.balance [zipf | gigabyte]...
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from .data import key_value_file, line_numbers, one_hot_key, zipf_keys
from .measure import measure
from .tables import row

JOB = Path(__file__).with_name("jobs") / "zipf_sum.py"
RECORDS, KEYS = 10_000_000, 1_000_000


def run(path, keys, reducers, whole_keys=False):
    """The summary's figures, once the output has been checked against the input."""
    with tempfile.TemporaryDirectory() as directory:
        options = ["--reducers", reducers, "-o", f"{directory}/out", *["--whole-keys"] * whole_keys]
        measured = measure([sys.executable, "-m", "mrskew", "run", JOB, path, *options])
        lines = [
            line.split("\t")
            for part in Path(directory).glob("out/*")
            for line in part.read_text().splitlines()
        ]
    expected = np.bincount(keys, weights=line_numbers(len(keys)))
    assert len(lines) == len(np.unique(keys))
    assert all(expected[int(key[2:-1])] == int(total) for key, total in lines)

    rows = re.findall(r"^  (?:this run|hashed) +[\d,]+ +([\d,]+) +\S+ +(\S+)$", measured.stderr, re.MULTILINE)
    bound = max(np.bincount(keys).max(), len(keys) / reducers)
    return {
        "fos": rows[0][1],
        "hashed": rows[1][1],
        "over": f"{int(rows[0][0].replace(',', '')) / bound - 1:.1%}",
        "read": re.search(r"reading (\S+%)", measured.stderr)[1],
        "mb": measured.peak_mb,
    }


def table(cases):
    print("| input | reducers | hashed FoS | split FoS | whole keys, over bound | input read | peak MB |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name, keys, line_bytes in cases:
        path = key_value_file(re.sub(r"\W+", "-", f"{name} {line_bytes}"), lambda keys=keys: keys, line_bytes)
        for reducers in (16, 64):
            split, whole = run(path, keys, reducers), run(path, keys, reducers, whole_keys=True)
            cells = [name, reducers, split["hashed"], split["fos"], whole["over"], split["read"]]
            row(*cells, f"{max(split['mb'], whole['mb']):.0f}")
        path.unlink()
    print()


def zipf_cases(skews, line_bytes):
    for skew in skews:
        keys = zipf_keys(RECORDS, KEYS, skew, seed=2)
        yield f"skew {skew}", keys, line_bytes
        yield f"skew {skew}, sorted", np.sort(keys), line_bytes


def main():
    wanted = sys.argv[1:] or ["zipf", "gigabyte"]
    if "zipf" in wanted:
        table(zipf_cases([0.1, 0.4, 0.7, 1.1, 1.5], line_bytes=0))
    if "gigabyte" in wanted:
        table(
            [*zipf_cases([0.7, 1.1], 100), ("one key has 90%", one_hot_key(RECORDS, KEYS, 0.9, seed=2), 100)]
        )


if __name__ == "__main__":
    main()
