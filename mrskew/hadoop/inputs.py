"""Finds a job's inputs, and copies those on this machine to the cluster."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import PathError
from ..files import InputFile, files_under, is_remote, local_path, matches
from .shell import HadoopShell, literal


@dataclass(frozen=True)
class Inputs:
    files: list[InputFile]  # where they are now
    patterns: list[str]  # those on the cluster, as the user gave them
    uploads: dict[str, str]  # the local path of each name below the upload directory


def find_inputs(patterns: Sequence[str], fs: HadoopShell, must_exist: bool) -> Inputs:
    inputs = Inputs([], [], {})
    for number, pattern in enumerate(patterns):
        if local := local_path(pattern):
            for match, path in enumerate(matches(local)):
                for file in files_under(path):
                    # Mappers tell inputs apart by name, so names are kept as far as Hadoop allows.
                    names = Path(file.path).relative_to(os.path.dirname(path)).parts
                    name = "/".join(name.lstrip("._").replace(":", "-") or "input" for name in names)
                    if (copy := f"{number}-{match}/{name}") in inputs.uploads:
                        copy = f"{number}-{match}-{len(inputs.uploads)}/{name}"
                    inputs.uploads[copy] = file.path
                    inputs.files.append(file)
        else:
            found = fs.files(pattern)
            if found is None and must_exist:
                raise PathError(f"input path {pattern} does not exist")
            inputs.files.extend(found or ())
            inputs.patterns.append(pattern)
    return inputs


def upload(inputs: Inputs, fs: HadoopShell, local_dir: Path, uri: str, as_manifest: bool) -> list[str]:
    """Returns the paths to give Hadoop. With `as_manifest` that is one file, which lists the inputs."""
    local_dir.mkdir()
    for name, path in inputs.uploads.items():
        (local_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (local_dir / name).symlink_to(path)
    if as_manifest:
        uris = [f"{uri}/{name}" for name in inputs.uploads] + [
            file.path for file in inputs.files if is_remote(file.path)
        ]
        (local_dir / "manifest").write_text("".join(f"{line}\n" for line in uris), encoding="utf-8")
    elif inputs.patterns and not inputs.uploads:
        return inputs.patterns
    fs.upload(local_dir, uri)
    return [as_input(f"{uri}/manifest")] if as_manifest else [*inputs.patterns, as_input(uri)]


def as_input(uri: str) -> str:
    """One of mrskew's own paths for -input, which splits at commas and has no escape for them."""
    return literal(uri).replace(",", "?")
