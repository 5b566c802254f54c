"""Finds a job's inputs, and copies those on this machine to the cluster."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..common.files import InputFile, files_under, is_remote, local_path, matches
from ..common.records import HADOOP_ONLY_SUFFIXES, read_split
from ..errors import PathError
from ..launcher.steps import SMALL_FILE, StepInfo
from .paths import as_input, is_glob, literal
from .shell import HadoopShell


@dataclass(frozen=True)
class Input:
    pattern: str  # as the user gave it, or as a glob that matches just that
    files: list[InputFile]  # where they are now
    copies: list[str]  # if that is on this machine: each one's name below the upload directory
    is_listed: bool = True  # if not, an input format may know what to make of it


def find_inputs(patterns: Sequence[str], fs: HadoopShell, must_exist: bool) -> list[Input]:
    inputs = []
    for number, pattern in enumerate(patterns):
        if local := local_path(pattern):
            copies = _copies(matches(local), number)
            inputs.append(Input(pattern, list(copies.values()), list(copies)))
        else:
            found = fs.files(pattern)
            if found is None and is_glob(pattern) and (found := fs.files(literal(pattern))) is not None:
                pattern = literal(pattern)
            if found is None and must_exist:
                raise PathError(f"input path {pattern} does not exist")
            inputs.append(Input(pattern, found or [], [], found is not None))
    return inputs


def upload(
    inputs: list[Input], files: list[InputFile], fs: HadoopShell, local_dir: Path, uri: str, step: StepInfo
) -> list[str]:
    """Returns the paths with which Hadoop reads `files`, which are some or all of the inputs'.

    For a mapper_raw that is one file, which lists them.
    """
    local_dir.mkdir()
    wanted = Counter(files)
    paths, copies, small = [], [], []
    as_manifest, combines = step.reads_whole_files, step.combines(files)
    for named in inputs:
        taken = [at for at, file in enumerate(named.files) if wanted[file] > 0]
        wanted.subtract(named.files)
        if local_path(named.pattern):
            for at in taken:
                if combines and _is_small_text(named.files[at]):
                    small.append(named.files[at])
                    continue
                link = local_dir / named.copies[at]
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(named.files[at].path)
                copies.append(f"{uri}/{named.copies[at]}")
        elif len(taken) == len(named.files):
            paths.append(as_input(named.pattern) if named.is_listed else named.pattern)
        else:
            paths += [as_input(literal(named.files[at].path)) for at in taken]
    if small:  # HDFS takes about as long to make a file as to store a megabyte
        with open(local_dir / "combined", "wb") as combined:
            combined.writelines(piece for file in small for piece in read_split(file.path, 0, file.size))
    if as_manifest:
        uris = copies + [file.path for file in files if is_remote(file.path)]
        (local_dir / "manifest").write_text("".join(f"{line}\n" for line in uris), encoding="utf-8")
    elif paths and not (copies or small):
        return paths
    fs.upload(uri, local_dir)
    return [as_input(literal(f"{uri}/manifest"))] if as_manifest else [*paths, as_input(literal(uri))]


def _is_small_text(file: InputFile) -> bool:
    return file.text_size < SMALL_FILE and not file.path.endswith(HADOOP_ONLY_SUFFIXES)


def _copies(paths: list[str], number: int) -> dict[str, InputFile]:
    copies: dict[str, InputFile] = {}
    for match, path in enumerate(paths):
        for file in files_under(path):
            # Mappers tell inputs apart by name, so names are kept as far as Hadoop allows.
            names = Path(file.path).relative_to(os.path.dirname(path)).parts
            name = "/".join(re.sub("[:\ud800-\udfff]", "-", name.lstrip("._")) or "input" for name in names)
            if (copy := f"{number}-{match}/{name}") in copies:
                copy = f"{number}-{match}-{len(copies)}/{name}"
            copies[copy] = file
    return copies
