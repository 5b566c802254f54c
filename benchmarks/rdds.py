"""The RDD API against Spark's own operations, in one warm context. It prints a Markdown table."""

import json
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from mrskew import spark as balanced

from .data import key_value_file, one_hot_key
from .peers.spark_rdd import local_spark
from .tables import header, row

PARTITIONS, RECORDS, KEYS = 16, 4_000_000, 200_000


def light(values):
    return sum(map(hash, values))


def heavy(values):
    """As when each record is written out as JSON."""
    return sum(len(json.dumps(value)) for value in values)


# Ours, and then Spark's. Each takes the work to do on its results, the large side and the small.
OPERATIONS = {
    "groupByKey": (
        lambda work, rdd, _: balanced.group_by_key(rdd, PARTITIONS, work, sum).map(hash),
        lambda work, rdd, _: rdd.groupByKey(PARTITIONS).mapValues(work).map(hash),
    ),
    "join": (
        lambda work, rdd, small: worked(work, balanced.join(rdd, small, partitions=PARTITIONS)),
        lambda work, rdd, small: worked(work, rdd.join(small, PARTITIONS)),
    ),
    "sortByKey": (
        lambda work, rdd, _: worked(work, balanced.sort_by_key(rdd, partitions=PARTITIONS)),
        lambda work, rdd, _: worked(work, rdd.sortByKey(numPartitions=PARTITIONS)),
    ),
}


def worked(work, rdd):
    return rdd.mapPartitions(lambda pairs: [work(pairs)])


def parsed(line):
    key, number, _ = line.split("\t")
    return key, int(number)


def timed(spark, name, operation, *arguments):
    spark.setJobGroup(name, name)
    began = time.perf_counter()
    result = operation(*arguments).sum()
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
    inputs = {"half on one key, JSON": (0.5, heavy), "half on one key": (0.5, light), "unskewed": (0, light)}
    whole = {}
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
                    timed(spark, "warming up", operation, light, small, small)
            for data, (share, work) in inputs.items():
                path = key_value_file(f"rdd-{share}.txt", partial(one_hot_key, RECORDS, KEYS, share, 8))
                large = spark.textFile(f"file://{path}", PARTITIONS).map(parsed)
                for name, pair in OPERATIONS.items():
                    results = set()
                    for side, operation in enumerate(pair):
                        run = data, name, side
                        whole[run], result = timed(spark, str(run), operation, work, large, small)
                        results.add(result)
                    assert len(results) == 1, f"the results of {name} differ"
        slowest = slowest_tasks(next(Path(logs).glob("local-*")))
    header("RDDs", "input", "operation", "slowest task", "Spark's", "ratio", "whole job", "Spark's", "ratio")
    for data in inputs:
        for name in OPERATIONS:
            tasks = [slowest[str((data, name, side))] for side in (0, 1)]
            jobs = [whole[data, name, side] for side in (0, 1)]
            row(
                data,
                name,
                *(cell for a, b in (tasks, jobs) for cell in (f"{a:.2f} s", f"{b:.2f} s", f"{b / a:.2f}x")),
            )


if __name__ == "__main__":
    main()
