"""Input files, and the local file system that holds them."""

import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import BinaryIO, Protocol

from ..errors import PathError
from .records import is_compressed

# Only a guess is needed: it sizes samples and reducer counts.
USUAL_COMPRESSION = 4


@dataclass(frozen=True)
class InputFile:
    path: str  # an absolute local path, or a URI
    size: int

    @property
    def uri(self) -> str:
        return self.path if is_remote(self.path) else "file://" + self.path

    @property
    def text_size(self) -> int:
        return self.size * USUAL_COMPRESSION if is_compressed(self.path) else self.size


class Reader(Protocol):
    """Reads input files, for the sampler."""

    @property
    def max_probes(self) -> int:
        """How many ranged reads a sample can afford."""

    def open(self, path: str) -> AbstractContextManager[BinaryIO]: ...

    def read(self, path: str, offset: int, length: int) -> bytes: ...


class LocalReader:
    max_probes = 1 << 17

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def read(self, path: str, offset: int, length: int) -> bytes:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.pread(descriptor, length, offset)
        finally:
            os.close(descriptor)


def is_remote(path: str) -> bool:
    """Takes an InputFile's path."""
    return not path.startswith("/")


def is_hidden(name: str) -> bool:
    """Hadoop skips these names, such as _SUCCESS and .part-00000.crc."""
    return name.startswith(("_", "."))


def local_path(path: str) -> str | None:
    """`path` without its file:// prefix, or None if it is on another file system."""
    if path.startswith("file:///"):
        return path.removeprefix("file://")
    return None if "://" in path else path


def matches(pattern: str) -> list[str]:
    """The local files and directories that a path or glob names."""
    found = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))
    if not found:
        raise PathError(f"input path {pattern} does not exist")
    return [
        os.path.abspath(path) for path in found if path == pattern or not is_hidden(os.path.basename(path))
    ]


def files_under(path: str) -> Iterator[InputFile]:
    """The file itself, or all that are not hidden below a directory, in name order."""
    if os.path.isdir(path):
        for name in sorted(os.listdir(path)):
            if not is_hidden(name):
                yield from files_under(os.path.join(path, name))
    elif os.access(path, os.R_OK):
        yield InputFile(path, os.path.getsize(path))
    else:
        raise PathError(f"cannot read input file {path}")


def write_whole(path: str, content: bytes, what: str, mode: int = 0o666) -> None:
    """Written aside and renamed, so that a failure leaves an earlier file as it was."""
    try:
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path) or ".", prefix=".mrskew-") as aside:
            draft = os.path.join(aside, "draft")
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
                file.write(content)
            os.replace(draft, path)
    except OSError as error:
        raise PathError(f"cannot save {what} to {path}: {error.strerror}") from None
