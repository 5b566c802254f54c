"""The workloads on PySpark RDDs: spark_rdd.py JOB INPUT OUTPUT

Each uses Spark's best ordinary operator, so it combines on the map side even where the mrjob job does not.
"""

import os
import sys
from operator import add

import ujson
from pyspark import SparkConf, SparkContext


def word_count(lines):
    return lines.flatMap(lambda line: [(word, 1) for word in line.split()]).reduceByKey(add)


def sum_by_key(lines):
    def parse(line):
        key, number, _ = line.split("\t")
        return key, int(number)

    return lines.map(parse).reduceByKey(add)


def inverted_index(lines):
    def postings(line):
        number, text = line.split("\t")
        document = int(number)
        return [(word, document) for word in set(text.split())]

    return lines.flatMap(postings).groupByKey().mapValues(sorted)


def top_words(lines):
    return lines.context.parallelize(word_count(lines).top(100, key=lambda pair: pair[::-1]), 1)


def sales(lines):
    def parse(line):
        region, product, units, cents, _ = line.split(",")
        return (region, product), {"units": int(units), "cents": int(units) * int(cents)}

    return lines.map(parse).reduceByKey(
        lambda a, b: {"units": a["units"] + b["units"], "cents": a["cents"] + b["cents"]}
    )


def local_spark(more_settings=None):
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
    }
    return SparkContext("local[*]", conf=SparkConf().setAll((settings | (more_settings or {})).items()))


if __name__ == "__main__":
    job, source, output = sys.argv[1:]
    with local_spark() as spark:
        results = globals()[job](spark.textFile(f"file://{source}"))
        results.map(lambda pair: f"{ujson.dumps(pair[0])}\t{ujson.dumps(pair[1])}").saveAsTextFile(
            f"file://{output}"
        )
