"""The command line of a benchmark that has several parts."""

import argparse

from .data import CACHE


def chosen(parts, description):
    """Takes functions by name, and gives those that the command line names, or all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(parts)} (default: all)")
    names = parser.parse_args().parts or parts
    if unknown := set(names) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    CACHE.mkdir(parents=True, exist_ok=True)
    return [parts[name] for name in names]
