"""A cluster's files through `hadoop fs`. It works wherever Hadoop does, at the cost of a JVM a call."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from ..common.files import InputFile, is_hidden
from ..common.log import log
from ..errors import MrskewError, PathError

_LISTED = re.compile(r"^([-d])[-\w+]{9,10} +\S+ +.*? +(\d+) \d{4}-\d\d-\d\d \d\d:\d\d (.+)$", re.MULTILINE)
GLOB_CHARACTERS = re.compile(r"[\\*?\[\]{}]")


def literal(uri: str) -> str:
    """Hadoop expands globs in most paths that it is given."""
    return GLOB_CHARACTERS.sub(r"\\\g<0>", uri)


def discard(delete: Callable[[str], None], uri: str) -> None:
    """For clearing up, where a failure must not hide the error that led there."""
    try:
        delete(uri)
    except PathError as error:
        log.warning("Could not remove %s", error)


class HadoopShell:
    def __init__(self, hadoop_bin: Sequence[str]) -> None:
        self._fs = [*hadoop_bin, "fs"]

    def files(self, pattern: str) -> list[InputFile] | None:
        """The files that a path or glob gives as a job's input, or None if it matches nothing."""
        listing = self._run("-ls", "-R", pattern, may_be_missing=True)
        if listing is None:
            return None
        scheme, _, rest = pattern.partition("://")
        prefix = f"{scheme}://{rest.partition('/')[0]}"
        # Names below the pattern may be hidden, and so may those that its wildcards match.
        depth = rest.rstrip("/").count("/") + (not re.search(r"(?<!\\)[*?][^/]*/?$", rest))
        found = []
        for kind, size, path in _LISTED.findall(listing):
            uri = path if "://" in path else prefix + path
            names = uri.partition("://")[2].split("/")[depth:]
            if kind == "-" and not any(map(is_hidden, names)):
                found.append(InputFile(uri, int(size)))
        return sorted(found, key=lambda file: file.path)

    def exists(self, uri: str) -> bool:
        return self._run("-ls", "-d", literal(uri), may_be_missing=True) is not None

    def make_directory(self, uri: str, private: bool = False) -> None:
        self._run("-mkdir", "-p", literal(uri))
        if private:
            self._run("-chmod", "700", literal(uri))

    def upload(self, source: Path, uri: str) -> None:
        """Copies a file or a directory, following links, to a path that does not exist yet."""
        self._run("-put", source.as_uri(), literal(uri))

    def download(self, uri: str, prefix: str, directory: Path) -> None:
        """Copies the files in `uri` that start with `prefix`, if any, into an existing directory."""
        self._run("-get", f"{literal(uri)}/{prefix}*", directory.as_uri(), may_be_missing=True)

    def move(self, uri: str, destination: str) -> None:
        """As `mv -n`: into `destination` if that is a directory, and never over anything."""
        self._run("-mv", literal(uri), literal(destination))

    def delete(self, uri: str) -> None:
        self._run("-rm", "-R", "-f", "-skipTrash", literal(uri))

    def open(self, uri: str) -> AbstractContextManager[BinaryIO]:
        return self._cat(uri)

    @contextmanager
    def _cat(self, uri: str) -> Iterator[BinaryIO]:
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen([*self._fs, "-cat", literal(uri)], stdout=subprocess.PIPE, stderr=errors) as cat,
        ):
            yield cast(BinaryIO, cat.stdout)
            if cast(BinaryIO, cat.stdout).read(1):
                cat.kill()  # the caller wanted only the start
            elif cat.wait():
                errors.seek(0)
                raise PathError(f"cannot read {uri}: {_last_line(errors.read().decode(errors='replace'))}")

    def _run(self, *arguments: str, may_be_missing: bool = False) -> str | None:
        try:
            done = subprocess.run(
                [*self._fs, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        except FileNotFoundError:
            raise MrskewError(f"cannot find `{self._fs[0]}`; set HADOOP_HOME, or pass --hadoop-bin") from None
        if not done.returncode:
            return done.stdout
        if may_be_missing and "No such file or directory" in done.stderr:
            return None
        raise PathError(f"`hadoop fs {' '.join(arguments)}` failed: {_last_line(done.stderr)}")


def _last_line(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("\t")]
    return lines[-1] if lines else "it gave no reason"
