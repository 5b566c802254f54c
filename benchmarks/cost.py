"""Balance by time, and the speed and accuracy of `mrskew plan`. It prints Markdown tables."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from .data import CACHE, key_value_file, zipf_keys
from .measure import MRSKEW, fingerprint, measure
from .parts import chosen
from .tables import header, row

JOBS = Path(__file__).parent / "jobs"
REDUCERS = 16


def texts_by_key(keys, skew):
    """400,000 texts, whose length depends on their key alone, from 20 to 2,000 bytes."""
    path = CACHE / f"texts-{keys}-{skew}.txt"
    if not path.exists():
        rng = np.random.default_rng(2)
        lengths = (20 * 100 ** rng.random(keys)).astype(int).tolist()
        words = " ".join(f"w{word}" for word in rng.integers(0, 500, 10**5))
        rows = zip(zipf_keys(400_000, keys, skew, 3).tolist(), rng.integers(0, 400_000, 400_000).tolist())
        path.write_text("".join(f"k{key}\t{words[at : at + lengths[key]]}\n" for key, at in rows))
    return path


def reported(job, source, *options, report):
    """The first step's report, and the output."""
    with tempfile.TemporaryDirectory() as directory:
        measure([*MRSKEW, JOBS / job, source, *options, "-o", f"{directory}/out", "--report", report])
        return json.loads(Path(report).read_text())["steps"][0], fingerprint(f"{directory}/out")


def time_balance(scratch):
    """No plan can beat the mean, nor the time of the dearest key."""
    ways = {
        "hashed": ["--strategy", "hash"],
        "by count": ["--balance-by", "records"],
        "by time (default)": [],
        "from the last run's loads": ["--plan", f"{scratch}/hashed.json"],
    }
    workloads = {
        "sizes vary, 200 keys": ("vocabulary.py", texts_by_key(200, 0.3)),
        "sizes vary, 20,000 keys": ("vocabulary.py", texts_by_key(20_000, 0.7)),
        "quadratic, 300 keys": (
            "near_pairs.py",
            key_value_file("pairs-300.txt", partial(zipf_keys, 250_000, 300, 0.4, 4)),
        ),
        "quadratic, 20,000 keys": (
            "near_pairs.py",
            key_value_file("pairs-20000.txt", partial(zipf_keys, 1_500_000, 20_000, 0.45, 5)),
        ),
    }
    header("The slowest reducer's CPU time over the best possible", "workload", *ways)
    for name, (job, source) in workloads.items():
        excess, outputs = {way: [] for way in ways}, set()
        for seed in range(3):
            for way, options in ways.items():
                options = [*options, "--reducers", REDUCERS, "--seed", seed, "--num-cores", 1]
                step, output = reported(job, source, *options, report=f"{scratch}/{way}.json")
                seconds = step["actual"]["seconds"]
                dearest = max((hot["time_share"] or 0 for hot in step["hot_keys"]), default=0)
                excess[way].append(max(seconds) / sum(seconds) / max(1 / REDUCERS, dearest) - 1)
                outputs.add(output)
        assert len(outputs) == 1
        row(
            name,
            *(
                f"{statistics.median(its):+.0%} ({min(its):+.0%} to {max(its):+.0%})"
                for its in excess.values()
            ),
        )


def diagnosis(source, reducers, *options):
    command = [MRSKEW[0], "plan", JOBS / "sum_by_key.py", source, "--reducers", reducers, "--json", *options]
    began = time.perf_counter()
    printed = subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout
    return json.loads(printed), time.perf_counter() - began


def planning(scratch):
    header("`mrskew plan`", "lines", "reducers", "100 MB", "10 GB", "ratio", "worst error: planned", "hashed")
    for line_bytes, records in [(13, 7_700_000), (100, 1_000_000)]:
        source = key_value_file(
            f"plan-{line_bytes}.txt", partial(zipf_keys, records, 10**6, 1.0, 6), line_bytes
        )
        large, content = Path(scratch, "large"), source.read_bytes()
        with open(large, "wb") as file:
            file.writelines(content for _ in range(10**10 // len(content)))
        os.sync()
        for reducers in (16, 64):
            small, big = (
                statistics.median(diagnosis(it, reducers)[1] for _ in range(3)) for it in (source, large)
            )
            foreseen, _ = diagnosis(source, reducers, "-o", f"{scratch}/plan")
            step, _ = reported(
                "sum_by_key.py", source, "--plan", f"{scratch}/plan", report=f"{scratch}/run.json"
            )
            errors = [
                max(
                    abs(guess / real - 1)
                    for guess, real in zip(foreseen[case]["records"], step[its]["records"])
                )
                for case, its in [("planned", "actual"), ("hashed", "hashed")]
            ]
            row(
                f"{line_bytes} bytes",
                reducers,
                f"{small:.2f} s",
                f"{big:.2f} s",
                f"{big / small:.2f}x",
                *(f"{error:.1%}" for error in errors),
            )


def main():
    for part in chosen({"time": time_balance, "plan": planning}, __doc__):
        with tempfile.TemporaryDirectory() as scratch:
            part(scratch)


if __name__ == "__main__":
    main()
