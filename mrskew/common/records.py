"""Reads bytes as Hadoop's TextInputFormat does: LF, CRLF or CR ends a line, and a leading BOM is dropped."""

import io
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from ..errors import PathError

BLOCK_BYTES = 1 << 18
BOM = b"\xef\xbb\xbf"
LINE_END = re.compile(rb"\r\n|\n|\r")
READABLE_SUFFIXES = (".gz", ".bz2")
HADOOP_ONLY_SUFFIXES = (".deflate", ".snappy", ".lz4", ".lzo", ".zst")


def is_compressed(path: str) -> bool:
    return path.endswith(READABLE_SUFFIXES + HADOOP_ONLY_SUFFIXES)


def chunks(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: stream.read(BLOCK_BYTES), b"")


def decompressed(stream: BinaryIO, path: str) -> Iterator[bytes]:
    """The file's content in chunks, unpacked if its name says that it is compressed."""
    if path.endswith(HADOOP_ONLY_SUFFIXES):
        raise PathError(f"cannot read {path}: only Hadoop can unpack it; use gzip or bzip2 here")
    source: Any = stream
    if path.endswith(".gz"):
        import gzip

        source = gzip.open(stream)  # noqa: SIM115 - the caller closes the stream below it
    elif path.endswith(".bz2"):
        import bz2

        source = bz2.open(stream)  # noqa: SIM115
    try:
        yield from chunks(source)
    except PathError:
        raise
    except (EOFError, OSError, zlib.error) as error:
        raise PathError(f"cannot read {path}: {error}") from None


def normalised(pieces: Iterable[bytes], at_file_start: bool = True) -> Iterator[bytes]:
    """The same text with every line ending in one LF."""
    skip = BOM if at_file_start else b""
    ended = True
    for piece in pieces:
        piece = piece.removeprefix(skip)
        skip = b"\n" if piece.endswith(b"\r") else b""
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if piece:
            ended = piece.endswith(b"\n")
            yield piece
    if not ended:
        yield b"\n"


def read_split(path: str, start: int, length: int) -> Iterator[bytes]:
    """The lines that start within a byte range of a local file. A compressed file is one split."""
    with open(path, "rb") as file:
        if is_compressed(path):
            yield from normalised(decompressed(file, path))
        else:
            first, end = _line_start(file, start), _line_start(file, start + length)
            yield from normalised(read_range(file, first, end - first), at_file_start=first == 0)


def read_range(file: BinaryIO, start: int, length: int) -> Iterator[bytes]:
    file.seek(start)
    while length > 0 and (chunk := file.read(min(length, BLOCK_BYTES))):
        length -= len(chunk)
        yield chunk


def _line_start(file: BinaryIO, offset: int) -> int:
    """Where the first line at or after `offset` starts."""
    if offset == 0:
        return 0
    position = file.seek(offset - 1)
    while chunk := file.read(1 << 14):
        if chunk.endswith(b"\r"):
            chunk += file.read(1)  # it may be half of a CRLF
        if end := LINE_END.search(chunk):
            return position + end.end()
        position += len(chunk)
    return position


def line_blocks(stream: BinaryIO, size: int | None = None) -> Iterator[bytes]:
    """The stream in blocks of whole lines."""
    while chunk := stream.read(size or BLOCK_BYTES):
        yield chunk if chunk.endswith(b"\n") else chunk + stream.readline()


def lines_of(block: bytes) -> list[bytes]:
    return block.removesuffix(b"\n").split(b"\n")


def as_stream(pieces: Iterable[bytes]) -> BinaryIO:
    return io.BufferedReader(_PieceReader(iter(pieces)))


class _PieceReader(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
