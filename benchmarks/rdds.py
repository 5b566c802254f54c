"""The RDD API against Spark's own operations, in one warm context. It prints a Markdown table."""

import json
import statistics
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from mrskew import spark as balanced

from .data import key_value_file, one_hot_key
from .peers.spark_rdd import local_spark
from .tables import header, row

PARTITIONS, RECORDS, KEYS = 16, 6_000_000, 200_000


def summed(values):
    return sum(value * value for value in values)


# Ours, and then Spark's. Each takes the large side and the small.
OPERATIONS = {
    "groupByKey": (
        lambda rdd, _: balanced.group_by_key(rdd, PARTITIONS, summed, sum),
        lambda rdd, _: rdd.groupByKey(PARTITIONS).mapValues(summed),
    ),
    "join": (partial(balanced.join, partitions=PARTITIONS), lambda rdd, small: rdd.join(small, PARTITIONS)),
    "sortByKey": (
        lambda rdd, _: balanced.sort_by_key(rdd, partitions=PARTITIONS),
        lambda rdd, _: rdd.sortByKey(numPartitions=PARTITIONS),
    ),
}


def parsed(line):
    key, number, _ = line.split("\t")
    return key, int(number)


def timed(spark, name, operation, *rdds):
    spark.setJobGroup(name, name)
    began = time.perf_counter()
    result = operation(*rdds).mapPartitions(lambda pairs: [sum(map(hash, pairs))]).sum()
    return time.perf_counter() - began, result


def slowest_tasks(log):
    """By job group, from Spark's own log of events: the longest task of any stage."""
    groups, slowest = {}, defaultdict(float)
    for event in map(json.loads, log.read_text().splitlines()):
        if event["Event"] == "SparkListenerStageSubmitted":
            groups[event["Stage Info"]["Stage ID"]] = event["Properties"].get("spark.jobGroup.id")
        elif event["Event"] == "SparkListenerTaskEnd":
            group = groups[event["Stage ID"]]
            slowest[group] = max(slowest[group], event["Task Metrics"]["Executor Run Time"] / 1000)
    return slowest


def main():
    inputs = {"half on one key": 0.5, "unskewed": 0}
    whole, rounds = defaultdict(list), range(3)
    with tempfile.TemporaryDirectory() as logs:
        logging = {
            "enabled": "true",
            "dir": f"file://{logs}",
            "compress": "false",
            "rolling.enabled": "false",
        }
        with local_spark({f"spark.eventLog.{name}": value for name, value in logging.items()}) as spark:
            small = spark.range(KEYS, numSlices=2).map(lambda key: (f"k{key}", key))
            for pair in OPERATIONS.values():
                for operation in pair:
                    timed(spark, "warming up", operation, small, small)
            for data, share in inputs.items():
                path = key_value_file(f"rdd-{share}.txt", partial(one_hot_key, RECORDS, KEYS, share, 8))
                large = spark.textFile(f"file://{path}", PARTITIONS).map(parsed)
                for name, pair in OPERATIONS.items():
                    results = set()
                    for turn in rounds:
                        for side, operation in enumerate(pair):
                            seconds, result = timed(
                                spark, str((data, name, side, turn)), operation, large, small
                            )
                            whole[data, name, side].append(seconds)
                            results.add(result)
                    assert len(results) == 1, f"the results of {name} differ"
        slowest = slowest_tasks(next(Path(logs).glob("local-*")))
    header("RDDs", "input", "operation", "slowest task", "Spark's", "ratio", "whole job", "Spark's", "ratio")
    for data in inputs:
        for name in OPERATIONS:
            tasks = [
                statistics.median(slowest[str((data, name, side, turn))] for turn in rounds)
                for side in (0, 1)
            ]
            jobs = [statistics.median(whole[data, name, side]) for side in (0, 1)]
            row(
                data,
                name,
                *(cell for a, b in (tasks, jobs) for cell in (f"{a:.2f} s", f"{b:.2f} s", f"{b / a:.2f}x")),
            )


if __name__ == "__main__":
    main()
