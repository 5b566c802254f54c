"""The jobs in the manual run, and do what it says."""

import re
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
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    job = local.write("job.py", next(block for block in blocks if f"class {name}(" in block))
    assert local.run(job, local.write("in", text), "--reducers", 3).results == expected
