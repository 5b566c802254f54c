"""Joins, sorts and searches in DuckDB: duckdb_bundled.py JOB ARGUMENT INPUT... OUTPUT"""

import os
import sys

import duckdb

job, argument, *sources, output = sys.argv[1:]
os.mkdir(output)
part = f"{output}/part-0"
if job == "join":
    orders, customers = (duckdb.read_csv(source, header=True, all_varchar=True) for source in sources)
    duckdb.sql(f"from orders {argument} join customers using (customer)").write_csv(part)
    sys.exit()

lines = duckdb.read_csv(
    sources[0], header=False, sep="\x01", quotechar="", columns={"line": "text"}, auto_detect=False
)
if job == "sort":
    results = lines.order(
        "line nulls first" if argument == "line" else "split_part(line, '\t', 2)::int, line"
    )
else:
    matching = lines.filter(f"regexp_matches(line, '{argument}')")
    results = matching.select(f"to_json(regexp_extract(line, '{argument}')) || '\t' || to_json(line)")
results.write_csv(part, sep="\x01", quotechar="", header=False)
