"""python -m tests.campaign local|hadoop COUNT [--first SEED]"""

import argparse
import shutil
import sys
import tempfile
import traceback
import uuid
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from .. import cluster
from ..support import Site
from .trial import run_trial


def attempt(runner, environment, seed):
    """A case that fails keeps its directory."""
    directory = Path(tempfile.mkdtemp(prefix=f"campaign-{seed}-"))
    try:
        outcome = run_trial(
            Site(runner, directory, environment, environment and f"/tests/{uuid.uuid4().hex}"), seed
        )
    except Exception:
        print(f"Seed {seed} failed, in {directory}:\n{traceback.format_exc()}", flush=True)
        return None
    shutil.rmtree(directory)
    return outcome


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.campaign")
    parser.add_argument("runner", choices=["local", "hadoop"])
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="each case has the next seed")
    options = parser.parse_args()
    is_local, seeds = options.runner == "local", range(options.first, options.first + options.count)
    # On the cluster, cases take turns, since a fault may strike any task there.
    with (
        nullcontext() if is_local else cluster.started() as environment,
        ProcessPoolExecutor(None if is_local else 1) as pool,
    ):
        passed = list(filter(None, pool.map(partial(attempt, options.runner, environment), seeds)))
    struck = Counter(fault for _, fault, has_struck in passed if has_struck)
    for fault, count in Counter(fault for _, fault, _ in passed).items():
        print(f"{fault}: {count} passed, of which it struck {struck[fault]}")
    print("Jobs:", dict(Counter(job for job, _, _ in passed)))
    print(f"{len(passed)} of {len(seeds)} passed.")
    sys.exit(len(passed) < len(seeds))


if __name__ == "__main__":
    main()
