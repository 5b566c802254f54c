"""Generated inputs, kept outside the repository between runs."""

import os
from pathlib import Path

import numpy as np

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mrskew" / "data"
_CHUNK = 1_000_000


def zipf_keys(records, keys, skew, seed):
    """Key numbers, of which the i-th commonest has a share proportional to i ** -skew."""
    rng = np.random.default_rng(seed)
    shares = np.arange(1, keys + 1, dtype=float) ** -skew
    ranks = np.searchsorted(np.cumsum(shares / shares.sum()), rng.random(records)).clip(max=keys - 1)
    return rng.permutation(keys)[ranks]  # so that a key's name says nothing of its rank


def one_hot_key(records, keys, share, seed):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(records) < share, 0, rng.integers(1, keys, records))


def line_numbers(records):
    """The second field of each line of a `key_value_file`."""
    return np.random.default_rng(0).integers(0, 1000, records)


def key_value_file(name, make_keys, line_bytes=0):
    """Lines of `key<tab>number`, padded by a third field to `line_bytes`."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        keys = make_keys()
        numbers = line_numbers(len(keys))
        with open(path.with_suffix(".unfinished"), "w") as file:
            for start in range(0, len(keys), _CHUNK):
                rows = zip(keys[start : start + _CHUNK].tolist(), numbers[start : start + _CHUNK].tolist())
                file.write(
                    "".join([f"k{key}\t{number}\t".ljust(line_bytes - 1, "x") + "\n" for key, number in rows])
                )
        path.with_suffix(".unfinished").rename(path)
    return path
