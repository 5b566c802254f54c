"""The commands that join, sort and search, for mrskew and for each peer."""

import sys
from pathlib import Path

from .data import sized
from .measure import MRSKEW, OUTPUT

HERE = Path(__file__).parent
PEERS = ["stock mrjob", "PySpark RDDs", "Spark SQL", "DuckDB"]


def joins(megabytes):
    """A seventh of the input is customers, so the inner join is broadcast at 40 MB and not at 400."""
    sides = [sized("orders", megabytes * 6 // 7 or 1), sized("customers", megabytes // 7 or 1)]
    for how in ("inner", "full"):
        ours = ["join", "--left", sides[0], "--right", sides[1], "--on", "customer", "--how", how]
        yield f"{how} join", _commands(ours, "join", ["--how", how], how, sides)


def sorts(megabytes):
    for by, kind, ours, gnu in [
        ("line", "text", [], []),
        ("number", "zipf", ["--field", "2", "--numeric"], ["-t", "\t", "-k2,2n"]),
    ]:
        source = sized(kind, megabytes)
        commands = _commands(["sort", *ours, source], "sort", ours[2:], by, [source])
        script = 'mkdir "$0" && LC_ALL=C exec sort "$@" -o "$0/part-0"'
        yield f"sort by {by}", [*commands, ["sh", "-c", script, OUTPUT, *gnu, source]]


def searches(megabytes):
    source = sized("text", megabytes)
    for name, pattern in [("rare", r"[a-z]+ology"), ("common", r"\b(the|of|and)\b")]:
        options = ["--pattern", pattern]
        yield (
            f"{name} matches",
            _commands(["text-search", *options, source], "search", options, pattern, [source]),
        )


def _commands(ours, job, options, argument, sources):
    spark = [sys.executable, HERE / "peers/spark_bundled.py"]
    return [
        [*MRSKEW, *ours, "-o", OUTPUT],
        [sys.executable, HERE / f"jobs/{job}.py", "-r", "local", *options, *sources, "-o", OUTPUT],
        *([*spark, api, job, argument, *sources, OUTPUT] for api in ("rdd", "sql")),
        [sys.executable, HERE / "peers/duckdb_bundled.py", job, argument, *sources, OUTPUT],
    ]
