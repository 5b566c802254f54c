"""Word count in DuckDB: duckdb_words.py INPUT OUTPUT"""

import os
import sys

import duckdb

source, output = sys.argv[1:]
os.mkdir(output)
lines = duckdb.read_csv(
    source, header=False, sep="\x01", quotechar="", columns={"line": "text"}, auto_detect=False
)
words = lines.select("unnest(string_split(line, ' ')) as word").filter("word <> ''")
words.aggregate("to_json(word), count(*)", "word").write_csv(
    f"{output}/part-0", sep="\t", quotechar="", header=False
)
