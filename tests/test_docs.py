"""The jobs in the manual run, and do what it says."""

import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FLIGHTS = "AA,1\nAA,2\nBB,5\n" * 50


@pytest.mark.parametrize(
    "page, name, text, expected",
    [
        ("README.md", "MeanDelay", FLIGHTS, {"AA": 1.5, "BB": 5}),
        ("docs/arrow.md", "MeanDelay", FLIGHTS, {"AA": 1.5, "BB": 5}),
        ("docs/jobs.md", "DistinctVisitors", "".join(f"home v{n % 70}\n" for n in range(500)), {"home": 70}),
        ("docs/jobs.md", "CommonestWord", "a b a\n" * 50, {"a": 100}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_example(local, page, name, text, expected):
    assert local.run(example(local, page, name), local.write("in", text), "--reducers", 3).results == expected


def test_join_example(local):
    sides = "--left", local.write("l", "1 5\n1 6\n2 7\n"), "--right", local.write("r", "1 Ely\n")
    run = local.run(example(local, "docs/joins.md", "SpendingByTown"), *sides)
    assert run.results == {"Ely": 11, "unknown": 7}


@pytest.mark.parametrize(
    "name, expected", [("LongestFirst", b"b b\na\n"), ("RankedWords", b'"b"\t2\n"a"\t1\n')]
)
def test_sort_example(local, name, expected):
    assert (
        local.run(example(local, "docs/sorting.md", name), "--reducers", 2, stdin=b"a\nb b\n").stdout
        == expected
    )


def example(site, page, name):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return site.write("job.py", next(block for block in blocks if f"class {name}(" in block))


def test_split_check_example(local):
    job = example(local, "docs/jobs.md", "DistinctVisitors").read_text().partition("if __name__")[0]
    test = re.search(r"from mrskew.testing.*?(?=```)", (ROOT / "docs/jobs.md").read_text(), re.DOTALL)[0]
    local.write("test_job.py", job + test)
    assert b"1 passed" in local.call([sys.executable, "-m", "pytest", "-q", "test_job.py"]).stdout
