"""Works out where each source goes, and refuses what would lose or mix up files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mrskew.errors import PathError
from mrskew.hadoop.rest import Rest

from .connection import child, is_hdfs, normal, parent_of
from .sources import Entry, named_by, tree


@dataclass(frozen=True)
class Copy:
    source: Entry
    target: str
    existing: dict[str, Any] | None  # the status of what is there now

    @property
    def is_file(self) -> bool:
        return self.source.size is not None


def copies_of(
    hdfs: Rest, patterns: Sequence[str], destination: str, overwrite: bool
) -> tuple[str, list[Copy]]:
    """The directory that receives the sources, and each file and directory, parents first.

    Sources go into a destination that is a directory, and else one takes its name.
    """
    tops = list(dict.fromkeys(entry for pattern in patterns for entry in named_by(hdfs, pattern)))
    uri = normal(destination)
    found = hdfs.status(uri)
    is_folder = bool(found and found["type"] == "DIRECTORY")
    is_itself = [top.path for top in tops] == [uri]
    # A second run must meet the first one's copy, not put another inside it for jobs to read twice.
    is_namesake = tops[0].size is None and os.path.basename(tops[0].path) == os.path.basename(uri)
    goes_into = not is_itself and (
        len(tops) > 1 or destination.endswith("/") or (is_folder and not is_namesake)
    )
    if goes_into and found and not is_folder:
        raise PathError(f"{destination} is a file, not a directory")
    copies: dict[str, Copy] = {}
    for top in tops:
        root = child(uri, os.path.basename(top.path)) if goes_into else uri
        if is_hdfs(top.path) and root.startswith(top.path + "/"):
            raise PathError(f"cannot place {top.path} inside itself")
        for entry in tree(hdfs, top):
            target = child(root, entry.path.removeprefix(top.path))
            if target in copies:
                raise PathError(f"both {copies[target].source.path} and {entry.path} would become {target}")
            _check_name(entry, target)
            parent = copies.get(parent_of(target))
            copies[target] = Copy(
                entry, target, None if parent and not parent.existing else hdfs.status(target)
            )
            _check_existing(copies[target], overwrite)
    folder = uri if goes_into or is_folder else parent_of(uri)
    _check_folder(hdfs, folder)
    return folder, list(copies.values())


def _check_name(entry: Entry, target: str) -> None:
    path = target.removeprefix("hdfs:")
    if ":" in path or any("\ud800" <= char <= "\udfff" for char in path):
        raise PathError(f"cannot place {entry.path!r} as {target!r}: HDFS names are UTF-8, and have no colon")


def _check_existing(copy: Copy, overwrite: bool) -> None:
    if not copy.existing:
        return
    if copy.is_file != (copy.existing["type"] != "DIRECTORY"):
        raise PathError(
            f"cannot place {copy.source.path}: {copy.target} is a {copy.existing['type'].lower()}"
        )
    if copy.is_file and not overwrite:
        raise PathError(f"{copy.target} already exists; pass --overwrite to replace it")
    _check_policies(copy.target, copy.existing)


def _check_folder(hdfs: Rest, folder: str) -> None:
    while not (status := hdfs.status(folder)):
        folder = parent_of(folder)
    _check_policies(folder, status)


def _check_policies(uri: str, status: dict[str, Any]) -> None:
    if status.get("ecBit"):
        raise PathError(f"{uri} is erasure-coded, so no node would hold a whole block")
    if status.get("encBit"):
        raise PathError(f"{uri} is in an encryption zone, where HDFS cannot join pieces into one file")
