"""Joins, sorts and searches on PySpark: spark_bundled.py rdd|sql JOB ARGUMENT INPUT... OUTPUT"""

import re
import sys

import ujson
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql
from spark_rdd import local_spark


def rdd_join(spark, how, orders, customers):
    orders = spark.textFile(orders).map(lambda line: (line.split(",", 2)[1], line))
    customers = spark.textFile(customers).map(lambda line: line.split(",", 1))
    pairs = orders.fullOuterJoin(customers) if how == "full" else orders.join(customers)
    return pairs.map(lambda pair: f"{pair[1][0] or f',{pair[0]},,'},{pair[1][1] or ','}")


def rdd_sort(spark, by, source):
    return spark.textFile(source).sortBy(
        str if by == "line" else lambda line: (int(line.split("\t")[1]), line)
    )


def rdd_search(spark, pattern, source):
    search = re.compile(pattern).search

    def matches(lines):
        return (f"{ujson.dumps(found[0])}\t{ujson.dumps(line)}" for line in lines if (found := search(line)))

    return spark.textFile(source).mapPartitions(matches)


def sql_join(session, how, *sources):
    """Headers are joined as rows, as in the other peers."""
    orders, customers = map(session.read.csv, sources)
    pairs = orders.toDF("o", "k", "c", "d").join(customers.toDF("k", "n", "t"), "k", how)
    return pairs.select(sql.concat_ws(",", *(sql.coalesce(name, sql.lit("")) for name in "okcdnt")))


def sql_sort(session, by, source):
    number = [sql.split_part("value", sql.lit("\t"), sql.lit(2)).cast("int")] if by == "number" else []
    return session.read.text(source).orderBy(*number, "value")


def sql_search(session, pattern, source):
    def as_json(column):
        return sql.to_json(sql.array(column)).substr(
            sql.lit(2), sql.length(sql.to_json(sql.array(column))) - 2
        )

    lines = session.read.text(source).where(sql.col("value").rlike(pattern))
    return lines.select(
        sql.concat_ws("\t", as_json(sql.regexp_extract("value", pattern, 0)), as_json("value"))
    )


if __name__ == "__main__":
    api, job, argument, *paths = sys.argv[1:]
    *sources, output = (f"file://{path}" for path in paths)
    with local_spark() as spark:
        if api == "rdd":
            globals()[f"rdd_{job}"](spark, argument, *sources).saveAsTextFile(output)
        else:
            session = SparkSession(spark)  # adaptive execution is on by default
            globals()[f"sql_{job}"](session, argument, *sources).write.text(output)
