"""What a new task process starts from: a zip of mrskew and mrjob that Python can run, and an order."""

import os
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import mrjob

BUNDLE_NAME = "mrskew.zip"
_MAIN = """\
import pickle, sys

if sys.version_info < (3, 10):
    sys.exit("mrskew needs Python 3.10 or later in tasks, not %s; choose one with --python-bin" % sys.version)
with open(sys.argv[1], "rb") as file:
    carry_out, order = pickle.load(file)
carry_out(order, sys.argv[2:])
"""

Order = TypeVar("Order")


def bundle_in(directory: str) -> str:
    """The bundle's path. It is built on the first call."""
    path = os.path.join(directory, BUNDLE_NAME)
    if not os.path.exists(path):
        with zipfile.ZipFile(path, "w", strict_timestamps=False) as bundle:
            bundle.writestr("__main__.py", _MAIN)
            for package in (Path(__file__).parent, Path(mrjob.__file__).parent):
                for source in sorted(package.rglob("*.py")):
                    bundle.write(source, source.relative_to(package.parent))
    return path


def write_order(path: str, carry_out: Callable[[Order, list[str]], None], order: Order) -> None:
    """`python BUNDLE path ARGS...` will call `carry_out(order, ARGS)`."""
    with open(path, "wb") as file:
        pickle.dump((carry_out, order), file, protocol=4)
